/* The cells of a column are a list of segments, which may differ in length and in form. So threads
 * write their own, and one odd cell widens only its neighbours. All zero is a column of no rows.
 *
 * A function here that returns bool gives false when out of memory. */
#ifndef EA_DATA_CELLS_H
#define EA_DATA_CELLS_H

#include "data/segment.h"

typedef struct {
    ea_segment *segments;
    size_t count, room, rows;
    ea_pool pool; /* of the segments' items */
} ea_cells;

void ea_cells_clear(ea_cells *cells);
size_t ea_cells_bytes(const ea_cells *cells);

/* Reading. */

const ea_segment *ea_cells_segment(const ea_cells *cells, size_t row);
void ea_cells_read(const ea_cells *cells, size_t first, size_t rows, double *to);
/* Reads the cells at `first` plus each of `rows`, which ascend. */
void ea_cells_pick(const ea_cells *cells, size_t first, const uint16_t *rows, size_t count,
                   double *to);
double ea_cells_at(const ea_cells *cells, size_t row);

enum { EA_WINDOW_ROWS = 256 };

/* A scan is for a loop that takes rows in order, one at a time. Begin with `cells` alone set. */
typedef struct {
    const ea_cells *cells;
    size_t first, rows;
    double window[EA_WINDOW_ROWS];
} ea_cell_scan;

void ea_scan_move(ea_cell_scan *scan, size_t row);

static inline double ea_scan_cell(ea_cell_scan *scan, size_t row)
{
    if (__builtin_expect(row - scan->first >= scan->rows, 0))
        ea_scan_move(scan, row);
    return scan->window[row - scan->first];
}

/* Writing. Each call begins a new segment, so pass many cells at a time. */

bool ea_cells_append(ea_cells *cells, const double *from, size_t rows);
bool ea_cells_append_zeros(ea_cells *cells, size_t rows);
/* Appends those of some rows that have a byte other than 0 in `part`, or all if that is NULL. */
bool ea_cells_append_part(ea_cells *cells, const ea_cells *from, size_t first, size_t rows,
                          const char *part);
/* Moves the segments of `from` to the end, and clears it. */
bool ea_cells_join(ea_cells *cells, ea_cells *from);

/* For threads that pack segments side by side: returns so many new ones at the end, or NULL. They
 * have no rows so far. Call ea_cells_number once all are packed. */
ea_segment *ea_cells_extend(ea_cells *cells, size_t count);
void ea_cells_number(ea_cells *cells, size_t new_segments);

/* Changing. */

/* Replaces each cell that is not missing, which must be a whole number, by numbers[cell]. */
bool ea_cells_translate(ea_cells *cells, const double *numbers);
/* Makes missing each cell for which `test` holds, and adds their number to *count. */
bool ea_cells_blank(ea_cells *cells, bool (*test)(double cell, const void *context),
                    const void *context, size_t *count);
/* Drops the rows whose byte in `part` is 0. */
bool ea_cells_keep(ea_cells *cells, const char *part);

#endif
