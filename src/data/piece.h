/* A piece is a run of one column's cells in somebody else's memory, as NumPy or Arrow keeps it. */
#ifndef EA_DATA_PIECE_H
#define EA_DATA_PIECE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "data/cursor.h"

/* These, and the fields of a piece, are described with gpuea_column. */
typedef enum {
    EA_CELL_FLOAT64,
    EA_CELL_FLOAT32,
    EA_CELL_INT8,
    EA_CELL_INT16,
    EA_CELL_INT32,
    EA_CELL_INT64,
    EA_CELL_UINT8,
    EA_CELL_UINT16,
    EA_CELL_UINT32,
    EA_CELL_UINT64,
    EA_CELL_BOOL,
    EA_CELL_BIT,
    EA_CELL_STRING,
    EA_CELL_UTF8,
    EA_CELL_LARGE_UTF8,
    EA_CELL_UTF8_VIEW,
    EA_CELL_TYPES
} ea_cell_type;

typedef struct ea_frame_piece {
    const char *name; /* NULL if it continues the piece before it */
    ea_cell_type type;
    bool nominal;
    size_t rows, offset;
    const char *cells;
    ptrdiff_t stride;
    const uint8_t *valid;
    const char *const *buffers;
    int64_t ticks_per_day;
    const struct ea_frame_piece *categories;
} ea_frame_piece;

enum { EA_PIECE_TEXT_BYTES = 48 }; /* room for any number or date */

/* Says what makes the piece unfit to be read, or returns NULL. */
const char *ea_piece_fault(const ea_frame_piece *piece);

size_t ea_cell_bytes(ea_cell_type type); /* 0 for a bit */

static inline bool ea_cell_is_float(ea_cell_type type)
{
    return type <= EA_CELL_FLOAT32;
}

static inline bool ea_cell_is_number(ea_cell_type type)
{
    return type <= EA_CELL_UINT64;
}

static inline bool ea_cell_is_text(ea_cell_type type)
{
    return type >= EA_CELL_STRING;
}

static inline bool ea_piece_is_valid(const ea_frame_piece *piece, size_t row)
{
    size_t bit = piece->offset + row;
    return piece->cells && (!piece->valid || piece->valid[bit / 8] >> bit % 8 & 1);
}

/* Reads `count` rows of any type but text as numbers, with NaN where missing. A date becomes its
 * seconds. A float32 becomes the number that its shortest decimal text stands for, as in a file. */
void ea_piece_numbers(const ea_frame_piece *piece, size_t first, size_t count, double *to);

/* Reads float32 rows as they are, but for NaN where missing. */
void ea_piece_floats(const ea_frame_piece *piece, size_t first, size_t count, float *to);

/* Returns a valid row of any type but text as an integer, or the bits of a float. */
int64_t ea_piece_key(const ea_frame_piece *piece, size_t row);

/* Returns a valid row as a file would hold it, without the blanks around it. A number or a date is
 * written in `room`. It is empty if it is missing. */
ea_field ea_piece_text(const ea_frame_piece *piece, size_t row, char room[EA_PIECE_TEXT_BYTES]);

#endif
