/* Most columns have decimals with few places in a short range. Those lie on a lattice of evenly
 * spaced points, so whatever depends only on a cell's value can be worked out once for each point.
 */
#ifndef EA_DATA_LATTICE_H
#define EA_DATA_LATTICE_H

#include "data/cells.h"

typedef struct {
    double offset;
    int places;
    uint32_t points; /* the point of this number stands for a missing cell */
} ea_lattice;

/* Says whether the cells lie on one that has far fewer points than they have rows. */
bool ea_lattice_find(const ea_cells *cells, ea_lattice *lattice);

static inline double ea_lattice_value(const ea_lattice *lattice, uint32_t point)
{
    return point < lattice->points ? (lattice->offset + point) / ea_powers_of_ten[lattice->places]
                                   : NAN;
}

/* Does what ea_cells_read does, but gives the point of each cell. */
void ea_lattice_read(const ea_lattice *lattice, const ea_cells *cells, size_t first, size_t rows,
                     uint32_t *points);

#endif
