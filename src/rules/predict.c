/* Applies a rule list to a table with no index, by narrowing batches of rows clause by clause. */
#include <math.h>

#include "base/context.h"
#include "base/memory.h"
#include "rules/clause.h"

enum { BATCH_ROWS = 1024 };

/* Copies the rows that pass from `in` to `out`, which may be the same, and counts them. `cells` has
 * one for each of `in`. */
static size_t keep_passing(const ea_clause *clause, const double *cells, const uint16_t *in,
                           size_t count, uint16_t *out)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        double x = cells[i];
        out[kept] = in[i];
        if (isnan(x))
            kept += clause->missing;
        else if (clause->bits)
            kept += ea_bit(clause->bits, (uint32_t)x);
        else
            kept += (x >= clause->bounds.low) & (x <= clause->bounds.high);
    }
    return kept;
}

static void predict_batch(const ea_table *table, const ea_rule_list *list, size_t first,
                          uint32_t *decided)
{
    uint16_t open[BATCH_ROWS], passing[BATCH_ROWS] = {0};
    double cells[BATCH_ROWS];
    size_t open_count = ea_min(BATCH_ROWS, table->rows - first);
    for (size_t i = 0; i < open_count; i++) {
        open[i] = (uint16_t)i;
        decided[i] = (uint32_t)list->count;
    }
    for (size_t r = 0; r < list->count && open_count; r++) {
        const ea_plain_rule *rule = &list->rules[r];
        const uint16_t *rows = open;
        size_t count = open_count, kept = 0;
        for (size_t i = 0; i < rule->clause_count && count; i++, rows = passing) {
            const ea_clause *clause = &rule->clauses[i];
            ea_cells_pick(&table->columns[clause->attribute].cells, first, rows, count, cells);
            count = keep_passing(clause, cells, rows, count, passing);
        }
        if (!count)
            continue;
        for (size_t i = 0; i < count; i++)
            decided[rows[i]] = (uint32_t)r;
        for (size_t i = 0; i < open_count; i++) {
            open[kept] = open[i];
            kept += decided[open[i]] != r;
        }
        open_count = kept;
    }
}

void ea_predict(const ea_table *table, const ea_rule_list *list, int threads, uint32_t *decided)
{
#pragma omp parallel for copyin(ea_current) num_threads(threads) schedule(dynamic)
    for (size_t first = 0; first < table->rows; first += BATCH_ROWS)
        predict_batch(table, list, first, decided + first);
}
