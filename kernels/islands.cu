/* The island GA as published: a block is an island and a thread an individual, and the island stays
 * in shared memory for all generations of a launch. Shared memory holds two generations, used in
 * turn: their rows of EA_STAGE reals, then their costs. With synchronous migration all blocks must
 * be launched together. */
#include "settings.h"

#include "blocks.h"
#include "ga.h"
#include "migrate.h"
#include "point.h"

/* The widest piece in which a row can be moved. */
enum { PIECE = EA_STAGE % 4 || EA_FP64 ? 2 : 4, PIECES = (EA_GENES + PIECE - 1) / PIECE };

struct __align__(PIECE * sizeof(real)) piece
{
    real at[PIECE];
};

struct side {
    real *rows, *costs;
};

EA_INLINE side side_of(uint32_t size, uint32_t generation)
{
    extern __shared__ ea_quad stages[];
    real *rows = (real *)stages, *costs = rows + 2 * size * EA_STAGE;
    return {rows + generation % 2 * size * EA_STAGE, costs + generation % 2 * size};
}

EA_INLINE void copy_row(real *to, const real *from)
{
    for (int k = 0; k < PIECES; k++)
        ((piece *)to)[k] = ((const piece *)from)[k];
}

EA_INLINE real *global_row(void *rows, size_t number)
{
    return (real *)rows + number * (4 * EA_QUADS);
}

EA_INLINE void breed(const ea_ga_job *job, ea_brood brood, side parents, real *child)
{
    uint32_t t = threadIdx.x;
    ea_words words = ea_draw(brood, t / 2, EA_FOR_MATING, 0);
    ea_parents chosen =
        ea_mate(&job->breeding, brood, t / 2, words, parents.costs, 1, job->view.size);
    const piece *own =
        (const piece *)(parents.rows + (t % 2 ? chosen.second : chosen.first) * EA_STAGE);
    const piece *other =
        (const piece *)(parents.rows + (t % 2 ? chosen.first : chosen.second) * EA_STAGE);
    for (int k = 0; k < PIECES; k++) {
        piece a = own[k], b = other[k];
        EA_UNROLL
        for (int j = 0; j < PIECE; j++)
            a.at[j] = ea_blend(a.at[j], b.at[j], chosen.weight);
        ((piece *)child)[k] = a;
    }
    ea_mutate_child(job, brood, t, child, words);
}

/* For the first warp. */
EA_INLINE uint32_t find_elite(const real *costs, uint32_t size)
{
    real least = costs[0];
    uint32_t holder = 0;
    for (uint32_t t = threadIdx.x; t < size; t += 32)
        if (costs[t] < least)
            least = costs[t], holder = t;
    return ea_warp_first(ea_standing_of(ea_key(least), holder)).index;
}

/* Sorts by counting, which needs no barrier. Ties go to the lower index, so those in earlier
 * warps count, and those in later ones do not. */
EA_INLINE uint32_t rank_of(const real *costs, uint32_t size)
{
    uint32_t t = threadIdx.x, warp_start = t / 32 * 32, warp_end = min(warp_start + 32, size),
             rank = 0;
    real own = costs[t];
#pragma unroll 16
    for (uint32_t other = 0; other < warp_start; other++)
        rank += costs[other] <= own;
#pragma unroll 8
    for (uint32_t other = warp_start; other < warp_end; other++)
        rank += costs[other] < own || (costs[other] == own && other < t);
#pragma unroll 16
    for (uint32_t other = warp_end; other < size; other++)
        rank += costs[other] < own;
    return rank;
}

/* Where in the mail the migrant for this slot is, or ~0. `picks` is room in shared memory. */
EA_INLINE uint32_t pick(const ea_view *view, const ea_migration *m, uint32_t slot, uint32_t *picks)
{
    if (ea_neighbour_count(view, m) == 1)
        return slot < m->count ? ea_box(view, m, ea_neighbour(view, m, blockIdx.x, 0)) + slot : ~0u;
    ea_standing taken = EA_NONE_TAKEN;
    for (uint32_t k = 0; k < m->count && threadIdx.x < 32; k++) {
        taken = ea_warp_first(ea_next_migrant(view, m, blockIdx.x, taken, threadIdx.x, 32));
        if (threadIdx.x == 0)
            picks[k] = taken.index;
    }
    __syncthreads();
    return slot < m->count ? picks[slot] : ~0u;
}

EA_INLINE void migrate(const ea_view *view, const ea_migration *m, side now, side spare,
                       real *fitness)
{
    uint32_t t = threadIdx.x, size = view->size, rank = t < size ? rank_of(now.costs, size) : ~0u;
    real *row = now.rows + t * EA_STAGE;
    if (rank < m->count) {
        uint32_t place = ea_box(view, m, blockIdx.x) + rank;
        copy_row(global_row(m->mail_genes, place), row);
        ((real *)m->mail_fitness)[place] = *fitness;
    }
    if (m->asynchronous)
        __syncthreads();
    else
        ea_grid_barrier(view->barrier);
    uint32_t place = pick(view, m, t < size ? size - 1 - rank : ~0u, (uint32_t *)spare.costs);
    if (place != ~0u) {
        *fitness = EA_READ_MAIL((const real *)m->mail_fitness + place);
        for (int j = 0; j < EA_GENES; j++)
            row[j] = EA_READ_MAIL(global_row(m->mail_genes, place) + j);
        now.costs[t] = ea_cost(*fitness, view->sign);
    }
    __syncthreads();
}

/* Each thread has kept its own best in its row of the spare genes. `when` orders equal ones. */
EA_INLINE void keep_record(const ea_view *view, real cost, uint32_t when, size_t individual)
{
    ea_standing own = when == ~0u ? EA_NOBODY : ea_standing_of(ea_key(cost), when);
    if (ea_block_first(own).index != when || when == ~0u)
        return;
    view->record_keys[blockIdx.x] = own.key;
    copy_row(global_row(view->record_genes, blockIdx.x), global_row(view->spare_genes, individual));
}

extern "C" __global__ void __launch_bounds__(EA_MAX_BLOCK)
    evolve(const __grid_constant__ ea_ga_job job)
{
    const ea_view *view = &job.view;
    uint32_t t = threadIdx.x, size = view->size, individual = blockIdx.x * size + t;
    bool alive = t < size;
    real fitness = 0, record = (real)ea_key_cost(view->record_keys[blockIdx.x]);
    uint32_t record_time = ~0u;
    ea_migration migration = job.migration;
    uint32_t migrate_at =
        migration.every ? migration.every - view->generation % migration.every : 0;
    if (alive) {
        fitness = ((const real *)view->fitness)[individual];
        copy_row(side_of(size, 0).rows + t * EA_STAGE, global_row(view->genes, individual));
        side_of(size, 0).costs[t] = ea_cost(fitness, view->sign);
    }
    __syncthreads();
    for (uint32_t g = 1; g <= job.generations; g++) {
        side parents = side_of(size, g - 1), children = side_of(size, g);
        real *child = children.rows + t * EA_STAGE;
        uint32_t elite = job.breeding.elitism && t < 32 ? find_elite(parents.costs, size) : 0;
        if (alive) {
            breed(&job, {&view->inputs.keys, blockIdx.x, view->generation + g}, parents, child);
            if (job.breeding.elitism && t == 0)
                copy_row(child, parents.rows + elite * EA_STAGE);
            fitness = ea_evaluate(child, 1, &view->inputs, view->round + g - 1, individual);
            real cost = children.costs[t] = ea_cost(fitness, view->sign);
            if (cost < record) {
                record = cost, record_time = g * 1024 + t;
                copy_row(global_row(view->spare_genes, individual), child);
            }
        }
        __syncthreads();
        if (g == migrate_at) {
            migrate(view, &migration, children, parents, &fitness);
            migration.number++, migrate_at += migration.every;
        }
    }
    if (alive) {
        copy_row(global_row(view->genes, individual),
                 side_of(size, job.generations).rows + t * EA_STAGE);
        ((real *)view->fitness)[individual] = fitness;
    }
    keep_record(view, record, record_time, individual);
}
