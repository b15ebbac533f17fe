/* Numbers a table's rows class by class, and in random order within each class. */
#ifndef EA_RULES_SHUFFLE_H
#define EA_RULES_SHUFFLE_H

#include "data/table.h"

/* Gives `order` the row that has each number, and `class_totals`, which has zeros, the rows of each
 * class. The threads do not change the order. */
ea_status ea_shuffle_rows(const ea_table *table, uint64_t seed, int threads, uint32_t *order,
                          uint32_t *class_totals, ea_error *err);

#endif
