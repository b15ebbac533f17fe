#include "base/context.h"
#include "base/memory.h"
#include "rule_match.h"
#include "rules/count.h"
#include "rules/cpu.h"

enum { TASKS_PER_THREAD = 8, MIN_TASK_SLOTS = 16 };

typedef struct {
    const ea_rule_loops *loops;
    const ea_count_job *job;
    size_t tile, tiles, share, shares; /* pieces in a tile, and slots in a share of a run */
} plan;

/* Tasks go run by run, as in breeding, so that a thread mostly counts the rules that it made. */
static void count_part(const void *context, size_t number)
{
    const plan *p = context;
    size_t piece = number % p->tiles * p->tile, slot = number / p->tiles % p->shares * p->share;
    ea_count_task task = {(uint32_t)(number / p->tiles / p->shares), (uint32_t)slot,
                          (uint32_t)ea_min(slot + p->share, p->job->slots), (uint32_t)piece,
                          (uint32_t)ea_min(piece + p->tile, p->job->window.piece_count)};
    if (!ea_current->interrupted)
        (p->job->gradients ? p->loops->sum_gradients : p->loops->count)(p->job, task);
}

ea_status ea_count_cpu(const ea_device *dev, const ea_count_job *job, ea_error *err)
{
    size_t pieces = job->window.piece_count;
    plan p = {
        .loops = ea_rule_loops_of(dev), .job = job, .tiles = ea_ceil_div(pieces, EA_TILE_PIECES)};
    p.tile = ea_round_up(ea_ceil_div(pieces, p.tiles), EA_PIECE_GROUP);
    size_t cuts = ea_ceil_div((size_t)dev->threads * TASKS_PER_THREAD, job->runs * p.tiles);
    p.share = ea_max(ea_ceil_div(job->slots, cuts), MIN_TASK_SLOTS);
    p.shares = ea_ceil_div(job->slots, p.share);
    ea_parallel(dev->threads, job->runs * p.shares * p.tiles, count_part, &p);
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
                uint32_t weight = job->window.weights ? job->window.weights[p] : 1;
                matched += weight;
                correct += piece.class_id == rule.head->class_id ? weight : 0;
            }
    }
    return matched | correct << 32;
}

/* Reads a row's number from its bit in each plane. */
static uint64_t read_units(const uint32_t *planes, uint32_t count, uint32_t i, bool is_signed)
{
    uint64_t units = is_signed && ea_bit(planes, i) ? UINT64_MAX : 0;
    for (size_t plane = 0; plane < count; plane++)
        units = 2 * units + ea_bit(planes + plane * EA_BLOCK_WORDS, i);
    return units;
}

/* With no rule, it sums all rows. */
static void sum_rule_by_row(const ea_count_job *job, uint32_t run, const ea_rule *rule,
                            uint64_t *sums)
{
    const ea_gradients *list = &job->gradients[run / job->runs_a_list];
    size_t first = ea_first_piece(&job->window, run);
    for (size_t p = first; list->gradient_planes && p < first + job->window.piece_count; p++) {
        uint32_t block = job->window.pieces[p].block;
        const uint32_t *gradient = ea_block_planes(job->gradients, list, block);
        const uint32_t *curvature = gradient + (size_t)list->gradient_planes * EA_BLOCK_WORDS;
        for (uint32_t i = 0; i < EA_BLOCK_ROWS; i++)
            if (ea_bit(job->window.masks + p * EA_BLOCK_WORDS, i) &&
                (!rule || ea_row_matches(&job->index, *rule, block * EA_BLOCK_ROWS + i))) {
                sums[0] += 1 + (read_units(gradient, list->gradient_planes, i, true) << 32);
                sums[1] += read_units(curvature, list->curvature_planes, i, false);
            }
    }
}

static ea_status sum_by_row(const ea_count_job *job, ea_error *err)
{
    for (uint32_t run = 0; run < job->runs; run++) {
        uint64_t *sums = job->sums + ea_gain_sums_at(job->slots, run, 0);
        for (size_t slot = 0; slot < job->slots; slot++, sums += 2) {
            ea_rule rule = ea_rule_at(&job->rules, (size_t)run * job->slots + slot);
            EA_TRY(ea_poll_interrupt(err));
            if (ea_needs_counting(rule.head, &job->window))
                sum_rule_by_row(job, run, &rule, sums);
        }
        sum_rule_by_row(job, run, NULL, sums);
    }
    return EA_OK;
}

ea_status ea_count_by_row(const ea_count_job *job, ea_error *err)
{
    if (job->gradients)
        return sum_by_row(job, err);
    for (uint32_t slot = 0; slot < job->runs * job->slots; slot++) {
        ea_rule rule = ea_rule_at(&job->rules, slot);
        EA_TRY(ea_poll_interrupt(err));
        if (ea_needs_counting(rule.head, &job->window))
            job->sums[slot] += count_rule_by_row(job, slot / job->slots, rule);
    }
    return EA_OK;
}
