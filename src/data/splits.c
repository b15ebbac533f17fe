#include "data/splits.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "random.h"

typedef struct {
    double value;
    uint32_t number;
} entry;

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

ea_status ea_split_keys(const double *cells, size_t rows, bool ordered, uint32_t *keys,
                        ea_error *err)
{
    entry *sorted = ea_alloc(rows, sizeof *sorted);
    if (!sorted)
        return ea_no_memory_final(err, "folds");
    for (uint32_t row = 0; row < rows; row++)
        sorted[row] = (entry){cells[row], row};
    qsort(sorted, rows, sizeof *sorted, compare_entries);
    uint32_t next = 0, key = 0;
    for (size_t i = 0; i < rows; i++) {
        if (!i || sorted[i].value != sorted[i - 1].value)
            key = ordered ? next++ : sorted[i].number;
        keys[sorted[i].number] = key;
    }
    for (uint32_t row = 0; !ordered && row < rows; row++) /* so far, its group's first row */
        keys[row] = keys[row] == row ? next++ : keys[keys[row]];
    free(sorted);
    return EA_OK;
}

/* How many of a part's rows have each key. */
typedef struct {
    uint32_t *sizes; /* for free() */
    size_t keys, used, rows;
} census;

static ea_status take_census(const uint32_t *keys, size_t rows, const char *part, census *all,
                             ea_error *err)
{
    *all = (census){0};
    for (size_t row = 0; row < rows; row++)
        all->keys = ea_max(all->keys, (size_t)keys[row] + 1);
    all->sizes = ea_alloc_zeroed(all->keys, sizeof *all->sizes);
    if (!all->sizes)
        return ea_no_memory(err, "folds");
    for (size_t row = 0; row < rows; row++)
        if (ea_has_row(part, row)) {
            all->used += !all->sizes[keys[row]]++;
            all->rows++;
        }
    return EA_OK;
}

ea_status ea_count_keys(const uint32_t *keys, size_t rows, const char *part, size_t *count,
                        ea_error *err)
{
    census all;
    EA_TRY(take_census(keys, rows, part, &all, err));
    *count = all.used;
    free(all.sizes);
    return EA_OK;
}

/* A key goes to the period that holds its middle row, unless a period would then stay empty. */
ea_status ea_cut_periods(const uint32_t *keys, size_t rows, const char *part, uint32_t count,
                         uint16_t *periods, ea_error *err)
{
    census all;
    EA_TRY(take_census(keys, rows, part, &all, err));
    size_t before = 0, period = 0, keys_left = all.used;
    for (size_t key = 0; key < all.keys; key++) {
        size_t size = all.sizes[key];
        if (!size)
            continue;
        bool due = (2 * before + size) * count >= 2 * period * all.rows;
        period += period < count && (due || keys_left <= count - period);
        all.sizes[key] = (uint32_t)period;
        before += size;
        keys_left--;
    }
    for (size_t row = 0; row < rows; row++)
        periods[row] = ea_has_row(part, row) ? (uint16_t)all.sizes[keys[row]] : 0;
    free(all.sizes);
    return EA_OK;
}

typedef struct {
    const ea_cells *classes;
    uint32_t count;
    entry *queue;     /* of the groups */
    uint32_t *ends;   /* of each group's rows in `listed` */
    uint32_t *listed; /* the part's rows, group by group */
    double *worth;    /* of a row of each class: one over the rows of that class */
    double *shares;   /* [class][fold] */
    double *crowding; /* by fold, for the group at hand */
    double *sizes;    /* by fold */
} dealer;

/* Large groups go first, so that the small ones can even the folds out. Sizes are jittered, or
 * groups of all different sizes would be dealt alike for every seed. */
static void queue_groups(const dealer *d, const census *all, uint64_t seed)
{
    for (uint32_t key = 0, start = 0; key < all->keys; start += all->sizes[key++]) {
        ea_rng rng = ea_rng_open(seed, 0, 0, key, EA_FOR_FOLDS);
        d->queue[key] = (entry){-(0x1p32 + ea_rng_word(&rng)) * all->sizes[key], key};
        d->ends[key] = start;
    }
    qsort(d->queue, all->keys, sizeof *d->queue, compare_entries);
}

/* Picks the fold that has least of the group's classes so far, and of those the smallest. */
static void deal_group(const dealer *d, const uint32_t *rows, size_t size, uint16_t *folds)
{
    memset(d->crowding, 0, d->count * sizeof *d->crowding);
    for (size_t i = 0; i < size; i++) {
        size_t c = (size_t)ea_cells_at(d->classes, rows[i]);
        for (size_t f = 0; f < d->count; f++)
            d->crowding[f] += d->shares[c * d->count + f];
    }
    size_t best = 0;
    for (size_t f = 1; f < d->count; f++)
        if (d->crowding[f] < d->crowding[best] ||
            (d->crowding[f] == d->crowding[best] && d->sizes[f] < d->sizes[best]))
            best = f;
    for (size_t i = 0; i < size; i++) {
        size_t c = (size_t)ea_cells_at(d->classes, rows[i]);
        d->shares[c * d->count + best] += d->worth[c];
        folds[rows[i]] = (uint16_t)(best + 1);
    }
    d->sizes[best] += (double)size;
}

static void list_rows(const dealer *d, const ea_table *table, const uint32_t *keys,
                      const char *part)
{
    for (uint32_t row = 0; row < table->rows; row++)
        if (ea_has_row(part, row)) {
            d->listed[d->ends[keys[row]]++] = row;
            d->worth[(size_t)ea_cells_at(d->classes, row)]++;
        }
    for (size_t c = 0; c < ea_table_target(table)->values.count; c++)
        d->worth[c] = d->worth[c] ? 1 / d->worth[c] : 0;
}

ea_status ea_deal_groups(const ea_table *table, const uint32_t *keys, const char *part,
                         uint32_t count, uint64_t seed, uint16_t *folds, ea_error *err)
{
    census all;
    EA_TRY(take_census(keys, table->rows, part, &all, err));
    size_t classes = ea_table_target(table)->values.count;
    dealer d = {.classes = &ea_table_target(table)->cells,
                .count = count,
                .queue = ea_alloc(all.keys, sizeof *d.queue),
                .ends = ea_alloc(all.keys + all.rows, sizeof *d.ends),
                .worth = ea_alloc_zeroed(classes + (classes + 2) * count, sizeof *d.worth)};
    bool ok = d.queue && d.ends && d.worth;
    if (ok) {
        d.listed = d.ends + all.keys;
        d.shares = d.worth + classes;
        d.crowding = d.shares + classes * count;
        d.sizes = d.crowding + count;
        queue_groups(&d, &all, seed);
        list_rows(&d, table, keys, part);
        memset(folds, 0, table->rows * sizeof *folds);
        for (const entry *group = d.queue; group < d.queue + all.used; group++) {
            uint32_t size = all.sizes[group->number];
            deal_group(&d, d.listed + d.ends[group->number] - size, size, folds);
        }
    }
    free(d.queue);
    free(d.ends);
    free(d.worth);
    free(all.sizes);
    return ok ? EA_OK : ea_no_memory(err, "folds");
}
