#include "rules/strata.h"

#include <stdlib.h>

#include "base/memory.h"
#include "random.h"

/* One run's stratum while it is cut. With no arrays, its pieces are only counted. */
typedef struct {
    ea_piece *pieces;
    uint32_t *masks, *positives;
    size_t piece_count;
} cutting;

typedef struct {
    const ea_live *live;
    uint32_t count, runs;
    uint64_t seed;
} deal;

/* Adds `rows` live rows of a class, from its k-th on. */
static void add_slice(cutting *out, const ea_live *live, uint32_t class_id, uint32_t k,
                      uint32_t rows)
{
    if (!rows)
        return;
    uint32_t from = ea_live_find(live, class_id, k),
             last = ea_live_find(live, class_id, k + rows - 1);
    for (uint32_t b = from / EA_BLOCK_ROWS; b <= last / EA_BLOCK_ROWS; b++) {
        if (live->before[b] == live->before[b + 1])
            continue;
        size_t p = out->piece_count++;
        if (!out->pieces)
            continue;
        out->pieces[p] = (ea_piece){b, class_id};
        for (uint32_t i = 0, word = b * EA_BLOCK_WORDS; i < EA_BLOCK_WORDS; i++, word++)
            out->masks[p * EA_BLOCK_WORDS + i] =
                live->bits[word] & ea_word_mask(last + 1, word) & ~ea_word_mask(from, word);
    }
}

/* A class's slices differ by one row at most, and chance decides which are the longer. */
static void cut_stratum(cutting *out, const deal *d, uint32_t run, uint32_t stratum)
{
    for (uint32_t c = 0; c < d->live->class_count; c++) {
        uint64_t rows = d->live->class_rows[c];
        ea_rng rng = ea_rng_open(d->seed, run, 0, c, EA_FOR_STRATA);
        uint32_t turn = d->count > 1 ? ea_below(ea_rng_word(&rng), (uint32_t)rows) : 0;
        uint64_t share = stratum * rows + ea_below(ea_rng_word(&rng), d->count);
        uint32_t size = (uint32_t)((share + rows) / d->count - share / d->count);
        if (out->positives)
            out->positives[c] = size;
        if (!size)
            continue;
        uint32_t first = (uint32_t)((share / d->count + turn) % rows);
        uint32_t before_end = (uint32_t)ea_min(size, rows - first);
        add_slice(out, d->live, c, 0, size - before_end);
        add_slice(out, d->live, c, first, before_end);
    }
}

static size_t most_pieces(const deal *d)
{
    size_t most = 1;
    for (uint32_t stratum = 0; stratum < d->count; stratum++)
        for (uint32_t run = 0; run < d->runs; run++) {
            cutting trial = {0};
            cut_stratum(&trial, d, run, stratum);
            most = ea_max(most, trial.piece_count);
        }
    return ea_round_up(most, EA_PIECE_GROUP);
}

static ea_window advance(ea_window window, size_t windows)
{
    window.pieces += windows * window.piece_count;
    window.masks += windows * window.piece_count * EA_BLOCK_WORDS;
    window.positives += windows * window.class_count;
    return window;
}

static void cut_all(const deal *d, ea_window first)
{
    for (uint32_t stratum = 0; stratum < d->count; stratum++)
        for (uint32_t run = 0; run < d->runs; run++) {
            ea_window w = advance(first, (size_t)stratum * d->runs + run);
            cutting out = {(ea_piece *)w.pieces, (uint32_t *)w.masks, (uint32_t *)w.positives, 0};
            cut_stratum(&out, d, run, stratum);
            while (out.piece_count < w.piece_count)
                out.pieces[out.piece_count++].class_id = EA_NO_CLASS;
        }
}

static ea_window placed(ea_window window, char *memory, const size_t *offsets)
{
    window.pieces = (const ea_piece *)(memory + offsets[0]);
    window.masks = (const uint32_t *)(memory + offsets[1]);
    window.positives = (const uint32_t *)(memory + offsets[2]);
    return window;
}

ea_status ea_strata_deal(ea_strata *strata, ea_device *dev, const ea_live *live, uint32_t count,
                         uint32_t runs, uint64_t seed, uint32_t first_stamp, ea_error *err)
{
    deal d = {live, count, runs, seed};
    size_t windows = (size_t)count * runs, pieces = most_pieces(&d), bytes = 0, offsets[3];
    offsets[0] = ea_place(&bytes, ea_times(windows, pieces), sizeof(ea_piece));
    offsets[1] = ea_place(&bytes, ea_times(windows, pieces), EA_BLOCK_ROWS / 8);
    offsets[2] = ea_place(&bytes, ea_times(windows, live->class_count), sizeof(uint32_t));
    free(strata->memory);
    strata->count = 0;
    strata->memory = ea_alloc_zeroed(bytes, 1); /* spare pieces have no rows, in block 0 */
    if (!strata->memory)
        return ea_no_memory(err, "the strata");
    ea_window shape = {.piece_count = (uint32_t)pieces,
                       .class_count = live->class_count,
                       .run_step = runs > 1,
                       .stamp = first_stamp};
    strata->host = placed(shape, strata->memory, offsets);
    cut_all(&d, strata->host);
    EA_TRY(ea_buffer_upload(dev, &strata->d_memory, strata->memory, bytes, "the strata", err));
    strata->first = placed(shape, strata->d_memory.at, offsets);
    strata->count = count;
    strata->runs = runs;
    return EA_OK;
}

void ea_strata_clear(ea_strata *strata, ea_device *dev)
{
    ea_buffer_free(dev, &strata->d_memory);
    free(strata->memory);
}

ea_window ea_strata_window(const ea_strata *strata, size_t number)
{
    number %= strata->count;
    ea_window window = advance(strata->first, number * strata->runs);
    window.stamp += (uint32_t)number;
    return window;
}
