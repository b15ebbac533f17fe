#include "base/memory.h"
#include "device/cuda.h"
#include "rules/count.h"

enum {
    WARP = 32,
    MAX_GRID_ROWS = 65535,
    MAX_SPAN = 2,        /* groups that a warp takes in a row, which spreads its set-up */
    GROUPS_FOR_SPAN = 8, /* as long as enough spans are left to fill the card */
    SMALL_BLOCK_WARPS = 4,
    GRADIENT_BLOCK_WARPS = 8,
    MAX_GRADIENT_SPAN = 4,
    LARGE_BLOCK_WARPS = 32,
    PARTIAL_BYTES = 256 << 20 /* the published kernels take as many rules at once as fit this */
};

/* Literals read few bytes of many maps. Many small blocks go through the rows side by side, so that
 * the L2 cache serves all the rules that read the same map. */
static ea_grid side_by_side(size_t rules, size_t groups)
{
    size_t span = ea_min(ea_ceil_div(groups, GROUPS_FOR_SPAN), MAX_SPAN);
    return (ea_grid){.blocks = ea_ceil_div(rules, SMALL_BLOCK_WARPS),
                     .block_rows = ea_min(ea_ceil_div(groups, span), MAX_GRID_ROWS),
                     .threads = SMALL_BLOCK_WARPS * WARP};
}

/* Ranges read the same few planes over and over. A large block keeps its rows in the L1 cache
 * while it goes through the rules, which are split only to give each multiprocessor some. */
static ea_grid block_per_group(size_t rules, size_t groups, size_t multiprocessors)
{
    size_t splits = ea_max(multiprocessors / groups, 1);
    return (ea_grid){.blocks = ea_min(splits, ea_ceil_div(rules, LARGE_BLOCK_WARPS)),
                     .block_rows = ea_min(groups, MAX_GRID_ROWS),
                     .threads = LARGE_BLOCK_WARPS * WARP};
}

/* The warps of a block read the same planes, so it is larger than in side_by_side. */
static ea_status sum_gradients(ea_cuda *cuda, const ea_count_job *job, bool checks, size_t groups,
                               ea_error *err)
{
    size_t span = ea_min(ea_ceil_div(groups, GROUPS_FOR_SPAN), MAX_GRADIENT_SPAN);
    ea_grid grid = {.blocks =
                        ea_ceil_div((size_t)job->runs * (job->slots + 1), GRADIENT_BLOCK_WARPS),
                    .block_rows = ea_min(ea_ceil_div(groups, span), MAX_GRID_ROWS),
                    .threads = GRADIENT_BLOCK_WARPS * WARP};
    const char *unchecked = job->index.plane_attributes ? "sum_ranges" : "sum_literals";
    return ea_cuda_launch(cuda, "count_gains.cu", checks ? "sum_checked" : unchecked, grid, job,
                          err);
}

ea_status ea_count_cuda(ea_row_index *index, const ea_count_job *job, bool checks, ea_error *err)
{
    bool done = false;
    if (!checks && !job->gradients && !job->matches)
        EA_TRY(ea_panels_count(&index->panels, index->dev, &index->host, job, &done, err));
    if (done)
        return EA_OK;
    ea_cuda *cuda = index->dev->cuda;
    const ea_card *card;
    EA_TRY(ea_cuda_card(cuda, &card, err));
    size_t rules = (size_t)job->runs * job->slots,
           tiled = job->tile.end_piece - job->tile.first_piece;
    size_t groups = (tiled ? tiled : job->window.piece_count) / EA_PIECE_GROUP;
    if (job->gradients)
        return sum_gradients(cuda, job, checks, groups, err);
    bool plain = job->window.subsets == 1 && !job->window.weights && !job->matches && !tiled;
    const char *literals = plain ? "count_literals" : "count_subsets";
    if (checks || !job->index.plane_attributes)
        return ea_cuda_launch(cuda, "count_index.cu", checks ? "count_checked" : literals,
                              side_by_side(rules, groups), job, err);
    return ea_cuda_launch(cuda, "count_index.cu", "count_ranges",
                          block_per_group(rules, groups, (size_t)card->multiprocessors), job, err);
}

ea_status ea_count_published(ea_device *dev, const ea_count_job *job, ea_buffer *scratch,
                             ea_error *err)
{
    size_t rules = (size_t)job->runs * job->slots, pieces = job->window.piece_count;
    size_t rule_bytes = 3 * pieces * sizeof(uint32_t);
    size_t batch = ea_min(ea_min(rules, MAX_GRID_ROWS), ea_max(PARTIAL_BYTES / rule_bytes, 1));
    EA_TRY(ea_buffer_reserve(dev, scratch, batch * rule_bytes, "partial counts", err));
    for (size_t first = 0; first < rules; first += batch) {
        size_t count = ea_min(batch, rules - first);
        ea_published_job part = {*job, scratch->at, (uint32_t)first, (uint32_t)count};
        EA_TRY(ea_cuda_launch(
            dev->cuda, "count_published.cu", "match_rows",
            (ea_grid){.blocks = pieces, .block_rows = count, .threads = EA_BLOCK_ROWS}, &part,
            err));
        EA_TRY(ea_cuda_launch(dev->cuda, "count_published.cu", "sum_blocks",
                              (ea_grid){.blocks = count, .block_rows = 3, .threads = EA_BLOCK_ROWS},
                              &part, err));
    }
    return EA_OK;
}
