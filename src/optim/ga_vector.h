/* This part of loops_vector.h runs the GA on the CPU. It finds the parents and mutations of a block
 * of children at once, in vectors, and then blends and mutates their rows one by one. */
#include "ga.h"

/* Each child is listed with the next gene at which it may mutate. The last block can be padded. */
typedef struct {
    uint32_t island[EA_MAX_CHUNK + BLOCK], individual[EA_MAX_CHUNK + BLOCK],
        gene[EA_MAX_CHUNK + BLOCK];
    uint32_t count;
} __attribute__((aligned(64))) child_list;

EA_INLINE void draw_for(const ea_ga_job *job, ea_draws *d, const uint32_t *island,
                        const uint32_t *individual, ea_purpose purpose, const uint32_t *numbers,
                        uint32_t number)
{
    uint32_t generation = job->pop.generation + 1, first = job->pop.first_island;
    EA_VECTORISE
    for (int i = 0; i < BLOCK; i++)
        ea_set_counter(
            d, i,
            ea_numbered(ea_counter(first + island[i], generation, individual[i], purpose),
                        numbers ? numbers[i] : number));
    draw(d, &job->pop.inputs.keys);
}

/* Keeps those of `from` whose gene comes before `end`. The two lists may be the same. */
EA_INLINE void keep_before(child_list *to, const child_list *from, uint32_t end)
{
    uint32_t kept = 0, count = from->count;
#if EA_VECTOR_BYTES == 64
    for (uint32_t at = 0; at < count; at += BLOCK) {
        __m512i gene = _mm512_load_si512(from->gene + at);
        __mmask16 listed = (__mmask16)_bzhi_u32(~0u, count - at);
        __mmask16 keep = _mm512_mask_cmplt_epu32_mask(listed, gene, _mm512_set1_epi32((int)end));
        _mm512_storeu_si512(to->island + kept, _mm512_maskz_compress_epi32(
                                                   keep, _mm512_load_si512(from->island + at)));
        _mm512_storeu_si512(
            to->individual + kept,
            _mm512_maskz_compress_epi32(keep, _mm512_load_si512(from->individual + at)));
        _mm512_storeu_si512(to->gene + kept, _mm512_maskz_compress_epi32(keep, gene));
        kept += ea_popcount(keep);
    }
#else
    for (uint32_t i = 0; i < count; i++) {
        uint32_t gene = from->gene[i];
        to->island[kept] = from->island[i], to->individual[kept] = from->individual[i],
        to->gene[kept] = gene;
        kept += gene < end;
    }
#endif
    to->count = kept;
}

/* Each listed child mutates at its gene, and moves on to its next. */
static void mutate_once(const ea_ga_job *job, child_list *list)
{
    const ea_pop *pop = &job->pop;
    const ea_breeding breeding = job->breeding;
    for (uint32_t at = 0; at < list->count; at += BLOCK) {
        const uint32_t *island = list->island + at, *individual = list->individual + at;
        uint32_t *gene = list->gene + at, mutated[BLOCK], count = list->count - at;
        float noise[BLOCK];
        ea_draws d;
        draw_for(job, &d, island, individual, EA_FOR_NOISE, gene, 0);
        EA_VECTORISE
        for (int i = 0; i < BLOCK; i++) {
            noise[i] = ea_noise(&breeding, ea_drawn_words(&d, i));
            mutated[i] = gene[i];
            gene[i] += 1 + ea_gap(&breeding, d.w[i]);
        }
        for (uint32_t i = 0; i < BLOCK && i < count; i++) {
            size_t child = island[i] * pop->size + individual[i];
            ea_mutate_gene(pop, (real *)pop->spare_genes + child * pop->stride, mutated[i],
                           noise[i]);
        }
    }
}

/* `children` comes with the word for each first gap in place of a gene. */
static void mutate(const ea_ga_job *job, child_list *children)
{
    const ea_breeding breeding = job->breeding;
    child_list due = {0};
    for (uint32_t s = 0; s < breeding.segments; s++) {
        uint32_t start = s * breeding.segment, end = start + breeding.segment;
        end = end < job->pop.gene_count ? end : job->pop.gene_count;
        for (uint32_t at = 0; at < children->count; at += BLOCK) {
            uint32_t *gene = children->gene + at;
            ea_draws d;
            if (s) {
                draw_for(job, &d, children->island + at, children->individual + at, EA_FOR_SEGMENT,
                         NULL, s);
                __builtin_memcpy(gene, d.x, sizeof d.x);
            }
            EA_VECTORISE
            for (int i = 0; i < BLOCK; i++)
                gene[i] = start + ea_gap(&breeding, gene[i]);
        }
        for (keep_before(&due, children, end); due.count; keep_before(&due, &due, end))
            mutate_once(job, &due);
    }
}

/* This is a block of pairs, whose parents are numbered over all islands. */
typedef struct {
    uint32_t island[BLOCK], pair[BLOCK], first[BLOCK], second[BLOCK];
    real weight[BLOCK];
    ea_draws mating;
} pair_block;

/* Lanes past `count` repeat the last pair. */
EA_INLINE void number_pairs(pair_block *b, uint32_t each, uint32_t first_pair, uint32_t count)
{
    EA_VECTORISE
    for (uint32_t i = 0; i < BLOCK; i++) {
        int32_t number = (int32_t)(first_pair + (i < count ? i : count - 1));
        b->island[i] = quotient(number, each);
        b->pair[i] = number - b->island[i] * each;
    }
}

/* Does for a block of pairs what ea_mate does for one. */
EA_INLINE void mate(const ea_ga_job *job, pair_block *b)
{
    const ea_breeding breeding = job->breeding;
    const real *fitness = job->pop.fitness;
    uint32_t size = job->pop.size, opponents[2][BLOCK];
    float sign = job->pop.sign;
    draw_for(job, &b->mating, b->island, b->pair, EA_FOR_MATING, NULL, 0);
    EA_VECTORISE
    for (int i = 0; i < BLOCK; i++) {
        ea_parents parents = ea_first_entrants(&breeding, b->pair[i], b->mating.z[i], size);
        b->first[i] = b->island[i] * size + parents.first,
        b->second[i] = b->island[i] * size + parents.second;
        b->weight[i] = parents.weight;
    }
    ea_draws d = b->mating;
    for (uint32_t round = 2;; round++) {
        EA_VECTORISE
        for (int i = 0; i < BLOCK; i++)
            opponents[0][i] = b->island[i] * size + ea_below(d.x[i], size),
            opponents[1][i] = b->island[i] * size + ea_below(d.y[i], size);
        EA_VECTORISE
        for (int i = 0; i < BLOCK; i++) {
            b->first[i] = ea_fitter(fitness, sign, b->first[i], opponents[0][i]);
            b->second[i] = ea_fitter(fitness, sign, b->second[i], opponents[1][i]);
        }
        if (round >= breeding.tournament)
            return;
        draw_for(job, &d, b->island, b->pair, EA_FOR_OPPONENTS, NULL, round);
    }
}

/* This is ea_blend, four genes at a time. A last child with no partner gives its row twice. */
EA_INLINE void cross(vec4 *first, vec4 *second, const vec4 *a, const vec4 *b, real weight,
                     size_t vec4s)
{
    size_t q = 0;
    for (; EA_WIDTH > 4 && q + EA_WIDTH / 4 <= vec4s; q += EA_WIDTH / 4) {
        loose_vector own = *(const loose_vector *)(a + q), other = *(const loose_vector *)(b + q),
                     step = weight * (other - own);
        *(loose_vector *)(second + q) = other - step;
        *(loose_vector *)(first + q) = own + step;
    }
    for (; q < vec4s; q++) {
        vec4 own = a[q], other = b[q], step = weight * (other - own);
        second[q] = other - step;
        first[q] = own + step;
    }
}

/* Blends the block's children, from `child` on, and returns where they end. */
EA_INLINE vec4 *cross_pairs(const ea_ga_job *job, const pair_block *b, uint32_t count, vec4 *child)
{
    const vec4 *rows = job->pop.genes;
    size_t vec4s = job->pop.stride / 4, size = job->pop.size;
    bool elitism = job->breeding.elitism;
    for (uint32_t i = 0; i < count; i++) {
        size_t twin = 2 * b->pair[i] + 1 < size ? vec4s : 0;
        cross(child, child + twin, rows + b->first[i] * vec4s, rows + b->second[i] * vec4s,
              b->weight[i], vec4s);
        if (elitism && b->pair[i] == 0)
            __builtin_memcpy(
                child, rows + (b->island[i] * size + job->pop.slots[b->island[i]].index) * vec4s,
                vec4s * sizeof *child);
        child += vec4s + twin;
    }
    return child;
}

/* Lists both children of each pair, less the elite and those that do not exist. */
EA_INLINE void list_children(const ea_ga_job *job, const pair_block *b, uint32_t count,
                             child_list *list)
{
    uint32_t size = job->pop.size, elitism = job->breeding.elitism, listed = list->count;
    for (uint32_t twin = 0; twin < 2; twin++) {
        uint32_t *island = list->island + listed, *individual = list->individual + listed,
                 *gene = list->gene + listed, absent = 0;
#pragma omp simd reduction(+ : absent)
        for (int i = 0; i < BLOCK; i++) {
            island[i] = b->island[i], individual[i] = 2 * b->pair[i] + twin;
            gene[i] = ea_first_gap_word(ea_drawn_words(&b->mating, i), twin);
            absent += individual[i] - elitism >= size - elitism;
        }
        uint32_t kept = absent ? 0 : count;
        for (uint32_t i = 0; absent && i < count; i++) {
            island[kept] = island[i], individual[kept] = individual[i], gene[kept] = gene[i];
            kept += individual[i] - elitism < size - elitism;
        }
        listed += kept;
    }
    list->count = listed;
}

static void breed(const ea_ga_job *job, ea_cpu_objective objective, uint32_t first_pair,
                  uint32_t pairs)
{
    const ea_pop *pop = &job->pop;
    uint32_t each = (pop->size + 1) / 2,
             first = first_pair / each * pop->size + first_pair % each * 2;
    size_t vec4s = pop->stride / 4;
    vec4 *start = (vec4 *)pop->spare_genes + first * vec4s, *end = start;
    child_list children = {0};
    for (uint32_t done = 0; done < pairs; done += BLOCK) {
        uint32_t count = pairs - done < BLOCK ? pairs - done : BLOCK;
        pair_block block;
        number_pairs(&block, each, first_pair + done, count);
        mate(job, &block);
        end = cross_pairs(job, &block, count, end);
        list_children(job, &block, count, &children);
    }
    mutate(job, &children);
    const void *rows[EA_MAX_CHUNK];
    uint32_t made = (uint32_t)((end - start) / vec4s);
    for (size_t i = 0; i < made; i++)
        rows[i] = start + i * vec4s;
    objective.function(&(ea_batch){rows, (real *)pop->spare_fitness + first, made,
                                   ea_everywhere(pop, first), objective.across, pop});
}

/* Most generations beat no record, and a vector loop tells that sooner than a search. */
EA_INLINE bool holds_record(const ea_pop *pop, uint32_t island)
{
    const real *fitness = (const real *)pop->fitness + (size_t)island * pop->size;
    real record = (real)ea_key_cost(pop->record_keys[island]), sign = pop->sign;
    uint32_t better = !pop->record_keys[island];
    for (size_t t = 0; t < pop->size; t++)
        better += (fitness[t] * sign < record) | (pop->ties & (fitness[t] * sign == record));
    return better;
}

static void update_record(const ea_pop *pop, uint32_t island)
{
    if (holds_record(pop, island))
        ea_set_record(pop, island, ea_island_best(pop, island, 0, 1), 0, 1);
}

static void find_elite(const ea_pop *pop, uint32_t island)
{
    pop->slots[island] = ea_island_best(pop, island, 0, 1);
}
