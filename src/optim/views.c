/* Joins populations and arrays: genes and fitness as views, and evaluating an array's rows. */
#include "optim/backend.h"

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
    ea_population *p = array->owner;
    p->evaluated &= p->options.told;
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

ea_status ea_population_evaluate_rows(ea_population *p, ea_array *points, ea_array *values,
                                      uint32_t round, ea_error *err)
{
    const ea_matrix *from = &points->matrix, *to = &values->matrix;
    uint32_t element = p->fp64 ? EA_OF_FP64 : EA_OF_FP32;
    if (!p->options.rowless || points->dev != p->dev || values->dev != p->dev ||
        from->element != element || to->element != element || from->group || from->pitch % 4 ||
        from->columns < p->pop.gene_count || to->rows != from->rows || to->pitch != 1)
        return ea_fail(err, EA_INVALID, "this population cannot evaluate those points");
    EA_TRY(ea_array_open(points, true, err));
    p->pop.genes = from->at, p->pop.fitness = to->at;
    p->pop.size = from->rows, p->pop.stride = from->pitch, p->pop.round = round;
    return p->backend->evaluate(p, err);
}
