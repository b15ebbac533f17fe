#include "rules/weights.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    MEAN_UNITS = 64,         /* of a row. Each bit more costs another pass when counting */
    MOST_EXACT = 4095,       /* whole weights up to this stay as they are */
    ROW_UNITS_ROOM = 1 << 26 /* for all rows' own units, which leaves the classes five bits */
};

/* Returns the factor that turns the table's weights, as shares of the greatest, into units. */
static double row_scale(const ea_row_index *index, double greatest)
{
    const ea_table *table = index->table;
    double shares = 0, room = (double)ROW_UNITS_ROOM / index->options.copies;
    bool whole = greatest <= MOST_EXACT;
    for (size_t row = 0; row < table->rows; row++) {
        shares += table->weights[row] / greatest;
        whole &= table->weights[row] == floor(table->weights[row]);
    }
    if (whole && shares * greatest <= room)
        return greatest;
    double mean = fmax(2, fmin(MEAN_UNITS, room / (double)table->rows));
    return fmin(mean * (double)table->rows / shares, UINT16_MAX);
}

static ea_status weigh_rows(ea_weights *weights, const ea_row_index *index, ea_error *err)
{
    const ea_table *table = index->table;
    double greatest = 0;
    for (size_t row = 0; row < table->rows; row++)
        greatest = fmax(greatest, table->weights[row]);
    double scale = greatest > 0 ? row_scale(index, greatest) : 0;
    weights->row_units = ea_alloc(table->rows, sizeof *weights->row_units);
    if (!weights->row_units)
        return ea_no_memory(err, "the weights");
    for (size_t row = 0; row < table->rows; row++) {
        double weight = table->weights[row];
        uint16_t units = weight > 0 ? (uint16_t)fmax(1, round(weight / greatest * scale)) : 0;
        weights->row_units[row] = units;
        while (units >> weights->plane_count)
            weights->plane_count++;
    }
    weights->plane_words = (size_t)index->host.block_count * EA_BLOCK_WORDS;
    weights->planes = ea_alloc(weights->plane_count * weights->plane_words, sizeof(uint32_t));
    return weights->planes ? EA_OK : ea_no_memory(err, "the weights");
}

/* Gives the classes as many units as there is room for. `own` has their rows' own units. */
static void weigh_classes(ea_weights *weights, const double *class_weights, const double *own,
                          size_t classes)
{
    double greatest = 0, room = INT32_MAX, shares = 0;
    for (size_t c = 0; c < classes; c++)
        weights->class_units[c] = !class_weights;
    if (!class_weights)
        return;
    for (size_t c = 0; c < classes; c++)
        greatest = fmax(greatest, own[c] > 0 ? class_weights[c] : 0);
    for (size_t c = 0; c < classes && greatest > 0; c++) {
        shares += fmin(1, class_weights[c] / greatest) * own[c];
        room -= own[c]; /* for rounding up */
    }
    for (size_t c = 0; c < classes; c++) {
        double share = greatest > 0 ? fmin(1, class_weights[c] / greatest) : 0;
        weights->class_units[c] = share > 0 ? (uint32_t)fmax(1, floor(share * room / shares)) : 0;
    }
}

static double effective_rows(const ea_weights *weights, const ea_table *table)
{
    ea_cell_scan classes = {.cells = &ea_table_target(table)->cells};
    double sum = 0, squares = 0;
    for (size_t row = 0; row < table->rows; row++) {
        double units = (double)weights->class_units[(size_t)ea_scan_cell(&classes, row)] *
                       (weights->row_units ? weights->row_units[row] : 1);
        sum += units;
        squares += units * units;
    }
    return sum * sum / squares;
}

ea_status ea_weights_init(ea_weights *weights, const ea_row_index *index,
                          const double *class_weights, ea_error *err)
{
    const ea_table *table = index->table;
    const ea_column *target = ea_table_target(table);
    size_t classes = target->values.count;
    double *totals = calloc(classes, sizeof *totals), units = 0;
    *weights = (ea_weights){.plain = !class_weights && !table->weights,
                            .class_units = ea_alloc(classes, sizeof(uint32_t)),
                            .class_totals = totals,
                            .plane_count = 1};
    if (!totals || !weights->class_units)
        return ea_no_memory(err, "the weights");
    if (table->weights)
        EA_TRY(weigh_rows(weights, index, err));
    ea_cell_scan labels = {.cells = &target->cells};
    for (size_t row = 0; weights->row_units && row < table->rows; row++)
        totals[(size_t)ea_scan_cell(&labels, row)] +=
            index->options.copies * weights->row_units[row];
    for (size_t c = 0; !weights->row_units && c < classes; c++)
        totals[c] = (double)index->options.copies * index->class_totals[c];
    weigh_classes(weights, class_weights, totals, classes);
    for (size_t c = 0; c < classes; c++)
        units += totals[c] *= weights->class_units[c];
    if (units == 0 || units > INT32_MAX)
        return ea_fail(err, EA_INVALID, "%s",
                       units > 0 ? "there are too many rows to give them weights"
                                 : "with these weights, no row weighs anything");
    weights->rows_a_unit = (double)table->rows / units;
    weights->effective_rows = weights->plain ? (double)table->rows : effective_rows(weights, table);
    for (size_t c = 0; c < classes; c++)
        totals[c] *= weights->rows_a_unit;
    ea_weights_place(weights, index);
    return EA_OK;
}

void ea_weights_clear(ea_weights *weights)
{
    free(weights->class_units);
    free(weights->class_totals);
    free(weights->row_units);
    free(weights->planes);
}

void ea_weights_place(ea_weights *weights, const ea_row_index *index)
{
    if (!weights->planes)
        return;
    memset(weights->planes, 0, weights->plane_count * weights->plane_words * sizeof(uint32_t));
    for (size_t position = 0; position < index->host.position_count; position++) {
        uint32_t units = weights->row_units[ea_index_row(index, position)];
        for (size_t plane = 0; plane < weights->plane_count; plane++)
            weights->planes[plane * weights->plane_words + position / 32] |= (units >> plane & 1)
                                                                             << position % 32;
    }
}

uint32_t ea_weigh(const ea_weights *weights, uint32_t class_id, const uint32_t *bits,
                  uint32_t first, uint32_t end)
{
    uint32_t units = 0;
    for (uint32_t word = first / 32; word < ea_word_count(end); word++) {
        uint32_t rows = bits[word] & ea_range_mask(first, end, word);
        for (size_t plane = 0; rows && plane < weights->plane_count; plane++)
            units += (uint32_t)ea_popcount(rows & ea_weight_plane(weights, plane, word)) << plane;
    }
    return units * weights->class_units[class_id];
}
