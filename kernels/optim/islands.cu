/* This kernel runs the island GA with a block for each island, which stays in shared memory for a
 * whole launch. A thread has EA_PER_THREAD individuals: one as published, or a pair that shares its
 * draw and its parents' rows. Shared memory holds two generations that are used in turn, first
 * their rows of EA_STAGE reals and then their costs. Synchronous migration needs a cooperative
 * launch. EA_PLAIN promises tournaments of two, no elitism and one segment of mutations. */
#include "settings.h"

#include "blocks.h"
#include "ga.h"
#include "migrate.h"
#include "point.h"

/* A row is moved in the widest pieces that its alignment allows. */
enum { PIECE = EA_STAGE % 4 || EA_FP64 ? 2 : 4, PIECES = (EA_GENES + PIECE - 1) / PIECE };

enum { ROOM = (EA_SIZE + 1) / 2 * 2, REALS = ROOM * EA_STAGE };

struct __align__(PIECE * sizeof(real)) piece
{
    real at[PIECE];
};

/* Loops over a thread's individuals, even those beyond the end of the island. */
#define FOR_OWN(c, t)                                                                              \
    EA_UNROLL                                                                                      \
    for (uint32_t c = 0, t = EA_PER_THREAD * threadIdx.x; c < EA_PER_THREAD; c++, t++)

struct buffer {
    real *rows, *costs;
};

EA_INLINE buffer buffer_of(uint32_t generation)
{
    extern __shared__ ea_vec4 stages[];
    real *rows = (real *)stages, *costs = rows + REALS + REALS;
    return {rows + (generation % 2 ? REALS : 0), costs + (generation % 2 ? ROOM : 0)};
}

/* The rows of neighbouring threads are neighbours, and so in different banks. */
EA_INLINE real *row_of(buffer s, uint32_t t)
{
    return s.rows + (size_t)(t / EA_PER_THREAD + t % EA_PER_THREAD * (ROOM / 2)) * EA_STAGE;
}

EA_INLINE void copy_row(real *to, const real *from)
{
    for (int k = 0; k < PIECES; k++)
        ((piece *)to)[k] = ((const piece *)from)[k];
}

EA_INLINE real *global_row(void *rows, uint32_t number)
{
    return (real *)rows + (size_t)number * 4 * EA_VEC4S;
}

/* This is the next mutation. A pair shares one loop in its first segment, so a warp loops less. */
struct due {
    uint32_t t, gene, twins_gene;
    ea_mutation mutation;
};

EA_INLINE void pass_to_twin(const ea_breeding *breeding, due *d)
{
    if (EA_PER_THREAD == 2 && d->gene >= breeding->segment)
        d->gene = d->twins_gene, d->twins_gene = ~0u, d->t |= 1;
}

EA_INLINE due first_due(const ea_breeding *breeding, ea_draw_site site, ea_words mating)
{
    uint32_t t = EA_PER_THREAD * threadIdx.x;
    due d = {t,
             ea_gap(breeding, ea_first_gap_word(mating, t)),
             ea_gap(breeding, ea_first_gap_word(mating, 1)),
             {}};
    pass_to_twin(breeding, &d);
    d.mutation = ea_mutation_of(breeding, site, d.t, d.gene);
    return d;
}

EA_INLINE void mutate(const ea_ga_job *job, ea_draw_site site, buffer children, ea_words mating,
                      due d)
{
    /* Some thread of a warp nearly always mutates. The others add 0 to a gene, so that the first
     * draw needs no branch and overlaps with the tournaments. */
    bool idle = d.gene >= job->breeding.segment;
    ea_mutate_gene(&job->pop, row_of(children, d.t), idle ? 0 : d.gene,
                   idle ? 0 : d.mutation.noise);
    for (;;) {
        d.gene = d.mutation.next;
        pass_to_twin(&job->breeding, &d);
        if (d.gene >= job->breeding.segment)
            break;
        d.mutation = ea_mutation_of(&job->breeding, site, d.t, d.gene);
        ea_mutate_gene(&job->pop, row_of(children, d.t), d.gene, d.mutation.noise);
    }
    if (!EA_PLAIN && job->breeding.segments > 1)
#pragma unroll 1
        for (uint32_t t = EA_PER_THREAD * threadIdx.x; t < EA_PER_THREAD * (threadIdx.x + 1); t++)
            ea_mutate_child(job, site, t, row_of(children, t), mating, 1);
}

EA_INLINE ea_draw_site site_of(const ea_pop *pop, uint32_t g)
{
    return {&pop->inputs.keys, pop->first_island + blockIdx.x, pop->generation + g};
}

EA_INLINE ea_words mating_draw(const ea_pop *pop, uint32_t g)
{
    return ea_draw(site_of(pop, g), EA_PER_THREAD * threadIdx.x / 2, EA_FOR_MATING, 0);
}

/* If the island's size is odd, the last pair's missing child still has a row to write to. */
EA_INLINE void cross(const ea_ga_job *job, ea_draw_site site, ea_words words, buffer parents,
                     buffer children)
{
    uint32_t first = EA_PER_THREAD * threadIdx.x;
    ea_parents chosen = ea_mate(&job->breeding, site, first / 2, words, parents.costs, 1, EA_SIZE,
                                EA_PLAIN ? 2 : job->breeding.tournament);
    const piece *own = (const piece *)row_of(parents, first % 2 ? chosen.second : chosen.first);
    const piece *other = (const piece *)row_of(parents, first % 2 ? chosen.first : chosen.second);
    for (int k = 0; k < PIECES; k++) {
        piece from[] = {own[k], other[k]};
        FOR_OWN(c, t)
        {
            piece made;
            EA_UNROLL
            for (int j = 0; j < PIECE; j++)
                made.at[j] = ea_blend(from[c].at[j], from[1 - c].at[j], chosen.weight);
            ((piece *)row_of(children, t))[k] = made;
        }
    }
}

/* `mating` is drawn a generation ahead, which gives the card more to overlap. */
EA_INLINE void breed(const ea_ga_job *job, uint32_t g, ea_words *mating)
{
    ea_draw_site site = site_of(&job->pop, g);
    ea_words words = *mating;
    *mating = mating_draw(&job->pop, g + 1);
    due first = first_due(&job->breeding, site, words);
    cross(job, site, words, buffer_of(g - 1), buffer_of(g));
    mutate(job, site, buffer_of(g), words, first);
}

/* A whole warp finds the next individual after `taken`, from the best down or, with a `direction`
 * of -1, from the worst up. Going up, indices count from the end, so that ties are reversed too. */
EA_INLINE ea_ranked next_in_order(const real *costs, int direction, ea_ranked taken)
{
    real passed = (real)ea_key_cost(taken.key), least = 0;
    uint32_t holder = ~0u;
#pragma unroll 4
    for (uint32_t k = threadIdx.x % 32; k < EA_SIZE; k += 32) {
        real cost = costs[direction > 0 ? k : EA_SIZE - 1 - k] * (real)direction;
        bool later = !taken.key || cost > passed || (cost == passed && k > taken.index);
        if (later && (holder == ~0u || cost < least))
            least = cost, holder = k;
    }
    return ea_warp_first(holder == ~0u ? EA_NOBODY : ea_ranked_of(ea_key(least), holder));
}

/* Writes the ranks of the `count` best, or worst, individuals into `places`. */
EA_INLINE void mark_places(const real *costs, int direction, uint32_t count, uint32_t *places)
{
    ea_ranked taken = EA_NONE_TAKEN;
    for (uint32_t place = 0; place < count; place++) {
        taken = next_in_order(costs, direction, taken);
        if (threadIdx.x % 32 == 0)
            places[direction > 0 ? taken.index : EA_SIZE - 1 - taken.index] = place;
    }
}

/* Lists the mailbox places of the migrants that the island takes, the best first. */
EA_INLINE void pick(const ea_pop *pop, const ea_migration *m, uint32_t *picks)
{
    ea_ranked taken = EA_NONE_TAKEN;
    for (uint32_t k = 0; k < m->count && threadIdx.x < 32; k++) {
        taken = ea_warp_first(ea_next_migrant(pop, m, blockIdx.x, taken, threadIdx.x, 32));
        if (threadIdx.x == 0)
            picks[k] = taken.index;
    }
    __syncthreads();
}

EA_INLINE void migrate(const ea_pop *pop, const ea_migration *m, buffer now, buffer spare,
                       real *fitness)
{
    uint32_t *from_best = (uint32_t *)spare.rows, *from_worst = from_best + ROOM;
    uint32_t slots[EA_PER_THREAD], *picks = (uint32_t *)spare.costs;
    for (uint32_t k = threadIdx.x; k < 2 * ROOM; k += EA_MAX_BLOCK)
        from_best[k] = ~0u;
    __syncthreads();
    if (threadIdx.x < 32)
        mark_places(now.costs, 1, m->count, from_best);
    if (threadIdx.x >= EA_MAX_BLOCK - 32)
        mark_places(now.costs, -1, m->count, from_worst);
    __syncthreads();
    FOR_OWN(c, t)
    {
        uint32_t rank = t < EA_SIZE ? from_best[t] : ~0u;
        slots[c] = t < EA_SIZE ? from_worst[t] : ~0u;
        if (rank < m->count) {
            uint32_t place = ea_box(pop, m, blockIdx.x) + rank;
            copy_row(global_row(m->mail_genes, place), row_of(now, t));
            ((real *)m->mail_fitness)[place] = fitness[c];
        }
    }
    if (m->asynchronous)
        __syncthreads();
    else
        ea_grid_barrier(pop->barrier);
    bool several = ea_neighbour_count(pop, m) > 1;
    if (several)
        pick(pop, m, picks);
    FOR_OWN(c, t)
    {
        if (slots[c] >= m->count)
            continue;
        uint32_t place = several ? picks[slots[c]]
                                 : ea_box(pop, m, ea_neighbour(pop, m, blockIdx.x, 0)) + slots[c];
        fitness[c] = EA_READ_MAIL((const real *)m->mail_fitness + place);
        for (int j = 0; j < EA_GENES; j++)
            row_of(now, t)[j] = EA_READ_MAIL(global_row(m->mail_genes, place) + j);
        now.costs[t] = ea_cost(fitness[c], pop->sign);
    }
    __syncthreads();
}

/* This is the best that a thread has made. Its genes are in the thread's first spare row. */
struct record {
    real cost;
    uint32_t when; /* orders equal ones; ~0 while the island's record stands */
};

EA_INLINE real *kept_row(const ea_pop *pop)
{
    return global_row(pop->spare_genes, blockIdx.x * EA_SIZE + EA_PER_THREAD * threadIdx.x);
}

EA_INLINE void keep_record(const ea_pop *pop, record best)
{
    ea_ranked own = best.when == ~0u ? EA_NOBODY : ea_ranked_of(ea_key(best.cost), best.when);
    if (ea_block_first(own).index != best.when || best.when == ~0u)
        return;
    pop->record_keys[blockIdx.x] = own.key;
    copy_row(global_row(pop->record_genes, blockIdx.x), kept_row(pop));
}

EA_INLINE void run_generation(const ea_ga_job *job, uint32_t g, ea_words *mating, real *fitness,
                              record *best)
{
    const ea_pop *pop = &job->pop;
    buffer parents = buffer_of(g - 1), children = buffer_of(g);
    bool elitism = !EA_PLAIN && job->breeding.elitism;
    uint32_t elite =
        elitism && threadIdx.x < 32 ? next_in_order(parents.costs, 1, EA_NONE_TAKEN).index : 0;
    if (EA_PER_THREAD * threadIdx.x >= EA_SIZE)
        return;
    breed(job, g, mating);
    if (elitism && threadIdx.x == 0)
        copy_row(children.rows, row_of(parents, elite));
    FOR_OWN(c, t)
    {
        if (c && t >= EA_SIZE)
            break;
        const real *child = row_of(children, t);
        fitness[c] = ea_evaluate(child, 1, &pop->inputs, pop->round + g - 1,
                                 (pop->first_island + blockIdx.x) * EA_SIZE + t);
        real cost = children.costs[t] = ea_cost(fitness[c], pop->sign);
        if (cost < best->cost) {
            *best = {cost, g * 1024 + t};
            copy_row(kept_row(pop), child);
        }
    }
}

extern "C" __global__ void __launch_bounds__(EA_MAX_BLOCK, EA_MIN_BLOCKS)
    evolve(const __grid_constant__ ea_ga_job job)
{
    const ea_pop *pop = &job.pop;
    uint32_t first = blockIdx.x * EA_SIZE;
    real fitness[EA_PER_THREAD] = {};
    record best = {(real)ea_key_cost(pop->record_keys[blockIdx.x]), ~0u};
    ea_words mating = mating_draw(pop, 1);
    ea_migration migration = job.migration;
    uint32_t migrate_at = migration.every ? migration.every - pop->generation % migration.every : 0;
    FOR_OWN(c, t)
    {
        if (t >= EA_SIZE)
            break;
        fitness[c] = ((const real *)pop->fitness)[first + t];
        copy_row(row_of(buffer_of(0), t), global_row(pop->genes, first + t));
        buffer_of(0).costs[t] = ea_cost(fitness[c], pop->sign);
    }
    __syncthreads();
    for (uint32_t g = 1; g <= job.generations; g++) {
        run_generation(&job, g, &mating, fitness, &best);
        __syncthreads();
        if (g == migrate_at) {
            migrate(pop, &migration, buffer_of(g), buffer_of(g - 1), fitness);
            migration.number++, migrate_at += migration.every;
        }
    }
    FOR_OWN(c, t)
    {
        if (t >= EA_SIZE)
            break;
        copy_row(global_row(pop->genes, first + t), row_of(buffer_of(job.generations), t));
        ((real *)pop->fitness)[first + t] = fitness[c];
    }
    keep_record(pop, best);
}
