#include "data/lattice.h"

#include "base/memory.h"

enum { MOST_POINTS = 1 << 20, ROWS_A_POINT = 2 };

bool ea_lattice_find(const ea_cells *cells, ea_lattice *lattice)
{
    int places = 0;
    for (size_t s = 0; s < cells->count; s++) {
        if (cells->segments[s].form > EA_CODES_32)
            return false;
        places = cells->segments[s].places > places ? cells->segments[s].places : places;
    }
    double low = INFINITY, high = -INFINITY;
    for (size_t s = 0; s < cells->count; s++) {
        const ea_segment *segment = &cells->segments[s];
        double step = ea_powers_of_ten[places - segment->places];
        low = fmin(low, segment->offset * step);
        high = fmax(high, (segment->offset + segment->top) * step);
    }
    /* Whole numbers below 2^53 are exact, so a quotient is the same at any scale. */
    if (low > high || fmax(-low, high) >= 0x1p53 ||
        high - low >= (double)ea_min(MOST_POINTS, cells->rows / ROWS_A_POINT))
        return false;
    *lattice = (ea_lattice){low, places, (uint32_t)(high - low) + 1};
    return true;
}

#define PLACE(type)                                                                                \
    for (size_t i = 0; i < rows; i++) {                                                            \
        type code = ((const type *)segment->items)[first + i];                                     \
        points[i] = code == (type)UINT32_MAX ? missing : base + code * step;                       \
    }                                                                                              \
    return

static void read_segment(const ea_lattice *lattice, const ea_segment *segment, size_t first,
                         size_t rows, uint32_t *restrict points)
{
    double scale = ea_powers_of_ten[lattice->places - segment->places];
    uint32_t missing = lattice->points, step = segment->top ? (uint32_t)scale : 0;
    uint32_t base =
        isnan(segment->offset) ? missing : (uint32_t)(segment->offset * scale - lattice->offset);
    switch (segment->form) {
    case EA_CODES_8:
        PLACE(uint8_t);
    case EA_CODES_16:
        PLACE(uint16_t);
    case EA_CODES_32:
        PLACE(uint32_t);
    default:
        for (size_t i = 0; i < rows; i++)
            points[i] = base;
    }
}

void ea_lattice_read(const ea_lattice *lattice, const ea_cells *cells, size_t first, size_t rows,
                     uint32_t *points)
{
    for (const ea_segment *segment = ea_cells_segment(cells, first); rows; segment++) {
        size_t skipped = first - segment->first, some = ea_min(rows, segment->rows - skipped);
        read_segment(lattice, segment, skipped, some, points);
        first += some, points += some, rows -= some;
    }
}
