/* These are the steps of one particle in PSO with inertia. population.h says where its rows are. */
#ifndef EA_KERNELS_PSO_H
#define EA_KERNELS_PSO_H

#include "population.h"
#include "real.h"

typedef struct {
    real inertia, cognitive, social;
} ea_pso_factors;

EA_INLINE ea_pso_factors ea_factors_of(const ea_pso_job *job)
{
    const real *given = EA_FP64 ? (const real *)job->factors : (const real *)job->fp32_factors;
    ea_pso_factors factors = {given[0], given[1], given[2]};
    return factors;
}

/* Moves one gene, and returns it. At a wall the particle bounces back at half its speed, so it can
 * rest on the wall, but does not stick to it. */
EA_INLINE real ea_update_particle(ea_pso_factors factors, real x, real *velocity, real own_best,
                                  real leader, real low, real high, uint32_t word)
{
    real v = factors.inertia * *velocity +
             factors.cognitive * ea_fraction(word & 0xffff) * (own_best - x) +
             factors.social * ea_fraction(word >> 16) * (leader - x);
    real unbounded = x + v, moved = ea_clamp(unbounded, low, high), bounced = (x - moved) / 2;
    *velocity = moved == unbounded ? v : bounced;
    return moved;
}

EA_INLINE real *ea_particle_row(const ea_pop *pop, uint32_t particle, uint32_t in_spare)
{
    return (real *)(in_spare ? pop->spare_genes : pop->genes) + (size_t)particle * pop->stride;
}

EA_INLINE real *ea_best_row(const ea_pop *pop, ea_ranked best)
{
    return ea_particle_row(pop, best.index / 2, best.index % 2);
}

EA_INLINE ea_ranked ea_ring_leader(const ea_memory *memory, uint32_t particle, uint32_t size)
{
    uint32_t left = (particle ? particle : size) - 1,
             right = particle + 1 < size ? particle + 1 : 0;
    return ea_first(ea_best_of(memory[particle], particle),
                    ea_first(ea_best_of(memory[left], left), ea_best_of(memory[right], right)));
}

/* Updates the personal best after a move, which wrote the row that did not hold that best. */
EA_INLINE ea_memory ea_remember(ea_memory memory, real fitness, float sign)
{
    uint64_t key = ea_key(ea_cost(fitness, sign));
    memory.at_best = key < memory.key;
    memory.best_in_spare ^= memory.at_best;
    memory.key = memory.at_best ? key : memory.key;
    return memory;
}

#endif
