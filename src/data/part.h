/* A part selects rows of a table, with a byte for each that is 0 to leave it out. NULL is all. */
#ifndef EA_DATA_PART_H
#define EA_DATA_PART_H

#include <stdint.h>

#include "data/table.h"

enum { EA_MAX_FOLDS = 1000 };

/* Deals a part's rows at random into `count` folds, whose shares of each class differ by one row at
 * most. `folds` gets each row's fold from 1, and 0 for the rows outside the part. */
ea_status ea_deal_folds(const ea_table *table, const char *part, uint32_t count, uint64_t seed,
                        uint16_t *folds, ea_error *err);

/* Copies a part's rows, in order. The copy knows all the table's classes and nominal values, even
 * those that none of its rows has. */
ea_status ea_table_select(const ea_table *table, const char *part, ea_table **out, ea_error *err);

#endif
