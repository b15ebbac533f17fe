#include "base/interrupt.h"
#include "base/memory.h"
#include "rule_match.h"
#include "rules/count.h"

enum {
    TILE_PIECES = 64, /* the maps that a population uses, over this many pieces, stay in cache */
    TASKS_PER_THREAD = 8,
    MIN_TASK_SLOTS = 16
};

typedef void count_function(const ea_count_job *, ea_count_task);

static count_function *for_simd(ea_simd simd)
{
#ifdef __x86_64__
    if (simd != EA_PORTABLE)
        return simd == EA_AVX512 ? ea_count_avx512 : ea_count_avx2;
#endif
    (void)simd;
    return ea_count_portable;
}

ea_status ea_count_cpu(const ea_device *dev, const ea_count_job *job, ea_error *err)
{
    count_function *count = for_simd(dev->simd);
    size_t pieces = job->window.piece_count, tiles = ea_ceil_div(pieces, TILE_PIECES);
    size_t tile = ea_round_up(ea_ceil_div(pieces, tiles), EA_PIECE_GROUP);
    size_t cuts = ea_ceil_div((size_t)dev->threads * TASKS_PER_THREAD, job->runs * tiles);
    size_t share = ea_max(ea_ceil_div(job->slots, cuts), MIN_TASK_SLOTS);
    size_t shares = ea_ceil_div(job->slots, share), groups = job->runs * shares;
    /* Tasks that run at the same time take different rules, and so add to different sums. */
#pragma omp parallel for num_threads(dev->threads) schedule(dynamic) if (groups * tiles > 1)
    for (size_t t = 0; t < groups * tiles; t++) {
        size_t group = t % groups, slot = group / job->runs * share, piece = t / groups * tile;
        ea_count_task task = {(uint32_t)(group % job->runs), (uint32_t)slot,
                              (uint32_t)ea_min(slot + share, job->slots), (uint32_t)piece,
                              (uint32_t)ea_min(piece + tile, pieces)};
        if (!ea_interrupted)
            count(job, task);
    }
    return ea_poll_interrupt(err);
}

static uint64_t count_rule_by_row(const ea_count_job *job, uint32_t run, ea_rule rule)
{
    uint64_t matched = 0, correct = 0;
    size_t first = ea_first_piece(&job->window, run);
    for (size_t p = first; p < first + job->window.piece_count; p++) {
        ea_piece piece = job->window.pieces[p];
        for (uint32_t i = 0; i < EA_BLOCK_ROWS; i++)
            if (ea_bit(job->window.masks + p * EA_BLOCK_WORDS, i) &&
                ea_row_matches(&job->index, rule, piece.block * EA_BLOCK_ROWS + i)) {
                matched++;
                correct += piece.class_id == rule.head->class_id;
            }
    }
    return matched | correct << 32;
}

ea_status ea_count_by_row(const ea_count_job *job, ea_error *err)
{
    for (uint32_t slot = 0; slot < job->runs * job->slots; slot++) {
        ea_rule rule = ea_rule_at(&job->rules, slot);
        EA_TRY(ea_poll_interrupt(err));
        if (ea_needs_counting(rule.head, &job->window))
            job->sums[slot] += count_rule_by_row(job, slot / job->slots, rule);
    }
    return EA_OK;
}
