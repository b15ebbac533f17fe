/* A segment is a few thousand consecutive cells of a column, in the narrowest form from which each
 * reads back as the very same double. A cell is NaN if it is missing, and is never -0. */
#ifndef EA_DATA_SEGMENT_H
#define EA_DATA_SEGMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/pool.h"
#include "data/number.h"

enum { EA_SEGMENT_ROWS = 4096 }; /* at most */

typedef enum {
    /* In the first four, a cell is (offset + code) / 10^places, or missing if its code is all ones.
     * The first has no codes, as its cells are all the same. Its offset is NaN if they are missing.
     */
    EA_CODES_0,
    EA_CODES_8,
    EA_CODES_16,
    EA_CODES_32,
    EA_FLOATS,
    EA_SHORT_FLOATS, /* each stands for its shortest decimal, as in single.h */
    EA_DOUBLES
} ea_form;

typedef struct {
    void *items;
    double offset;
    uint32_t first, rows; /* `first` is its place in the column */
    uint32_t top;         /* no code is greater, but that of a missing cell */
    uint8_t form, places;
    bool has_missing; /* among its codes */
} ea_segment;

/* These make a segment of 1 to EA_SEGMENT_ROWS cells, with its items in the pool. They return false
 * when out of memory. */
bool ea_segment_pack(const double *cells, size_t rows, ea_pool *pool, ea_segment *segment);
/* Each cell is the shortest decimal that rounds to its float. */
bool ea_segment_pack_floats(const float *floats, size_t rows, ea_pool *pool, ea_segment *segment);

/* Here `first` counts from the start of the segment. */
void ea_segment_read(const ea_segment *segment, size_t first, size_t rows, double *to);
/* Reads the cells at `origin` plus each of `rows`. */
void ea_segment_pick(const ea_segment *segment, ptrdiff_t origin, const uint16_t *rows,
                     size_t count, double *to);

static inline size_t ea_segment_bytes(const ea_segment *segment)
{
    static const uint8_t item_bytes[] = {0, 1, 2, 4, 4, 4, 8};
    return (size_t)segment->rows * item_bytes[segment->form];
}

#endif
