/* Rank coding turns each cell of a column into a small whole number, which is called its level. */
#ifndef EA_RULES_LEVELS_H
#define EA_RULES_LEVELS_H

#include <stdint.h>

#include "data/table.h"
#include "rule.h"

enum { EA_MIN_LEVELS = 8, EA_MAX_LEVELS = 65000 };

typedef struct {
    uint32_t count; /* at least 1 */
    uint32_t fill;  /* where missing cells are filed: at the mode, or the value nearest the mean */
    bool has_missing;
    ea_span *spans; /* for free(); of a numeric column: each level's least and greatest value */
} ea_levels;

/* Sets codes[i] to the level of row order[i], or EA_MISSING_CODE. A nominal column's levels are its
 * values. A numeric one has a level for each value if it has at most `max_levels`, and otherwise up
 * to `max_levels` ranges. The class plays no part. Returns false when out of memory. */
bool ea_levels_code(const ea_column *column, size_t rows, const uint32_t *order,
                    uint32_t max_levels, ea_levels *levels, uint16_t *codes);

#endif
