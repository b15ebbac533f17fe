/* Copies a population's genes, fitness and best individual to and from the host. */
#include <stdlib.h>

#include "base/memory.h"
#include "optim/backend.h"

/* This is a host copy of the span of `genes` in which some individuals lie. */
typedef struct {
    char *d_start;
    void *reals;
    size_t start, bytes;
} window;

static ea_status open_window(ea_population *p, size_t first, size_t count, window *w, ea_error *err)
{
    size_t real = ea_real_bytes(p->fp64);
    size_t end = ea_gene_offset(&p->pop, first + count - 1, p->pop.gene_count - 1) + 1;
    w->start = ea_gene_offset(&p->pop, first, 0);
    w->d_start = (char *)p->pop.genes + w->start * real;
    w->bytes = (end - w->start) * real;
    EA_TRY(ea_population_open(p, err));
    w->reals = ea_alloc(w->bytes, 1);
    if (!w->reals)
        return ea_no_memory(err, "a copy of the genes");
    return ea_device_read(p->dev, w->reals, w->d_start, w->bytes, err);
}

ea_status ea_population_read_genes(ea_population *p, size_t first, size_t count, double *to,
                                   ea_error *err)
{
    window w = {0};
    ea_status status = count ? open_window(p, first, count, &w, err) : EA_OK;
    for (size_t i = first; i < first + count && status == EA_OK; i++)
        for (uint32_t j = 0; j < p->pop.gene_count; j++)
            *to++ = ea_get_real(w.reals, ea_gene_offset(&p->pop, i, j) - w.start, p->fp64);
    free(w.reals);
    return status;
}

ea_status ea_population_write_genes(ea_population *p, size_t first, size_t count,
                                    const double *from, ea_error *err)
{
    window w = {0};
    if (!count) { /* those of another rank have changed */
        EA_TRY(ea_population_open(p, err));
        p->evaluated = false;
        return EA_OK;
    }
    ea_status status = open_window(p, first, count, &w, err);
    for (size_t i = first; i < first + count && status == EA_OK; i++)
        for (uint32_t j = 0; j < p->pop.gene_count; j++)
            ea_set_real(w.reals, ea_gene_offset(&p->pop, i, j) - w.start, *from++, p->fp64);
    if (status == EA_OK) {
        p->evaluated = false;
        status = ea_device_write(p->dev, w.d_start, w.reals, w.bytes, err);
    }
    free(w.reals);
    return status;
}

static void *fitness_at(const ea_population *p, size_t first)
{
    return (char *)p->pop.fitness + first * ea_real_bytes(p->fp64);
}

ea_status ea_population_read_fitness(ea_population *p, size_t first, size_t count, double *to,
                                     ea_error *err)
{
    if (!p->evaluated)
        return ea_fail(err, EA_INVALID, "fitness: these genes have not been evaluated");
    return ea_read_reals(p->dev, to, fitness_at(p, first), count, p->fp64, err);
}

ea_status ea_population_write_fitness(ea_population *p, size_t first, size_t count,
                                      const double *from, ea_error *err)
{
    if (!p->evaluated && count < ea_population_total(p))
        return ea_fail(err, EA_INVALID,
                       "set_fitness: these genes have not been evaluated, so give a value for "
                       "every individual");
    EA_TRY(ea_population_open(p, err));
    EA_TRY(ea_write_reals(p->dev, fitness_at(p, first), from, count, count, p->fp64, err));
    p->evaluated = true;
    p->recorded = false;
    return EA_OK;
}

static ea_status best_island(ea_population *p, ea_ranked *best, ea_error *err)
{
    uint64_t *keys = ea_alloc(p->pop.islands, sizeof *keys);
    if (!keys)
        return ea_no_memory(err, "the islands' records");
    ea_status status =
        ea_device_read(p->dev, keys, p->pop.record_keys, p->pop.islands * sizeof *keys, err);
    *best = EA_NOBODY;
    for (uint32_t island = 0; island < p->pop.islands && status == EA_OK; island++)
        *best = ea_first(*best, ea_ranked_of(keys[island], island));
    free(keys);
    return status;
}

ea_status ea_population_best(ea_population *p, double *fitness, double *genes, bool *found,
                             ea_error *err)
{
    ea_ranked best;
    EA_TRY(ea_population_update_records(p, err));
    EA_TRY(best_island(p, &best, err));
    *found = best.key && best.key < EA_INFINITE_KEY;
    if (!*found)
        return EA_OK;
    *fitness = ea_key_cost(best.key) * p->pop.sign + 0.0; /* never -0 */
    size_t row_bytes = p->pop.stride * ea_real_bytes(p->fp64);
    return ea_read_reals(p->dev, genes, (char *)p->pop.record_genes + best.index * row_bytes,
                         p->pop.gene_count, p->fp64, err);
}
