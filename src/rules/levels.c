#include "rules/levels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { SAMPLE_PER_LEVEL = 16 };

/* This is a column that is being sorted into bins, which have any order and may be empty. */
typedef struct {
    const double *cells;
    size_t rows, missing;
    double min, max, fill;
    uint16_t *bin_of; /* for each row */
    uint32_t bin_count, fill_bin;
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

static double nearest_value(const binning *b, double wanted)
{
    double nearest = b->min;
    for (size_t i = 0; i < b->rows; i++) {
        double x = b->cells[i], gap = fabs(x - wanted), least = fabs(nearest - wanted);
        if (gap < least || (gap == least && x < nearest))
            nearest = x;
    }
    return nearest;
}

static void summarise(binning *b)
{
    double sum = 0, share = 1 / (double)b->rows, min = INFINITY, max = -INFINITY;
    for (size_t i = 0; i < b->rows; i++) {
        double x = b->cells[i];
        min = x < min ? x : min;
        max = x > max ? x : max;
        if (isnan(x))
            b->missing++;
        else
            sum += x * share; /* a plain sum could overflow */
    }
    if (b->missing == b->rows)
        return;
    b->min = min;
    b->max = max;
    double mean = fmin(max, fmax(min, sum / (share * (double)(b->rows - b->missing))));
    if (b->missing) /* the mean itself would be a level, and give bounds such as age >= 44.4 */
        b->fill = nearest_value(b, mean);
}

/* Finds the bin of exactly this value in a hash table, opening a new one if need be. */
static inline uint32_t bin_of_value(binning *b, uint16_t *slots, int slot_bits, double x)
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
    return slots[at] - 1u;
}

/* Gives up, leaving more than max_levels bins, if there are too many values. */
static bool bin_exactly(binning *b, uint32_t max_levels, bool *fits)
{
    int slot_bits = 35 - __builtin_clz(max_levels);
    uint16_t *slots = calloc((size_t)1 << slot_bits, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < b->rows && b->bin_count <= max_levels; i++)
        b->bin_of[i] = isnan(b->cells[i])
                           ? EA_MISSING_CODE
                           : (uint16_t)bin_of_value(b, slots, slot_bits, b->cells[i]);
    *fits = b->bin_count <= max_levels;
    if (*fits && b->missing)
        b->fill_bin = bin_of_value(b, slots, slot_bits, b->fill);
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
    size_t sample_rows = ea_min(b->rows, (size_t)max_levels * SAMPLE_PER_LEVEL);
    for (size_t i = 0; i < sample_rows; i++)
        if (!isnan(b->cells[i * b->rows / sample_rows]))
            sample[size++] = b->cells[i * b->rows / sample_rows];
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

static inline uint32_t bin_in_range(binning *b, const double *cuts, double x)
{
    uint32_t bin = 0;
    for (uint32_t left = b->bin_count; left > 1; left -= left / 2)
        bin += cuts[bin + left / 2] <= x ? left / 2 : 0;
    b->bins[bin].low = x < b->bins[bin].low ? x : b->bins[bin].low;
    b->bins[bin].high = x > b->bins[bin].high ? x : b->bins[bin].high;
    return bin;
}

static bool bin_in_ranges(binning *b, uint32_t max_levels)
{
    double *cuts = ea_alloc((size_t)max_levels * (SAMPLE_PER_LEVEL + 1), sizeof *cuts);
    if (!cuts)
        return false;
    b->bin_count = (uint32_t)choose_cuts(b, max_levels, cuts + max_levels, cuts);
    for (uint32_t i = 0; i < b->bin_count; i++)
        b->bins[i] = (ea_span){INFINITY, -INFINITY};
    for (size_t i = 0; i < b->rows; i++)
        b->bin_of[i] =
            isnan(b->cells[i]) ? EA_MISSING_CODE : (uint16_t)bin_in_range(b, cuts, b->cells[i]);
    if (b->missing)
        b->fill_bin = bin_in_range(b, cuts, b->fill);
    free(cuts);
    return true;
}

/* The levels are the bins that hold something, in order. */
static bool number_levels(const binning *b, const uint32_t *order, ea_levels *levels,
                          uint16_t *codes)
{
    uint16_t *level_of = ea_alloc_zeroed(b->bin_count, sizeof *level_of);
    levels->spans = ea_alloc_zeroed(b->bin_count, sizeof *levels->spans);
    if (!level_of || !levels->spans) {
        free(level_of);
        return false;
    }
    for (uint32_t i = 0; i < b->bin_count; i++)
        if (b->bins[i].low <= b->bins[i].high)
            levels->spans[levels->count++] = b->bins[i];
    qsort(levels->spans, levels->count, sizeof(ea_span), ea_compare_doubles);
    for (uint32_t i = 0; i < b->bin_count; i++) {
        ea_span *span =
            bsearch(&b->bins[i], levels->spans, levels->count, sizeof *span, ea_compare_doubles);
        level_of[i] = span ? (uint16_t)(span - levels->spans) : 0;
    }
    levels->fill = level_of[b->fill_bin];
    levels->has_missing = b->missing > 0;
    for (size_t i = 0; i < b->rows; i++) {
        uint16_t bin = b->bin_of[order[i]];
        codes[i] = bin == EA_MISSING_CODE ? bin : level_of[bin];
    }
    free(level_of);
    return true;
}

static bool code_numbers(const ea_column *column, size_t rows, const uint32_t *order,
                         uint32_t max_levels, ea_levels *levels, uint16_t *codes)
{
    binning b = {.cells = column->cells,
                 .rows = rows,
                 .bin_of = ea_alloc(rows, sizeof(uint16_t)),
                 .bins = ea_alloc(max_levels + 1, sizeof(ea_span))};
    bool fits = false;
    summarise(&b);
    bool ok = b.bin_of && b.bins && bin_exactly(&b, max_levels, &fits) &&
              (fits || bin_in_ranges(&b, max_levels)) && number_levels(&b, order, levels, codes);
    free(b.bin_of);
    free(b.bins);
    return ok;
}

static bool code_values(const ea_column *column, size_t rows, const uint32_t *order,
                        ea_levels *levels, uint16_t *codes)
{
    levels->count = (uint32_t)ea_max(column->values.count, 1);
    uint32_t *seen = calloc(levels->count, sizeof *seen);
    if (!seen)
        return false;
    for (size_t i = 0; i < rows; i++) {
        double cell = column->cells[order[i]];
        codes[i] = isnan(cell) ? EA_MISSING_CODE : (uint16_t)(uint32_t)cell;
        if (isnan(cell))
            levels->has_missing = true;
        else
            seen[(uint32_t)cell]++;
    }
    for (uint32_t value = 1; value < levels->count; value++)
        if (seen[value] > seen[levels->fill])
            levels->fill = value;
    free(seen);
    return true;
}

bool ea_levels_code(const ea_column *column, size_t rows, const uint32_t *order,
                    uint32_t max_levels, ea_levels *levels, uint16_t *codes)
{
    *levels = (ea_levels){0};
    return column->nominal ? code_values(column, rows, order, levels, codes)
                           : code_numbers(column, rows, order, max_levels, levels, codes);
}
