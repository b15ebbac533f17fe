/* This part of loops_vector.h runs differential evolution on the CPU. It makes a chunk of trials,
 * and evaluates them while they are still in the cache. */
#include "de.h"

EA_INLINE void cross_genes(const ea_de_job *job, ea_donors d, uint32_t t, size_t from, size_t count,
                           const uint32_t *words)
{
    const ea_pop *pop = &job->pop;
    const real *genes = pop->genes, *lower = pop->lower, *upper = pop->upper;
    const real *own = genes + (size_t)t * pop->stride, *base = genes + (size_t)d.base * pop->stride;
    const real *plus = genes + (size_t)d.plus * pop->stride;
    const real *minus = genes + (size_t)d.minus * pop->stride;
    real *trial = (real *)pop->spare_genes + (size_t)t * pop->stride;
    ea_odds odds = job->crossover;
#pragma omp simd
    for (size_t k = 0; k < count; k++) {
        size_t j = from + k;
        trial[j] = ea_trial_gene(own[j], base[j], plus[j] - minus[j], d.weight, lower[j], upper[j],
                                 ea_happens(words[k], odds) | ((uint32_t)j == d.forced));
    }
}

EA_INLINE void make_trial(const ea_de_job *job, gene_words *drawn, uint32_t t)
{
    ea_donors donors = ea_donors_of(job, job->pop.generation + 1, t);
    for (size_t j = 0, end; j < job->pop.stride; j = end) {
        const uint32_t *words = take_words(drawn, j, &end);
        cross_genes(job, donors, t, j, end - j, words);
    }
}

static void run_trials(const ea_de_job *job, ea_cpu_objective objective, uint32_t first,
                       uint32_t count)
{
    const ea_pop *pop = &job->pop;
    const real *old = pop->fitness;
    real *trials = pop->spare_genes, *fitness = pop->spare_fitness;
    const void *rows[EA_MAX_CHUNK];
    gene_words drawn;
    open_words(&drawn, pop, EA_FOR_CROSSING, first, count);
    for (uint32_t t = first; t < first + count; t++) {
        make_trial(job, &drawn, t);
        rows[t - first] = trials + (size_t)t * pop->stride;
    }
    objective.function(&(ea_batch){rows, fitness + first, count, first, objective.across, pop});
    for (size_t t = first; t < first + count; t++)
        if (ea_cost(fitness[t], pop->sign) > ea_cost(old[t], pop->sign)) {
            fitness[t] = old[t];
            __builtin_memcpy(trials + t * pop->stride, (const real *)pop->genes + t * pop->stride,
                             pop->stride * sizeof(real));
        }
}
