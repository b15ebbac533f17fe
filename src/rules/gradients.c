#include "rules/gradients.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/draws.h"
#include "base/memory.h"
#include "cluster/cluster.h"

enum {
    MOST_PLANES = 12,
    UNITS_IN_TYPICAL = 3, /* rounding then adds at most 1/36 of a typical number's square */
    ROOM = 1 << 30,       /* for the units of all rows together */
    TASK_BLOCKS = 16,
    MIN_SHARED_BLOCKS = 64, /* fewer are done sooner than threads wake */
    STRANDS = 8             /* of a sum, so that it can use vectors and still have one order */
};

#define LEAST_SIZE 1e-120 /* so that no square in a gain can underflow or overflow */
#define MOST_SIZE 1e120

/* This describes the sizes of some numbers. */
typedef struct {
    double sum, squares, most;
    double least; /* signed */
} summary;

typedef struct {
    summary gradient, curvature;
} summaries;

typedef struct {
    ea_rows *rows;
    const ea_slopes *slopes;
    size_t blocks, tasks; /* of a list */
    summaries *by_block;  /* [list][block] */
    ea_gradients *lists;  /* which the planes follow */
    uint32_t keys[EA_KEYED_ROUNDS][2];
} packing;

static const uint32_t *block_bits(const packing *p, size_t list, size_t block)
{
    return p->rows->lists[list].remaining.bits + block * EA_BLOCK_WORDS;
}

/* Copies a block's numbers, with `other` for the rows that the list lacks. */
static void read_block(const double *numbers, const uint32_t *bits, size_t block, double other,
                       double *out)
{
    numbers += block * EA_BLOCK_ROWS;
    for (size_t word = 0; word < EA_BLOCK_WORDS; word++, out += 32, numbers += 32) {
        if (bits[word] >> 31) { /* so all 32 are inside the array */
            memcpy(out, numbers, 32 * sizeof *out);
            for (uint32_t lacking = ~bits[word]; lacking; lacking &= lacking - 1)
                out[ea_lowest_bit(lacking)] = other;
            continue;
        }
        for (size_t i = 0; i < 32; i++)
            out[i] = other;
        for (uint32_t left = bits[word]; left; left &= left - 1)
            out[ea_lowest_bit(left)] = numbers[ea_lowest_bit(left)];
    }
}

static void add_summary(summary *to, summary part)
{
    to->sum += part.sum;
    to->squares += part.squares;
    to->most = part.most > to->most ? part.most : to->most;
    to->least = part.least < to->least ? part.least : to->least;
}

/* Adds up the sizes, and returns the greatest. NaN shows in the sums. */
static summary summarise_gradient(const double *numbers, const uint32_t *bits, size_t block)
{
    double x[EA_BLOCK_ROWS], sum[STRANDS] = {0}, squares[STRANDS] = {0}, most[STRANDS] = {0};
    read_block(numbers, bits, block, 0, x);
    for (size_t i = 0; i < EA_BLOCK_ROWS; i += STRANDS) {
        EA_VECTORISE
        for (size_t s = 0; s < STRANDS; s++) {
            double size = fabs(x[i + s]);
            sum[s] += size;
            squares[s] += size * size;
            most[s] = size > most[s] ? size : most[s];
        }
    }
    summary all = {0};
    for (size_t s = 0; s < STRANDS; s++)
        add_summary(&all, (summary){sum[s], squares[s], most[s], 0});
    return all;
}

static summary summarise_curvature(const double *numbers, const uint32_t *bits, size_t block)
{
    double x[EA_BLOCK_ROWS], least[STRANDS];
    summary all = summarise_gradient(numbers, bits, block);
    read_block(numbers, bits, block, INFINITY, x);
    memcpy(least, x, sizeof least);
    for (size_t i = 0; i < EA_BLOCK_ROWS; i += STRANDS) {
        EA_VECTORISE
        for (size_t s = 0; s < STRANDS; s++)
            least[s] = x[i + s] < least[s] ? x[i + s] : least[s];
    }
    all.least = INFINITY;
    for (size_t s = 0; s < STRANDS; s++)
        add_summary(&all, (summary){.least = least[s]});
    return all;
}

static void summarise_task(const void *context, size_t number)
{
    const packing *p = context;
    size_t list = number / p->tasks, first = number % p->tasks * TASK_BLOCKS;
    ea_slopes slopes = p->slopes[list];
    for (size_t b = first; slopes.gradient && b < ea_min(first + TASK_BLOCKS, p->blocks); b++) {
        summaries *out = &p->by_block[list * p->blocks + b];
        out->gradient = summarise_gradient(slopes.gradient, block_bits(p, list, b), b);
        if (slopes.curvature)
            out->curvature = summarise_curvature(slopes.curvature, block_bits(p, list, b), b);
    }
}

/* Returns how many planes the sizes need, and the unit with which the greatest fills them. */
static uint32_t choose_unit(summary all, double typical, double *unit)
{
    uint32_t planes = 1;
    while (planes < MOST_PLANES && ((1 << planes) - 1) * typical < UNITS_IN_TYPICAL * all.most)
        planes++;
    *unit = fmax(all.most / ((1 << planes) - 1), all.sum / ROOM);
    return planes;
}

/* Draws seed rows by the size of their gradients, at even steps through the sum of those. */
static void draw_seed_rows(const packing *p, size_t list, double total, uint32_t *positions)
{
    ea_words words = ea_philox(ea_counter(0, 0, 0, EA_FOR_SEED_ROW), p->keys[0][0]);
    double step = total / EA_GRADIENT_SEEDS, next = step * (words.x + 0.5) * 0x1p-32, before = 0;
    size_t drawn = 0;
    for (size_t b = 0; b < p->blocks; b++) {
        double x[EA_BLOCK_ROWS], end = before + p->by_block[list * p->blocks + b].gradient.sum;
        for (size_t i = 0; i < EA_BLOCK_ROWS && next < end; i++) {
            if (i == 0) /* a block that gets no seed is never read */
                read_block(p->slopes[list].gradient, block_bits(p, list, b), b, 0, x);
            before += fabs(x[i]);
            while (next < before && drawn < EA_GRADIENT_SEEDS) {
                positions[drawn++] = (uint32_t)(b * EA_BLOCK_ROWS + i);
                next += step;
            }
        }
        before = end;
    }
    for (size_t i = drawn; i < EA_GRADIENT_SEEDS; i++) /* rounding may have left the last out */
        positions[i] = positions[0];
}

/* A list with nothing to learn from gets no planes. */
static ea_status plan_list(const packing *p, size_t list, ea_gradients *out, ea_error *err)
{
    summary gradient = {0}, curvature = {.least = INFINITY};
    double rows = p->rows->lists[list].remaining.count;
    for (size_t b = 0; b < p->blocks; b++) {
        add_summary(&gradient, p->by_block[list * p->blocks + b].gradient);
        add_summary(&curvature, p->by_block[list * p->blocks + b].curvature);
    }
    if (!p->slopes[list].curvature)
        curvature = (summary){rows, rows, 1, 1};
    if (!(gradient.sum < MOST_SIZE))
        return ea_fail(err, EA_INVALID, "list %zu: a gradient is not finite, or is too large",
                       list + 1);
    if (!(curvature.sum < MOST_SIZE) || curvature.least < 0)
        return ea_fail(err, EA_INVALID, "list %zu: a curvature is negative, or is too large",
                       list + 1);
    *out = (ea_gradients){.curvature_unit = curvature.most};
    if (gradient.most < LEAST_SIZE || curvature.most < LEAST_SIZE)
        return EA_OK;
    out->gradient_planes =
        1 + choose_unit(gradient, sqrt(gradient.squares / rows), &out->gradient_unit);
    if (curvature.least < curvature.most)
        out->curvature_planes = choose_unit(curvature, curvature.sum / rows, &out->curvature_unit);
    return EA_OK;
}

/* Rounds down or up by the lot in each row's 16 bits, and writes the planes from the highest. */
static void pack_block(const double *x, double unit, const uint16_t *lots, uint32_t planes,
                       uint32_t *out)
{
    enum { OFFSET = 1 << MOST_PLANES }; /* so that truncation rounds down */
    uint16_t units[EA_BLOCK_ROWS];
    double scale = 1 / unit;
    for (size_t i = 0; i < EA_BLOCK_ROWS; i++)
        units[i] =
            (uint16_t)((int32_t)(x[i] * scale + (OFFSET + (lots[i] + 0.5) / 65536)) - OFFSET);
    for (uint32_t plane = planes; plane--; out += EA_BLOCK_WORDS)
        ea_gather_plane(units, plane, out);
}

static void draw_lots(const packing *p, size_t block, uint32_t kind, uint16_t *lots)
{
    enum { LOTS = sizeof(ea_draws) / sizeof *lots };
    for (uint32_t part = 0; part < EA_BLOCK_ROWS / LOTS; part++) {
        ea_draws draws;
        for (uint32_t i = 0; i < EA_DRAWS; i++)
            ea_set_counter(&draws, i,
                           ea_counter(kind, (uint32_t)block, part * EA_DRAWS + i, EA_FOR_NOISE));
        ea_draw_all(&draws, p->keys, EA_KEYED_ROUNDS);
        memcpy(lots + (size_t)part * LOTS, &draws, sizeof draws);
    }
}

/* Packs a few blocks of every list. All share the lots, so none depends on its place in a batch. */
static void pack_task(const void *context, size_t number)
{
    const packing *p = context;
    bool shared = p->rows->table->share;
    size_t block = shared ? number * ea_cluster.size + ea_cluster.rank : number;
    uint16_t lots[2][EA_BLOCK_ROWS];
    double x[EA_BLOCK_ROWS];
    draw_lots(p, block, 0, lots[0]);
    draw_lots(p, block, 1, lots[1]);
    for (size_t l = 0; l < p->rows->list_count; l++) {
        const ea_gradients *list = &p->lists[l];
        uint32_t *out = (uint32_t *)ea_block_planes(p->lists, list, (uint32_t)number);
        if (block >= p->blocks || !list->gradient_planes) {
            memset(out, 0, (size_t)ea_plane_count(list) * EA_BLOCK_ROWS / 8);
            continue;
        }
        read_block(p->slopes[l].gradient, block_bits(p, l, block), block, 0, x);
        pack_block(x, list->gradient_unit, lots[0], list->gradient_planes, out);
        if (!list->curvature_planes)
            continue;
        read_block(p->slopes[l].curvature, block_bits(p, l, block), block, 0, x);
        pack_block(x, list->curvature_unit, lots[1], list->curvature_planes,
                   out + (size_t)list->gradient_planes * EA_BLOCK_WORDS);
    }
}

static void seed_task(const void *context, size_t list)
{
    const packing *p = context;
    double total = 0;
    for (size_t b = 0; b < p->blocks; b++)
        total += p->by_block[list * p->blocks + b].gradient.sum;
    if (p->lists[list].gradient_planes)
        draw_seed_rows(p, list, total, p->rows->lists[list].seed_rows);
}

static ea_status pack(packing *p, ea_error *err)
{
    ea_rows *rows = p->rows;
    size_t lists = rows->list_count, own_blocks = rows->index.device.block_count, bytes = 0;
    int threads = lists * p->blocks < MIN_SHARED_BLOCKS ? 1 : rows->dev->threads;
    ea_parallel(threads, lists * p->tasks, summarise_task, p);
    ea_place(&bytes, lists, sizeof *p->lists);
    for (size_t l = 0; l < lists; l++) {
        ea_gradients *list = &rows->lists[l].gradients;
        EA_TRY(plan_list(p, l, list, err));
        list->offset_bytes = ea_place(&bytes, own_blocks * ea_plane_count(list), EA_BLOCK_ROWS / 8);
    }
    p->lists = ea_alloc(bytes, 1);
    if (!p->lists)
        return ea_no_memory(err, "gradients");
    for (size_t l = 0; l < lists; l++)
        p->lists[l] = rows->lists[l].gradients;
    ea_parallel(threads, own_blocks, pack_task, p);
    ea_parallel(threads, lists, seed_task, p);
    return ea_buffer_adopt(rows->dev, &rows->d_gradients, p->lists, bytes, "gradients", err);
}

ea_status ea_rows_set_gradients(ea_rows *rows, const ea_slopes *slopes, uint64_t seed,
                                ea_error *err)
{
    EA_TRY(ea_rows_check(rows, err));
    size_t blocks = ea_ceil_div(rows->index.host.position_count, EA_BLOCK_ROWS);
    packing p = {.rows = rows,
                 .slopes = slopes,
                 .blocks = blocks,
                 .tasks = ea_ceil_div(blocks, TASK_BLOCKS),
                 .by_block = ea_alloc_zeroed(blocks * rows->list_count, sizeof(summaries))};
    if (!p.by_block)
        return ea_no_memory(err, "gradients");
    ea_list_keys(seed, EA_KEYED_ROUNDS, p.keys);
    rows->gradient_count++;
    ea_status status = pack(&p, err);
    free(p.by_block);
    rows->gradient_version = status == EA_OK ? rows->version : 0;
    return status;
}
