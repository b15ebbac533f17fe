#include "data/cells.h"

#include <string.h>

#include "base/memory.h"

void ea_cells_clear(ea_cells *cells)
{
    ea_pool_clear(&cells->pool);
    free(cells->segments);
    *cells = (ea_cells){0};
}

size_t ea_cells_bytes(const ea_cells *cells)
{
    size_t bytes = cells->count * (sizeof(ea_segment) + EA_POOL_ALIGNMENT);
    for (size_t s = 0; s < cells->count; s++)
        bytes += ea_segment_bytes(&cells->segments[s]);
    return bytes;
}

const ea_segment *ea_cells_segment(const ea_cells *cells, size_t row)
{
    const ea_segment *segment = cells->segments;
    for (size_t left = cells->count; left > 1; left -= left / 2)
        segment += segment[left / 2].first <= row ? left / 2 : 0;
    return segment;
}

void ea_cells_read(const ea_cells *cells, size_t first, size_t rows, double *to)
{
    for (const ea_segment *segment = ea_cells_segment(cells, first); rows; segment++) {
        size_t skipped = first - segment->first, some = ea_min(rows, segment->rows - skipped);
        ea_segment_read(segment, skipped, some, to);
        first += some, to += some, rows -= some;
    }
}

void ea_cells_pick(const ea_cells *cells, size_t first, const uint16_t *rows, size_t count,
                   double *to)
{
    for (const ea_segment *segment = ea_cells_segment(cells, first); count; segment++) {
        size_t end = segment->first + segment->rows - first;
        size_t some = rows[count - 1] < end ? count : 0;
        while (some < count && rows[some] < end)
            some++;
        ea_segment_pick(segment, (ptrdiff_t)first - segment->first, rows, some, to);
        rows += some, to += some, count -= some;
    }
}

double ea_cells_at(const ea_cells *cells, size_t row)
{
    const ea_segment *segment = ea_cells_segment(cells, row);
    double cell;
    ea_segment_read(segment, row - segment->first, 1, &cell);
    return cell;
}

void ea_scan_move(ea_cell_scan *scan, size_t row)
{
    scan->first = row;
    scan->rows = ea_min(EA_WINDOW_ROWS, scan->cells->rows - row);
    ea_cells_read(scan->cells, row, scan->rows, scan->window);
}

ea_segment *ea_cells_extend(ea_cells *cells, size_t count)
{
    if (!cells->segments || cells->count + count > cells->room) {
        size_t room = ea_max(cells->count + count, cells->room + cells->room / 2 + 1);
        ea_segment *segments = reallocarray(cells->segments, room, sizeof *segments);
        if (!segments)
            return NULL;
        cells->segments = segments;
        cells->room = room;
    }
    cells->count += count;
    cells->pool.expected = count;
    return memset(cells->segments + cells->count - count, 0, count * sizeof(ea_segment));
}

void ea_cells_number(ea_cells *cells, size_t new_segments)
{
    for (size_t s = cells->count - new_segments; s < cells->count; s++) {
        cells->segments[s].first = (uint32_t)cells->rows;
        cells->rows += cells->segments[s].rows;
    }
}

bool ea_cells_append(ea_cells *cells, const double *from, size_t rows)
{
    for (size_t first = 0; first < rows; first += EA_SEGMENT_ROWS) {
        ea_segment *segment = ea_cells_extend(cells, 1);
        if (!segment || !ea_segment_pack(from + first, ea_min(EA_SEGMENT_ROWS, rows - first),
                                         &cells->pool, segment))
            return false;
        ea_cells_number(cells, 1);
    }
    return true;
}

bool ea_cells_append_zeros(ea_cells *cells, size_t rows)
{
    size_t count = ea_ceil_div(rows, EA_SEGMENT_ROWS);
    ea_segment *segments = ea_cells_extend(cells, count);
    if (!segments)
        return false;
    for (size_t s = 0; s < count; s++)
        segments[s].rows = (uint32_t)ea_min(EA_SEGMENT_ROWS, rows - s * EA_SEGMENT_ROWS);
    ea_cells_number(cells, count);
    return true;
}

bool ea_cells_append_part(ea_cells *cells, const ea_cells *from, size_t first, size_t rows,
                          const char *part)
{
    double kept[EA_SEGMENT_ROWS];
    size_t count = 0;
    for (size_t row = first, end = first + rows; row < end;) {
        size_t some = ea_min(EA_SEGMENT_ROWS - count, end - row);
        const double *fresh = kept + count;
        ea_cells_read(from, row, some, kept + count);
        for (size_t i = 0; part && i < some; i++) {
            kept[count] = fresh[i];
            count += part[row + i] != 0;
        }
        count += part ? 0 : some;
        row += some;
        if (count < EA_SEGMENT_ROWS / 2 && row < end)
            continue;
        if (!ea_cells_append(cells, kept, count))
            return false;
        count = 0;
    }
    return true;
}

bool ea_cells_join(ea_cells *cells, ea_cells *from)
{
    ea_segment *segments = ea_cells_extend(cells, from->count);
    if (!segments)
        return false;
    for (size_t s = 0; s < from->count; s++)
        segments[s] = from->segments[s];
    ea_cells_number(cells, from->count);
    ea_pool_join(&cells->pool, &from->pool);
    ea_cells_clear(from);
    return true;
}

/* The new items take the place of the old ones if they fit there. */
static bool repack(ea_cells *cells, ea_segment *segment, const double *from)
{
    ea_pool old = {.next = segment->items,
                   .left = ea_round_up(ea_segment_bytes(segment), EA_POOL_ALIGNMENT)};
    ea_segment fresh;
    if (!ea_segment_pack(from, segment->rows, &old, &fresh))
        return false;
    ea_pool_join(&cells->pool, &old);
    fresh.first = segment->first;
    *segment = fresh;
    return true;
}

/* Most nominal columns have codes of a byte both before and after, which can change in place. */
static bool translate_bytes(ea_segment *segment, const double *numbers)
{
    uint8_t codes[UINT8_MAX + 1] = {[UINT8_MAX] = UINT8_MAX}, *items = segment->items;
    size_t top = 0;
    if (segment->form != EA_CODES_8)
        return false;
    for (size_t code = 0; code <= segment->top; code++) {
        double number = numbers[(size_t)segment->offset + code];
        if (!(number >= 0 && number < UINT8_MAX) || number != (uint8_t)number)
            return false;
        codes[code] = (uint8_t)number;
        top = ea_max(top, codes[code]);
    }
    for (size_t i = 0, rows = segment->rows; i < rows; i++)
        items[i] = codes[items[i]];
    segment->offset = 0;
    segment->top = (uint32_t)top;
    return true;
}

bool ea_cells_translate(ea_cells *cells, const double *numbers)
{
    double own[EA_SEGMENT_ROWS];
    for (size_t s = 0; s < cells->count; s++) {
        ea_segment *segment = &cells->segments[s];
        if (translate_bytes(segment, numbers))
            continue;
        ea_segment_read(segment, 0, segment->rows, own);
        for (size_t i = 0; i < segment->rows; i++)
            own[i] = isnan(own[i]) ? NAN : numbers[(uint32_t)own[i]];
        if (!repack(cells, segment, own))
            return false;
    }
    return true;
}

bool ea_cells_blank(ea_cells *cells, bool (*test)(double cell, const void *context),
                    const void *context, size_t *count)
{
    double own[EA_SEGMENT_ROWS];
    for (size_t s = 0; s < cells->count; s++) {
        ea_segment *segment = &cells->segments[s];
        size_t before = *count;
        ea_segment_read(segment, 0, segment->rows, own);
        for (size_t i = 0; i < segment->rows; i++)
            if (test(own[i], context))
                own[i] = NAN, ++*count;
        if (*count > before && !repack(cells, segment, own))
            return false;
    }
    return true;
}

bool ea_cells_keep(ea_cells *cells, const char *part)
{
    ea_cells kept = {0};
    bool ok = ea_cells_append_part(&kept, cells, 0, cells->rows, part);
    ea_cells_clear(cells);
    *cells = kept;
    return ok;
}
