/* The operators of classic differential evolution, rand/1/bin (Storn and Price, 1997), with a
 * weight that is drawn afresh for each trial. */
#ifndef EA_KERNELS_DE_H
#define EA_KERNELS_DE_H

#include "population.h"
#include "real.h"

typedef struct {
    uint32_t base, plus, minus; /* three different individuals, none of them the parent */
    uint32_t forced;            /* the gene that comes from them whatever its draw */
    real weight;
} ea_donors;

/* Raises `pick` past three different numbers that are taken. The greatest may be ~0, for none. */
EA_INLINE uint32_t ea_avoiding(uint32_t pick, uint32_t a, uint32_t b, uint32_t c)
{
    uint32_t low = a < b ? a : b, high = a < b ? b : a;
    uint32_t middle = c < low ? low : c < high ? c : high;
    pick += pick >= (c < low ? c : low);
    pick += pick >= middle;
    return pick + (pick >= (c > high ? c : high));
}

EA_INLINE ea_donors ea_donors_of(const ea_de_job *job, uint32_t generation, uint32_t parent)
{
    uint32_t size = job->pop.size;
    ea_words words =
        ea_keyed_philox(ea_counter(0, generation, parent, EA_FOR_DONORS), &job->pop.inputs.keys);
    ea_donors d;
    d.base = ea_below(words.x, size - 1);
    d.base += d.base >= parent;
    d.plus = ea_avoiding(ea_below(words.y, size - 2), parent, d.base, ~0u);
    d.minus = ea_avoiding(ea_below(words.z, size - 3), parent, d.base, d.plus);
    d.forced = ea_below(words.w, job->pop.gene_count);
    d.weight = job->least_weight + job->weight_range * ea_fraction(words.x & 0xffff);
    return d;
}

/* A mutant that leaves the box goes half way from its parent to the wall. */
EA_INLINE real ea_trial_gene(real own, real base, real difference, real weight, real low, real high,
                             bool crossed)
{
    real mutant = base + weight * difference, inside = ea_clamp(mutant, low, high);
    real halfway = inside + (own - inside) * (real)0.5;
    mutant = mutant == inside ? mutant : halfway;
    return crossed ? mutant : own;
}

#endif
