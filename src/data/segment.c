#include "data/segment.h"

#include <string.h>

#include "data/single.h"

enum { MOST_PLACES = 22, NO_PLACES = -1, PROBES = 8, FEW_PLACES = 4 };

static const double rounder = 0x1.8p52; /* adding it leaves no fraction, in what is below 2^51 */

static inline double scaled(double x, double power)
{
    return x * power + rounder - rounder;
}

/* Returns the fewest decimal places, from `least` on, that hold a cell exactly. */
static int places_of(double x, int least)
{
    if (isnan(x) || least == NO_PLACES)
        return least;
    for (int places = least; places <= MOST_PLACES; places++) {
        double power = ea_powers_of_ten[places];
        if (fabs(x) * power >= 0x1p51)
            break;
        if (scaled(x, power) / power == x)
            return places;
    }
    return NO_PLACES;
}

typedef struct {
    const double *cells;
    size_t rows;
    double min, max;
    bool has_missing;
} run;

static run measure(const double *cells, size_t rows)
{
    if (!memcmp(cells, cells + 1, (rows - 1) * sizeof *cells))
        return (run){cells, rows, *cells, *cells, isnan(*cells)};
    double min = INFINITY, max = -INFINITY, missing = 0; /* as doubles, they go in vectors */
#pragma omp simd reduction(min : min) reduction(max : max) reduction(+ : missing) simdlen(8)
    for (size_t i = 0; i < rows; i++) {
        min = cells[i] < min ? cells[i] : min;
        max = cells[i] > max ? cells[i] : max;
        missing += cells[i] != cells[i] ? 1 : 0;
    }
    return (run){cells, rows, min, max, missing > 0};
}

/* Says whether every cell is exact. The code of a missing one is left to the caller. */
static inline bool find_codes(const run *r, double power, double offset, uint32_t *codes)
{
    const double *cells = r->cells;
    uint64_t differences = 0;
    for (size_t i = 0; i < r->rows; i++) {
        double whole = scaled(cells[i], power), code = whole - offset + rounder;
        double back = whole / power;
        uint64_t bits[3];
        memcpy(&bits[0], &code, sizeof code);
        memcpy(&bits[1], &back, sizeof back);
        memcpy(&bits[2], &cells[i], sizeof back);
        codes[i] = (uint32_t)bits[0];
        differences |= bits[1] ^ bits[2];
    }
    return !differences;
}

/* Returns more places than these if some cell needs them. */
static int try_places(const run *r, int places, double offset, uint32_t *codes)
{
    double power = ea_powers_of_ten[places];
    if (places ? find_codes(r, power, offset, codes) : find_codes(r, 1, offset, codes))
        return places;
    for (size_t i = 0; i < r->rows; i++)
        if (scaled(r->cells[i], power) / power != r->cells[i] && !isnan(r->cells[i]))
            return places_of(r->cells[i], places + 1);
    return places;
}

/* Says whether codes with at least so many places can hold the cells, and if so describes the
 * segment. */
static bool choose_codes(const run *r, int places, ea_segment *segment, uint32_t *codes)
{
    int tried = NO_PLACES;
    places = places_of(r->min, places_of(r->max, places));
    while (places != NO_PLACES && places != tried) {
        double power = ea_powers_of_ten[places], low = scaled(r->min, power);
        double top = scaled(r->max, power) - low;
        if (fmax(-r->min, r->max) * power >= 0x1p51 || top >= UINT32_MAX)
            return false;
        segment->offset = low;
        segment->top = (uint32_t)top;
        segment->places = (uint8_t)(tried = places);
        if (r->min < r->max || r->has_missing)
            places = try_places(r, places, low, codes);
    }
    segment->has_missing = r->has_missing;
    segment->form = !segment->top && !r->has_missing ? EA_CODES_0
                    : segment->top < UINT8_MAX       ? EA_CODES_8
                    : segment->top < UINT16_MAX      ? EA_CODES_16
                                                     : EA_CODES_32;
    return places != NO_PLACES;
}

static bool in_range(double x)
{
    return !(fabs(x) > FLT_MAX);
}

static ea_form choose_floats(const run *r)
{
    size_t exact = 0, shortest = 0;
    const double *x = r->cells;
    while (exact < r->rows && in_range(x[exact]) &&
           ((float)x[exact] == x[exact] || isnan(x[exact])))
        exact++;
    if (exact == r->rows)
        return EA_FLOATS;
    while (shortest < r->rows && in_range(x[shortest]) &&
           (isnan(x[shortest]) || ea_widen((float)x[shortest]) == x[shortest]))
        shortest++;
    return shortest == r->rows ? EA_SHORT_FLOATS : EA_DOUBLES;
}

#define WRITE(type, from)                                                                          \
    for (size_t i = 0; i < rows; i++)                                                              \
        ((type *)items)[i] = (type)(from)[i];                                                      \
    return

static void write_items(const run *r, ea_form form, uint32_t *restrict codes, void *restrict items)
{
    size_t rows = r->rows;
    for (size_t i = 0; r->has_missing && form < EA_FLOATS && i < rows; i++)
        codes[i] = isnan(r->cells[i]) ? UINT32_MAX : codes[i];
    switch (form) {
    case EA_CODES_8:
        WRITE(uint8_t, codes);
    case EA_CODES_16:
        WRITE(uint16_t, codes);
    case EA_CODES_32:
        WRITE(uint32_t, codes);
    case EA_DOUBLES:
        WRITE(double, r->cells);
    default:
        WRITE(float, r->cells);
    }
}

bool ea_segment_pack(const double *cells, size_t rows, ea_pool *pool, ea_segment *segment)
{
    uint32_t codes[EA_SEGMENT_ROWS];
    int places = 0;
    for (size_t i = 0; i < PROBES; i++) /* which nearly always tell the places, or that none do */
        places = places_of(cells[i * rows / PROBES], places);
    run r = places == NO_PLACES ? (run){.cells = cells, .rows = rows} : measure(cells, rows);
    *segment = (ea_segment){.rows = (uint32_t)rows, .offset = NAN, .has_missing = true};
    if (!(r.min <= r.max))
        return true;
    if (!choose_codes(&r, places, segment, codes))
        segment->form = choose_floats(&r);
    if (segment->form == EA_CODES_0)
        return true;
    segment->items = ea_pool_take(pool, ea_segment_bytes(segment));
    if (segment->items)
        write_items(&r, segment->form, codes, segment->items);
    return segment->items;
}

/* Finding a shortest decimal takes long, so it is put off unless codes are likely to do. */
bool ea_segment_pack_floats(const float *floats, size_t rows, ea_pool *pool, ea_segment *segment)
{
    int places = 0;
    for (size_t i = 0; i < PROBES; i++)
        places = places_of(ea_widen(floats[i * rows / PROBES]), places);
    if (places != NO_PLACES && places <= FEW_PLACES) {
        double cells[EA_SEGMENT_ROWS];
        for (size_t i = 0; i < rows; i++)
            cells[i] = ea_widen(floats[i]);
        return ea_segment_pack(cells, rows, pool, segment);
    }
    *segment = (ea_segment){.items = ea_pool_take(pool, rows * sizeof *floats),
                            .rows = (uint32_t)rows,
                            .form = EA_SHORT_FLOATS};
    return segment->items && memcpy(segment->items, floats, rows * sizeof *floats);
}

#define ITEM(type) ((const type *)s->items)[origin + (ptrdiff_t)(rows ? rows[i] : i)]

#define READ(value)                                                                                \
    for (size_t i = 0; i < count; i++)                                                             \
    to[i] = (value)

#define DECODE(type)                                                                               \
    if (s->places)                                                                                 \
        READ((offset + ITEM(type)) / power);                                                       \
    else                                                                                           \
        READ(offset + ITEM(type));                                                                 \
    if (s->has_missing)                                                                            \
        READ(ITEM(type) == (type)UINT32_MAX ? NAN : to[i]);                                        \
    return

/* It is inlined, so that consecutive cells, for which there are no `rows`, go in vectors. */
__attribute__((always_inline)) static inline void unpack(const ea_segment *s, ptrdiff_t origin,
                                                         const uint16_t *rows, size_t count,
                                                         double *restrict to)
{
    double offset = s->offset, power = ea_powers_of_ten[s->places];
    switch ((ea_form)s->form) {
    case EA_CODES_0:
        READ(offset / power);
        return;
    case EA_CODES_8:
        DECODE(uint8_t);
    case EA_CODES_16:
        DECODE(uint16_t);
    case EA_CODES_32:
        DECODE(uint32_t);
    case EA_FLOATS:
        READ(ITEM(float));
        return;
    case EA_SHORT_FLOATS:
        READ(ea_widen(ITEM(float)));
        return;
    case EA_DOUBLES:
        READ(ITEM(double));
    }
}

void ea_segment_read(const ea_segment *segment, size_t first, size_t rows, double *to)
{
    unpack(segment, (ptrdiff_t)first, NULL, rows, to);
}

__attribute__((nonnull)) void ea_segment_pick(const ea_segment *segment, ptrdiff_t origin,
                                              const uint16_t *rows, size_t count, double *to)
{
    unpack(segment, origin, rows, count, to);
}
