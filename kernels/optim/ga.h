/* These are the operators of the real-valued GA (Pospichal, Jaros and Schwarz, 2010). Individuals
 * 2p and 2p + 1 of an island form a pair. Each holds a tournament with random opponents, and the
 * two winners are the parents of both children. */
#ifndef EA_KERNELS_GA_H
#define EA_KERNELS_GA_H

#include "population.h"
#include "real.h"

#ifdef __CUDACC__
#define ea_rough_log __logf
#define ea_rough_exp __expf
#define ea_rough_cos __cosf
EA_INLINE float ea_rough_sqrt(float x)
{
    return x * rsqrtf(x + 1e-30f);
}
#else
#define ea_rough_log logf
#define ea_rough_exp expf
#define ea_rough_cos cosf
#define ea_rough_sqrt sqrtf
#endif

/* Returns the winner of two. Each score times `sign` must be a cost or NaN. */
EA_INLINE uint32_t ea_fitter(const real *scores, float sign, uint32_t holder, uint32_t opponent)
{
    return scores[(int32_t)opponent] * sign < ea_cost(scores[(int32_t)holder], sign) ? opponent
                                                                                     : holder;
}

typedef struct {
    uint32_t first, second;
    real weight; /* each child is its own parent, moved this share of the way to the other */
} ea_parents;

/* Enters each of a pair in its own tournament. The last of an odd number does not cross. */
EA_INLINE ea_parents ea_first_entrants(const ea_breeding *breeding, uint32_t pair, uint32_t word,
                                       uint32_t size)
{
    uint32_t twins = 2 * pair + 1 < size, crossing = (word >> 16 < breeding->crossover) & twins;
    ea_parents parents = {2 * pair, 2 * pair + twins, ea_fraction(word & 0xffff & (0 - crossing))};
    return parents;
}

/* As the weight is at most 1 - 2^-16, rounding cannot carry this past either parent. */
EA_INLINE real ea_blend(real own, real other, real weight)
{
    return own + weight * (other - own);
}

/* The gaps between mutations are drawn, which saves a draw for each gene. A row is cut into
 * segments so that threads can share it. The gap to the first mutation of a child comes from its
 * pair's draw, and that of each further segment comes from a draw of its own. */
EA_INLINE uint32_t ea_first_gap_word(ea_words mating, uint32_t individual)
{
    uint32_t fine = individual % 2 ? mating.y : mating.x; /* the high bits pick opponents */
    return (individual % 2 ? mating.w << 16 : mating.w & 0xffff0000u) | (fine & 0xffff);
}

EA_INLINE float ea_above_zero(uint32_t word)
{
    return (float)(int32_t)(word >> 1 | 1) * 0x1p-31f;
}

/* Returns how many genes are passed over before the next mutation. */
EA_INLINE uint32_t ea_gap(const ea_breeding *breeding, uint32_t word)
{
    float gap = ea_rough_log(ea_above_zero(word)) * breeding->gap_scale;
    return (uint32_t)(int32_t)(gap < 0x1p24f ? gap : 0x1p24f);
}

/* Returns a Gaussian step, as a share of the variable's range. Its width is drawn too. Most widths
 * are near the widest, to explore, and the rest cover all finer scales, to converge. */
EA_INLINE float ea_noise(const ea_breeding *breeding, ea_words words)
{
    float radius = ea_rough_sqrt(fabsf(2 * ea_rough_log(ea_above_zero(words.x))));
    float angle = (ea_fraction(words.y >> 16) + 0x1p-17f) * 3.14159265f;
    float fineness = ea_fraction(words.z >> 16);
    float width = ea_rough_exp(breeding->sigma_decay * (fineness * fineness));
    return breeding->sigma * width * radius * ea_rough_cos(angle);
}

EA_INLINE void ea_mutate_gene(const ea_pop *pop, real *row, uint32_t gene, float noise)
{
    real low = ((const real *)pop->lower)[gene], high = ((const real *)pop->upper)[gene];
    row[gene] = ea_clamp(row[gene] + noise * (high - low), low, high);
}

#ifdef __CUDACC__ /* the CPU has these loops in src/optim/ga_vector.h */

/* This names the island and the generation that a draw is for. */
typedef struct {
    const ea_keys *keys;
    uint32_t island, generation;
} ea_draw_site;

EA_INLINE ea_words ea_draw(ea_draw_site site, uint32_t individual, ea_purpose purpose,
                           uint32_t number)
{
    ea_words counter = ea_counter(site.island, site.generation, individual, purpose);
    return ea_keyed_philox(ea_numbered(counter, number), site.keys);
}

/* `words` is the pair's draw for mating. */
EA_INLINE ea_parents ea_mate(const ea_breeding *breeding, ea_draw_site site, uint32_t pair,
                             ea_words words, const real *scores, float sign, uint32_t size,
                             uint32_t tournament)
{
    ea_parents parents = ea_first_entrants(breeding, pair, words.z, size);
    for (uint32_t round = 2;; round++) {
        parents.first = ea_fitter(scores, sign, parents.first, ea_below(words.x, size));
        parents.second = ea_fitter(scores, sign, parents.second, ea_below(words.y, size));
        if (round >= tournament)
            return parents;
        words = ea_draw(site, pair, EA_FOR_OPPONENTS, round);
    }
}

typedef struct {
    float noise;
    uint32_t next; /* the gene that is due after this one */
} ea_mutation;

EA_INLINE ea_mutation ea_mutation_of(const ea_breeding *breeding, ea_draw_site site,
                                     uint32_t individual, uint32_t gene)
{
    ea_words words = ea_draw(site, individual, EA_FOR_NOISE, gene);
    return {ea_noise(breeding, words), gene + 1 + ea_gap(breeding, words.w)};
}

/* Applies this thread's share of a child's mutations, from segment `first` on. */
EA_INLINE void ea_mutate_child(const ea_ga_job *job, ea_draw_site site, uint32_t individual,
                               real *row, ea_words mating, uint32_t first)
{
    uint32_t length = job->breeding.segment;
    for (uint32_t s = first + threadIdx.x % EA_TEAM; s < job->breeding.segments; s += EA_TEAM) {
        uint32_t word = s ? ea_draw(site, individual, EA_FOR_SEGMENT, s).x
                          : ea_first_gap_word(mating, individual);
        uint32_t gene = s * length + ea_gap(&job->breeding, word);
        while (gene < min((s + 1) * length, (uint32_t)EA_GENES)) {
            ea_mutation mutation = ea_mutation_of(&job->breeding, site, individual, gene);
            ea_mutate_gene(&job->pop, row, gene, mutation.noise);
            gene = mutation.next;
        }
    }
}
#endif

#endif
