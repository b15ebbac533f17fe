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

/* A nominal column's levels are its values. A numeric one has a level for each value if it has at
 * most `max_levels`, and otherwise up to `max_levels` ranges. The class plays no part. This and the
 * next return false when out of memory. */
bool ea_levels_find(const ea_column *column, uint32_t max_levels, ea_levels *levels);

/* Gives each row its code. */
bool ea_levels_code(const ea_levels *levels, const ea_cells *cells, int threads, uint16_t *codes);

/* Returns the level of one of the column's cells, or EA_MISSING_CODE. */
static inline uint16_t ea_code_of(const ea_levels *levels, double cell)
{
    if (isnan(cell))
        return EA_MISSING_CODE;
    if (!levels->spans)
        return (uint16_t)(uint32_t)cell;
    uint32_t level = 0;
    for (uint32_t left = levels->count; left > 1; left -= left / 2)
        level += levels->spans[level + left / 2].low <= cell ? left / 2 : 0;
    return (uint16_t)level;
}

#endif
