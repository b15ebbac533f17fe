/* Offers a population's genes and fitness as arrays that share its memory. */
#include "optim/population.h"

static void release(void *owner)
{
    ea_population_free(owner);
}

static ea_status open_genes(ea_array *array, bool reads, ea_error *err)
{
    ea_population *p = array->owner;
    (void)reads;
    array->matrix.at = p->pop.genes;
    return ea_population_open(p, err);
}

static void wrote_genes(ea_array *array)
{
    ((ea_population *)array->owner)->evaluated = false;
}

static ea_status open_fitness(ea_array *array, bool reads, ea_error *err)
{
    ea_population *p = array->owner;
    if (reads && !p->evaluated)
        return ea_fail(err, EA_INVALID, "fitness: these genes have not been evaluated");
    array->matrix.at = p->pop.fitness;
    return ea_population_open(p, err);
}

static void wrote_fitness(ea_array *array)
{
    ea_population *p = array->owner;
    p->evaluated = true;
    p->recorded = false;
}

ea_status ea_population_array(ea_population *p, bool of_genes, ea_array **out, ea_error *err)
{
    static const ea_array_owner genes = {open_genes, wrote_genes, release},
                                fitness = {open_fitness, wrote_fitness, release};
    const ea_pop *v = &p->pop;
    ea_array view = {.dev = p->dev,
                     .matrix = {.rows = (uint32_t)ea_population_total(p),
                                .columns = 1,
                                .pitch = 1,
                                .element = p->fp64 ? EA_OF_FP64 : EA_OF_FP32},
                     .kind = of_genes ? &genes : &fitness,
                     .owner = p};
    if (of_genes) {
        view.matrix.columns = v->gene_count, view.matrix.pitch = v->stride;
        view.matrix.group = v->group, view.lower = v->lower, view.upper = v->upper;
    }
    EA_TRY(ea_array_view(&view, out, err));
    p->references++;
    return EA_OK;
}
