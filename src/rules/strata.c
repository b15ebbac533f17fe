#include "rules/strata.h"

#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "base/memory.h"
#include "cluster/cluster.h"
#include "random.h"

enum { MIN_SHARED_SUBSETS = 4 }; /* fewer are cut sooner than threads wake */

/* This is one subset while it is being cut. With no arrays, its pieces are only counted. */
typedef struct {
    const ea_row_set *remaining;
    const ea_weights *weights;
    ea_piece *pieces;
    uint32_t *masks, *piece_weights, *positives;
    size_t piece_count;
    uint32_t ranks, rank; /* among which the blocks are dealt */
} cutting;

static void add_piece(cutting *out, ea_piece piece, const uint32_t *mask, uint32_t rows,
                      uint32_t weight)
{
    out->positives[piece.class_id] += rows * weight;
    if (!rows || piece.block % out->ranks != out->rank)
        return;
    size_t p = out->piece_count++;
    memcpy(out->masks + p * EA_BLOCK_WORDS, mask, EA_BLOCK_ROWS / 8);
    out->pieces[p] = (ea_piece){piece.block / out->ranks, piece.class_id};
    out->piece_weights[p] = weight;
}

/* Adds the remaining rows of a block, from position `first` up to `end`. It makes a piece for each
 * bit of their weights. */
static void add_block(cutting *out, ea_piece piece, uint32_t first, uint32_t end)
{
    const ea_weights *weights = out->weights;
    if (!out->pieces) {
        out->piece_count += piece.block % out->ranks == out->rank ? weights->plane_count : 0;
        return;
    }
    uint32_t units = weights->plain ? 1 : weights->class_units[piece.class_id];
    uint32_t start = piece.block * EA_BLOCK_ROWS;
    const uint32_t *before = out->remaining->before + piece.block;
    if (!weights->planes && first <= start && start + EA_BLOCK_ROWS <= end) {
        add_piece(out, piece, out->remaining->bits + start / 32, before[1] - before[0], units);
        return;
    }
    for (size_t plane = 0; plane < weights->plane_count; plane++) {
        uint32_t mask[EA_BLOCK_WORDS];
        for (uint32_t i = 0, word = start / 32; i < EA_BLOCK_WORDS; i++, word++)
            mask[i] = out->remaining->bits[word] & ea_range_mask(first, end, word) &
                      ea_weight_plane(weights, plane, word);
        add_piece(out, piece, mask, ea_block_rows(mask), units << plane);
    }
}

/* Adds `rows` remaining rows of a class, from its k-th on. */
static void add_slice(cutting *out, uint32_t class_id, uint32_t k, uint32_t rows)
{
    const ea_row_set *remaining = out->remaining;
    if (!rows)
        return;
    uint32_t first = ea_row_set_find(remaining, class_id, k),
             last = ea_row_set_find(remaining, class_id, k + rows - 1);
    for (uint32_t b = first / EA_BLOCK_ROWS; b <= last / EA_BLOCK_ROWS; b++)
        if (remaining->before[b] != remaining->before[b + 1])
            add_block(out, (ea_piece){b, class_id}, first, last + 1);
}

/* A class's slices differ by one row at most, and chance decides which are the longer. */
static void cut_stratum(cutting *out, const ea_strata_plan *d, uint32_t run, uint32_t stratum)
{
    ea_split split = d->splits[run / d->subsets_a_split];
    out->remaining = split.rows;
    out->weights = d->weights;
    out->ranks = d->shared ? (uint32_t)ea_cluster.size : 1;
    out->rank = d->shared ? (uint32_t)ea_cluster.rank : 0;
    if (!split.strata || stratum >= split.strata)
        return;
    if (d->unweighted && split.strata == 1) { /* in as few pieces as there are blocks */
        add_slice(out, 0, 0, split.rows->count);
        return;
    }
    for (uint32_t c = 0; c < split.rows->class_count; c++) {
        uint64_t rows = split.rows->class_rows[c];
        if (!rows)
            continue;
        ea_rng rng = ea_rng_open(d->seed, d->first_run + run, 0, c, EA_FOR_STRATA);
        uint32_t turn = split.strata > 1 ? ea_below(ea_rng_word(&rng), (uint32_t)rows) : 0;
        uint64_t share = stratum * rows;
        share += split.strata > 1 ? ea_below(ea_rng_word(&rng), split.strata) : 0;
        uint32_t size = (uint32_t)((share + rows) / split.strata - share / split.strata);
        if (!size)
            continue;
        uint32_t first = (uint32_t)((share / split.strata + turn) % rows);
        uint32_t before_end = (uint32_t)ea_min(size, rows - first);
        add_slice(out, c, 0, size - before_end);
        add_slice(out, c, first, before_end);
    }
}

static size_t most_pieces(const ea_strata_plan *d, size_t strata, uint32_t subsets, int threads)
{
    size_t most = 1;
#pragma omp parallel for copyin(ea_current) num_threads(threads) reduction(max : most)
    for (size_t v = 0; v < strata * subsets; v++) {
        cutting trial = {0};
        cut_stratum(&trial, d, (uint32_t)(v % subsets), (uint32_t)(v / subsets));
        most = ea_max(most, trial.piece_count);
    }
    return ea_round_up(most, EA_PIECE_GROUP);
}

static ea_window advance(ea_window window, size_t subsets)
{
    window.pieces += subsets * window.piece_count;
    window.host_pieces =
        window.host_pieces ? window.host_pieces + subsets * window.piece_count : NULL;
    window.masks += subsets * window.piece_count * EA_BLOCK_WORDS;
    window.weights = window.weights ? window.weights + subsets * window.piece_count : NULL;
    window.positives += subsets * window.class_count;
    window.sizes += subsets;
    return window;
}

static void cut_subset(const ea_strata_plan *d, ea_window w, uint32_t run, uint32_t stratum)
{
    cutting out = {.pieces = (ea_piece *)w.pieces,
                   .masks = (uint32_t *)w.masks,
                   .piece_weights = (uint32_t *)w.weights,
                   .positives = (uint32_t *)w.positives};
    ea_split split = d->splits[run / d->subsets_a_split];
    ea_subset_size size = {d->weights->rows_a_unit * split.strata, 0};
    memset(out.positives, 0, w.class_count * sizeof *out.positives);
    cut_stratum(&out, d, run, stratum);
    for (size_t p = out.piece_count; p < w.piece_count; p++) {
        out.pieces[p] = (ea_piece){0, EA_NO_CLASS};
        memset(out.masks + p * EA_BLOCK_WORDS, 0, EA_BLOCK_ROWS / 8);
    }
    for (uint32_t c = 0; c < w.class_count; c++)
        size.units += w.positives[c];
    *(ea_subset_size *)w.sizes = size;
}

/* Lays the arrays out from `memory`, which may be on either side, or NULL. Returns their size. */
static size_t place(ea_window *w, size_t strata, char *memory)
{
    size_t bytes = 0, subsets = strata * w->subsets, all = ea_times(subsets, w->piece_count);
    w->pieces = ea_place_in(memory, &bytes, all, sizeof *w->pieces);
    w->masks = ea_place_in(memory, &bytes, all, EA_BLOCK_ROWS / 8);
    w->weights = ea_place_in(memory, &bytes, all, sizeof *w->weights);
    w->positives =
        ea_place_in(memory, &bytes, ea_times(subsets, w->class_count), sizeof *w->positives);
    w->sizes = ea_place_in(memory, &bytes, subsets, sizeof *w->sizes);
    w->strata = ea_place_in(memory, &bytes, w->subsets, sizeof *w->strata);
    return bytes;
}

static void cut_all(const ea_strata_plan *d, ea_window host, size_t strata, int threads)
{
    memset((uint32_t *)host.weights, 0,
           strata * host.subsets * host.piece_count * sizeof(uint32_t));
    for (uint32_t run = 0; run < host.subsets; run++)
        ((uint32_t *)host.strata)[run] = d->splits[run / d->subsets_a_split].strata;
#pragma omp parallel for copyin(ea_current) num_threads(threads)
    for (size_t v = 0; v < strata * host.subsets; v++)
        cut_subset(d, advance(host, v), (uint32_t)(v % host.subsets), (uint32_t)(v / host.subsets));
}

ea_status ea_strata_deal(ea_strata *strata, ea_device *dev, const ea_strata_plan *plan,
                         uint32_t first_stamp, ea_error *err)
{
    uint32_t subsets = plan->split_count * plan->subsets_a_split, count = 1;
    bool even = true;
    for (uint32_t h = 0; h < plan->split_count; h++) {
        count = (uint32_t)ea_max(count, plan->splits[h].strata);
        even &= plan->splits[h].strata == plan->splits[0].strata;
    }
    int threads = (size_t)subsets * count < MIN_SHARED_SUBSETS ? 1 : dev->threads;
    ea_window window = {.piece_count = (uint32_t)most_pieces(plan, count, subsets, threads),
                        .class_count = plan->splits[0].rows->class_count,
                        .subsets = subsets,
                        .runs_a_subset = 1,
                        .stamp = first_stamp};
    size_t bytes = place(&window, count, NULL);
    EA_TRY(ea_buffer_reserve(dev, &strata->d_memory, bytes, "the strata", err));
    if (dev->cuda)
        EA_TRY(ea_staging_reserve(dev, &strata->staged, bytes, "the strata", err));
    char *memory = dev->cuda ? strata->staged.at : strata->d_memory.at;
    place(&window, count, memory);
    cut_all(plan, window, count, threads);
    window.host_pieces = plan->streamed && even ? window.pieces : NULL;
    if (dev->cuda)
        EA_TRY(ea_device_write(dev, strata->d_memory.at, memory, bytes, err));
    place(&window, count, strata->d_memory.at);
    window.weights = plan->weights->plain ? NULL : window.weights;
    window.strata = even ? NULL : window.strata;
    strata->first = window;
    strata->count = count;
    return EA_OK;
}

void ea_strata_clear(ea_strata *strata, ea_device *dev)
{
    ea_buffer_free(dev, &strata->d_memory);
    ea_staging_free(dev, &strata->staged);
}

ea_window ea_strata_window(const ea_strata *strata, size_t number)
{
    ea_window window = strata->first;
    window.stratum = (uint32_t)(window.strata ? number : number % strata->count);
    if (window.strata)
        return window;
    window.stamp += window.stratum;
    return advance(window, (size_t)window.stratum * window.subsets);
}
