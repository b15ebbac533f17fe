/* Rows are weighed in whole units, so that sums are the same in any order. A row weighs its own
 * units times those of its class. All rows together weigh less than 2^31. */
#ifndef EA_RULES_WEIGHTS_H
#define EA_RULES_WEIGHTS_H

#include "rules/index.h"

typedef struct {
    bool plain;            /* every row is one unit */
    double rows_a_unit;    /* the mean row of the table, with all its copies, counts as 1 */
    double effective_rows; /* as many equal rows would give a mean that is as precise (Kish) */
    uint32_t *class_units; /* [class] */
    double *class_totals;  /* [class]: in rows */
    uint16_t *row_units;   /* [row of the table], or NULL if all are 1 */
    uint32_t *planes;      /* [plane][position]: each bit of those */
    size_t plane_count, plane_words;
} ea_weights;

/* `class_weights` may be NULL. Clear it on failure too. */
ea_status ea_weights_init(ea_weights *weights, const ea_row_index *index,
                          const double *class_weights, ea_error *err);
void ea_weights_clear(ea_weights *weights);

/* Call when the index's positions have changed. */
void ea_weights_place(ea_weights *weights, const ea_row_index *index);

/* Returns the rows, in a word of positions, that have this bit set in their own units. */
static inline uint32_t ea_weight_plane(const ea_weights *weights, size_t plane, size_t word)
{
    return weights->planes ? weights->planes[plane * weights->plane_words + word] : ~0u;
}

/* Sums the units of one class's rows that are set in `bits`, from position `first` up to `end`. */
uint32_t ea_weigh(const ea_weights *weights, uint32_t class_id, const uint32_t *bits,
                  uint32_t first, uint32_t end);

#endif
