#include "data/repeats.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

enum { MOST_ROWS = 1000000 };

typedef struct {
    double first_target;
    uint32_t rows;
} sighting;

static double twice_variance(const double *response, size_t rows)
{
    double mean = 0, squares = 0;
    for (size_t row = 0; row < rows; row++)
        mean += (response[row] - mean) / (double)(row + 1); /* exact if they are all equal */
    for (size_t row = 0; row < rows; row++)
        squares += (response[row] - mean) * (response[row] - mean);
    return 2 * squares / (double)rows;
}

/* The chance that two rows differ in class. `counts` has a zero for each class. */
static double impurity(const ea_cells *cells, size_t rows, uint32_t *counts)
{
    ea_cell_scan classes = {.cells = cells};
    double same = 0;
    for (size_t row = 0; row < rows; row++)
        same += 2.0 * counts[(size_t)ea_scan_cell(&classes, row)]++ + 1;
    return 1 - same / (double)rows / (double)rows;
}

static void pair_rows(const ea_table *table, const ea_cells *own, size_t rows, sighting *seen,
                      ea_dictionary *numbers, ea_repeats *out)
{
    ea_cell_scan cells = {.cells = own}, classes = {.cells = &ea_table_target(table)->cells};
    for (uint32_t row = 0; row < rows; row++) {
        double cell = ea_scan_cell(&cells, row);
        double target = table->response ? table->response[row] : ea_scan_cell(&classes, row);
        if (isnan(cell))
            continue;
        out->whole = out->whole && cell == floor(cell);
        size_t value =
            numbers ? ea_dictionary_add(numbers, (const char *)&cell, sizeof cell) : (size_t)cell;
        if (value == EA_ABSENT || !out->whole)
            return;
        if (!seen[value].rows++) {
            seen[value].first_target = target;
            out->values++;
        }
        double gap = target - seen[value].first_target;
        out->differences += table->response ? gap * gap : gap != 0;
        out->largest = ea_max(out->largest, seen[value].rows);
        out->rows++;
    }
}

ea_status ea_column_repeats(const ea_table *table, size_t column, ea_repeats *out, ea_error *err)
{
    const ea_column *own = &table->columns[column], *target = ea_table_target(table);
    size_t rows = ea_min(table->rows, MOST_ROWS);
    sighting *seen = ea_alloc_zeroed(own->nominal ? own->values.count : rows, sizeof *seen);
    uint32_t *counts = ea_alloc_zeroed(target->values.count, sizeof *counts);
    bool ok = seen && counts;
    *out = (ea_repeats){.whole = true};
    if (ok && rows) {
        ea_dictionary numbers = {0};
        pair_rows(table, &own->cells, rows, seen, own->nominal ? NULL : &numbers, out);
        ea_dictionary_clear(&numbers);
        out->expected = (double)(out->rows - out->values);
        if (table->response)
            out->differences /= twice_variance(table->response, rows);
        else
            out->expected *= impurity(&target->cells, rows, counts);
    }
    free(seen);
    free(counts);
    return ok ? EA_OK : ea_no_memory(err, "a column");
}
