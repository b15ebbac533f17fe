/* Deals the rows of a part into folds, or copies them. */
#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "base/memory.h"
#include "data/table.h"
#include "random.h"

enum { MIN_SHARED_CELLS = 1 << 18 }; /* fewer are copied sooner than threads wake */

static size_t count_rows(const ea_table *table, const char *part)
{
    size_t count = 0;
    for (size_t row = 0; row < table->rows; row++)
        count += ea_has_row(part, row);
    return count;
}

/* Lists the part's rows class by class, in random order within each. `starts` and `filled` have a
 * zero for each class, and one more. */
static void shuffle_by_class(const ea_table *table, const char *part, uint64_t seed,
                             uint32_t *starts, uint32_t *filled, uint32_t *order)
{
    const ea_column *target = ea_table_target(table);
    ea_cell_scan classes = {.cells = &target->cells};
    for (size_t row = 0; row < table->rows; row++)
        starts[(size_t)ea_scan_cell(&classes, row) + 1] += ea_has_row(part, row);
    for (size_t c = 0; c < target->values.count; c++)
        starts[c + 1] += starts[c];
    for (uint32_t row = 0; row < table->rows; row++) {
        if (!ea_has_row(part, row))
            continue;
        ea_rng rng = ea_rng_open(seed, 0, 0, row, EA_FOR_FOLDS);
        uint32_t c = (uint32_t)ea_scan_cell(&classes, row), *own = order + starts[c];
        uint32_t last = filled[c]++, at = ea_below(ea_rng_word(&rng), last + 1);
        own[last] = at < last ? own[at] : row;
        own[at] = row;
    }
}

ea_status ea_deal_folds(const ea_table *table, const char *part, uint32_t count, uint64_t seed,
                        uint16_t *folds, ea_error *err)
{
    size_t rows = count_rows(table, part), classes = ea_table_target(table)->values.count;
    if (rows < count)
        return ea_fail(err, EA_INVALID, "%u folds need as many rows, and there are %zu", count,
                       rows);
    uint32_t *order = ea_alloc_zeroed(rows + 2 * (classes + 1), sizeof *order);
    if (!order)
        return ea_no_memory(err, "folds");
    shuffle_by_class(table, part, seed, order + rows, order + rows + classes + 1, order);
    memset(folds, 0, table->rows * sizeof *folds);
    for (size_t i = 0; i < rows; i++)
        folds[order[i]] = (uint16_t)(i % count + 1);
    free(order);
    return EA_OK;
}

static void copy_numbers(const double *from, size_t rows, const char *part, double *to)
{
    for (size_t row = 0; row < rows; row++)
        if (ea_has_row(part, row))
            *to++ = from[row];
}

static ea_status copy_columns(const ea_table *table, const char *part, int threads, ea_table *copy,
                              ea_error *err)
{
    for (size_t c = 0; c < table->names.count; c++)
        EA_TRY(ea_table_add_like(copy, table, c, err));
    bool ok = true;
#pragma omp parallel for copyin(ea_current) num_threads(threads) schedule(dynamic) reduction(&& : ok) \
    if (table->rows * table->attributes >= MIN_SHARED_CELLS)
    for (size_t c = 0; c <= table->attributes; c++)
        ok = ok && ea_cells_append_part(&copy->columns[c].cells, &table->columns[c].cells, 0,
                                        table->rows, part);
    if (!ok)
        return ea_no_memory(err, "a table");
    if (table->weights)
        copy_numbers(table->weights, table->rows, part, copy->weights);
    if (table->response) {
        EA_TRY(ea_table_add_response(copy, err));
        copy_numbers(table->response, table->rows, part, copy->response);
    }
    return EA_OK;
}

ea_status ea_table_select(const ea_table *table, const char *part, int threads, ea_table **out,
                          ea_error *err)
{
    size_t rows = count_rows(table, part);
    ea_table *copy;
    if (!rows && !table->shared)
        return ea_fail(err, EA_INVALID, "the part has no rows");
    EA_TRY(ea_table_new(rows, table->attributes, &copy, err));
    EA_TRY_OR(copy_columns(table, part, threads, copy, err), ea_table_free(copy));
    *out = copy;
    return EA_OK;
}
