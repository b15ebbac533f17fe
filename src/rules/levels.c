#include "rules/levels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/lattice.h"

enum { SAMPLE_PER_LEVEL = 16, TASK_SEGMENTS = 16 };

/* This is a column that is being sorted into bins, which have any order and may be empty. */
typedef struct {
    const ea_cells *cells;
    const ea_cells *values; /* each of its values and NaN, if it has that, at least once */
    bool has_missing;
    double min, max;
    uint32_t bin_count;
    ea_span *bins;
} binning;

static size_t sort_distinct(double *values, size_t count)
{
    size_t kept = 0;
    qsort(values, count, sizeof *values, ea_compare_doubles);
    for (size_t i = 0; i < count; i++)
        if (!kept || values[i] != values[kept - 1])
            values[kept++] = values[i];
    return kept;
}

/* Returns how many cells lie on each point, for free(), or NULL. */
static uint32_t *count_points(const ea_cells *cells, const ea_lattice *lattice)
{
    uint32_t *counts = calloc(lattice->points + 1, sizeof *counts), points[EA_SEGMENT_ROWS];
    for (size_t s = 0; counts && s < cells->count; s++) {
        const ea_segment *segment = &cells->segments[s];
        ea_lattice_read(lattice, cells, segment->first, segment->rows, points);
        if (segment->form == EA_CODES_0)
            counts[*points] += segment->rows;
        for (size_t i = 0; segment->form != EA_CODES_0 && i < segment->rows; i++)
            counts[points[i]]++;
    }
    return counts;
}

static bool list_values(const ea_cells *cells, const ea_lattice *lattice, ea_cells *values)
{
    uint32_t *counts = count_points(cells, lattice), count = 0;
    double *found = ea_alloc(lattice->points + 1, sizeof *found);
    for (uint32_t point = 0; counts && found && point <= lattice->points; point++)
        if (counts[point])
            found[count++] = ea_lattice_value(lattice, point);
    bool ok = count && ea_cells_append(values, found, count);
    free(counts);
    free(found);
    return ok;
}

static void summarise(binning *b)
{
    ea_cell_scan values = {.cells = b->values};
    double min = INFINITY, max = -INFINITY;
    for (size_t i = 0; i < b->values->rows; i++) {
        double x = ea_scan_cell(&values, i);
        min = x < min ? x : min;
        max = x > max ? x : max;
        b->has_missing |= isnan(x);
    }
    b->min = min;
    b->max = max;
}

static double mean_of(const binning *b)
{
    ea_cell_scan cells = {.cells = b->cells};
    double sum = 0, share = 1 / (double)b->cells->rows;
    size_t known = 0;
    for (size_t i = 0; i < b->cells->rows; i++) {
        double x = ea_scan_cell(&cells, i);
        if (!isnan(x))
            sum += x * share, known++; /* a plain sum could overflow */
    }
    return fmin(b->max, fmax(b->min, sum / (share * (double)known)));
}

static double nearest_value(const binning *b, double wanted)
{
    ea_cell_scan values = {.cells = b->values};
    double nearest = b->min;
    for (size_t i = 0; i < b->values->rows; i++) {
        double x = ea_scan_cell(&values, i), gap = fabs(x - wanted), least = fabs(nearest - wanted);
        if (gap < least || (gap == least && x < nearest))
            nearest = x;
    }
    return nearest;
}

/* Opens a bin of exactly this value, unless the hash table has one. */
static inline void add_value(binning *b, uint16_t *slots, int slot_bits, double x)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    size_t at = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15u >> (64 - slot_bits);
    while (slots[at] && b->bins[slots[at] - 1].low != x)
        at = (at + 1) & (((size_t)1 << slot_bits) - 1);
    if (!slots[at]) {
        b->bins[b->bin_count++] = (ea_span){x, x};
        slots[at] = (uint16_t)b->bin_count;
    }
}

/* Gives up, leaving more than max_levels bins, if there are too many values. */
static bool bin_exactly(binning *b, uint32_t max_levels)
{
    int slot_bits = 35 - __builtin_clz(max_levels);
    uint16_t *slots = calloc((size_t)1 << slot_bits, sizeof *slots);
    if (!slots)
        return false;
    ea_cell_scan values = {.cells = b->values};
    for (size_t i = 0; i < b->values->rows && b->bin_count <= max_levels; i++) {
        double x = ea_scan_cell(&values, i);
        if (!isnan(x))
            add_value(b, slots, slot_bits, x);
    }
    if (b->has_missing && !b->bin_count)
        add_value(b, slots, slot_bits, 0);
    free(slots);
    return true;
}

static double between(const binning *b, double share)
{
    return b->min * (1 - share) + b->max * share;
}

static size_t add_quantiles(double *cuts, size_t count, size_t wanted, const double *sorted,
                            size_t size)
{
    for (size_t i = 1; i <= wanted && size; i++)
        cuts[count++] = sorted[i * size / (wanted + 1)];
    return count;
}

/* Cuts are the least values of bins. Equal widths and halving steps into both tails let a rule
 * isolate a rare extreme, which quantiles would lump together with common values. */
static size_t choose_cuts(const binning *b, uint32_t max_levels, double *sample, double *cuts)
{
    size_t size = 0, count = 0, widths = max_levels / 4, halvings = ea_min(max_levels / 16, 50);
    size_t rows = b->cells->rows, sample_rows = ea_min(rows, (size_t)max_levels * SAMPLE_PER_LEVEL);
    for (size_t i = 0; i < sample_rows; i++) {
        sample[size] = ea_cells_at(b->cells, i * rows / sample_rows);
        size += !isnan(sample[size]);
    }
    qsort(sample, size, sizeof *sample, ea_compare_doubles);

    cuts[count++] = -INFINITY;
    cuts[count++] = nextafter(b->min, INFINITY);
    cuts[count++] = b->max;
    for (size_t i = 1; i < widths; i++)
        cuts[count++] = between(b, (double)i / (double)widths);
    for (size_t i = 1; i <= halvings; i++) {
        double share = ldexp(1 / (double)widths, -(int)i);
        cuts[count++] = between(b, share);
        cuts[count++] = between(b, 1 - share);
    }
    count = sort_distinct(cuts, add_quantiles(cuts, count, max_levels - count, sample, size));
    /* Where one value fills many quantiles, spend the cuts that it wasted on the others. */
    size = sort_distinct(sample, size);
    return sort_distinct(cuts, add_quantiles(cuts, count, max_levels - count, sample, size));
}

static inline void add_to_range(binning *b, const double *cuts, double x)
{
    uint32_t bin = 0;
    for (uint32_t left = b->bin_count; left > 1; left -= left / 2)
        bin += cuts[bin + left / 2] <= x ? left / 2 : 0;
    b->bins[bin].low = x < b->bins[bin].low ? x : b->bins[bin].low;
    b->bins[bin].high = x > b->bins[bin].high ? x : b->bins[bin].high;
}

static bool bin_in_ranges(binning *b, uint32_t max_levels)
{
    double *cuts = ea_alloc((size_t)max_levels * (SAMPLE_PER_LEVEL + 1), sizeof *cuts);
    if (!cuts)
        return false;
    b->bin_count = (uint32_t)choose_cuts(b, max_levels, cuts + max_levels, cuts);
    for (uint32_t i = 0; i < b->bin_count; i++)
        b->bins[i] = (ea_span){INFINITY, -INFINITY};
    ea_cell_scan values = {.cells = b->values};
    for (size_t i = 0; i < b->values->rows; i++)
        add_to_range(b, cuts, ea_scan_cell(&values, i)); /* NaN changes no bin */
    free(cuts);
    return true;
}

/* The levels are the bins that hold something, in order. */
static bool number_levels(const binning *b, ea_levels *levels)
{
    levels->spans = ea_alloc_zeroed(b->bin_count, sizeof *levels->spans);
    if (!levels->spans)
        return false;
    for (uint32_t i = 0; i < b->bin_count; i++)
        if (b->bins[i].low <= b->bins[i].high)
            levels->spans[levels->count++] = b->bins[i];
    qsort(levels->spans, levels->count, sizeof(ea_span), ea_compare_doubles);
    levels->has_missing = b->has_missing;
    /* The mean itself would be a level, and give bounds such as age >= 44.4. */
    if (b->has_missing && levels->count > 1)
        levels->fill = ea_code_of(levels, nearest_value(b, mean_of(b)));
    return true;
}

/* On a lattice, one quick pass finds the distinct values, and the other passes take only those. */
static bool find_for_numbers(const ea_cells *cells, uint32_t max_levels, ea_levels *levels)
{
    ea_cells distinct = {0};
    ea_lattice lattice;
    bool listed = ea_lattice_find(cells, &lattice);
    binning b = {.cells = cells,
                 .values = listed ? &distinct : cells,
                 .bins = ea_alloc(max_levels + 1, sizeof(ea_span))};
    bool ok = b.bins && (!listed || list_values(cells, &lattice, &distinct));
    if (ok)
        summarise(&b);
    ok = ok && bin_exactly(&b, max_levels) &&
         (b.bin_count <= max_levels || bin_in_ranges(&b, max_levels)) && number_levels(&b, levels);
    ea_cells_clear(&distinct);
    free(b.bins);
    return ok;
}

static bool find_for_values(const ea_column *column, ea_levels *levels)
{
    levels->count = (uint32_t)ea_max(column->values.count, 1);
    uint32_t *seen = count_points(&column->cells, &(ea_lattice){.points = levels->count});
    if (!seen)
        return false;
    levels->has_missing = seen[levels->count];
    for (uint32_t value = 1; value < levels->count; value++)
        if (seen[value] > seen[levels->fill])
            levels->fill = value;
    free(seen);
    return true;
}

bool ea_levels_find(const ea_column *column, uint32_t max_levels, ea_levels *levels)
{
    *levels = (ea_levels){0};
    return column->nominal ? find_for_values(column, levels)
                           : find_for_numbers(&column->cells, max_levels, levels);
}

typedef struct {
    const ea_levels *levels;
    const ea_cells *cells;
    ea_lattice lattice;
    uint16_t *of_point; /* NULL if there is no lattice */
    uint16_t *codes;
} coding;

static void code_segment(const coding *c, const ea_segment *segment)
{
    uint16_t *restrict codes = c->codes + segment->first;
    if (c->of_point) {
        uint32_t points[EA_SEGMENT_ROWS];
        ea_lattice_read(&c->lattice, c->cells, segment->first, segment->rows, points);
        for (size_t i = 0; i < segment->rows; i++)
            codes[i] = c->of_point[points[i]];
        return;
    }
    double cells[EA_SEGMENT_ROWS];
    ea_segment_read(segment, 0, segment->rows, cells);
    for (size_t i = 0; i < segment->rows; i++)
        codes[i] = ea_code_of(c->levels, cells[i]);
}

static void code_some(const void *context, size_t task)
{
    const coding *c = context;
    size_t end = ea_min((task + 1) * TASK_SEGMENTS, c->cells->count);
    for (size_t s = task * TASK_SEGMENTS; s < end; s++)
        code_segment(c, &c->cells->segments[s]);
}

bool ea_levels_code(const ea_levels *levels, const ea_cells *cells, int threads, uint16_t *codes)
{
    coding c = {.levels = levels, .cells = cells, .codes = codes};
    if (ea_lattice_find(cells, &c.lattice)) {
        if (!(c.of_point = ea_alloc(c.lattice.points + 1, sizeof *c.of_point)))
            return false;
        for (uint32_t point = 0; point <= c.lattice.points; point++)
            c.of_point[point] = ea_code_of(levels, ea_lattice_value(&c.lattice, point));
    }
    ea_parallel(threads, ea_ceil_div(cells->count, TASK_SEGMENTS), code_some, &c);
    free(c.of_point);
    return true;
}
