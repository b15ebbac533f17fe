/* This part of loops_vector.h runs PSO on the CPU, and evaluates each chunk while it is cached. */

typedef struct {
    const real *present, *best, *lead, *lower, *upper;
    real *next, *velocity;
} particle_rows;

EA_INLINE void move_genes(particle_rows f, ea_pso_factors factors, size_t from, size_t count,
                          const uint32_t *words)
{
#pragma omp simd
    for (size_t k = 0; k < count; k++) {
        size_t j = from + k;
        f.next[j] = ea_update_particle(factors, f.present[j], &f.velocity[j], f.best[j], f.lead[j],
                                       f.lower[j], f.upper[j], words[k]);
    }
}

EA_INLINE void move(const ea_pso_job *job, gene_words *drawn, uint32_t i, ea_memory memory,
                    ea_ranked leader)
{
    const ea_pop *pop = &job->pop;
    particle_rows f = {.present = ea_particle_row(pop, i, memory.best_in_spare == memory.at_best),
                       .best = ea_particle_row(pop, i, memory.best_in_spare),
                       .lead = ea_best_row(pop, leader),
                       .lower = pop->lower,
                       .upper = pop->upper,
                       .next = ea_particle_row(pop, i, !memory.best_in_spare),
                       .velocity = (real *)job->velocity + (size_t)i * pop->stride};
    ea_pso_factors factors = ea_factors_of(job);
    for (size_t j = 0, end; j < pop->stride;) {
        const uint32_t *words = take_words(drawn, j, &end);
        for (; j + BLOCK <= end; j += BLOCK, words += BLOCK)
            move_genes(f, factors, j, BLOCK, words);
        for (; j < end; j += 4, words += 4)
            move_genes(f, factors, j, 4, words);
    }
}

static ea_ranked move_particles(const ea_pso_job *job, ea_cpu_objective objective, ea_ranked leader,
                                uint32_t first, uint32_t count)
{
    const ea_pop *pop = &job->pop;
    const ea_memory *before = ea_memory_in(job, pop->generation);
    ea_memory *after = ea_memory_in(job, pop->generation + 1);
    const void *rows[EA_MAX_CHUNK];
    gene_words drawn;
    open_words(&drawn, pop, EA_FOR_VELOCITY, first, count);
    for (uint32_t i = first; i < first + count; i++) {
        move(job, &drawn, i, before[i], job->ring ? ea_ring_leader(before, i, pop->size) : leader);
        rows[i - first] = ea_particle_row(pop, i, !before[i].best_in_spare);
    }
    real *fitness = pop->fitness;
    objective.function(&(ea_batch){rows, fitness + first, count, first, objective.across, pop});
    ea_ranked best = EA_NOBODY;
    for (uint32_t i = first; i < first + count; i++) {
        after[i] = ea_remember(before[i], fitness[i], pop->sign);
        best = ea_first(best, ea_best_of(after[i], i));
    }
    return best;
}
