/* How a column's values repeat, which can show that it names subjects with several rows each. */
#ifndef EA_DATA_REPEATS_H
#define EA_DATA_REPEATS_H

#include "data/table.h"

typedef struct {
    size_t rows, values; /* that were looked at, without the missing */
    size_t largest;      /* rows of the commonest value */
    bool whole;          /* every cell is a whole number */
    /* Each row is paired with the first row that has its value. `differences` sums how their
     * targets differ: 0 or 1 for classes, and for numbers the squared gap over twice the variance.
     * `expected` is what that would be if the pairs were random. */
    double differences, expected;
} ea_repeats;

/* Looks at up to a million of the table's own first rows. */
ea_status ea_column_repeats(const ea_table *table, size_t column, ea_repeats *out, ea_error *err);

#endif
