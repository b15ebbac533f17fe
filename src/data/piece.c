#include "data/piece.h"

#include <inttypes.h>
#include <time.h>

#include "data/single.h"

enum { DAY = 86400, LONGEST_INLINE_VIEW = 12 };

/* Cells need not be aligned, as in NumPy's structured arrays. */
#define LOAD(type, at) (*(type *)memcpy(&(type){0}, at, sizeof(type)))

size_t ea_cell_bytes(ea_cell_type type)
{
    static const size_t bytes[] = {8, 4, 1, 2, 4, 8, 1, 2, 4, 8, 1, 0, sizeof(char *), 4, 8, 16};
    return bytes[type];
}

const char *ea_piece_fault(const ea_frame_piece *piece)
{
    int64_t ticks = piece->ticks_per_day;
    if ((unsigned)piece->type >= EA_CELL_TYPES)
        return "its type is unknown";
    if (ticks &&
        (piece->categories || (piece->type != EA_CELL_INT32 && piece->type != EA_CELL_INT64)))
        return "dates must be signed integers of 32 or 64 bits";
    if (ticks < 0 || (ticks && ticks % DAY && DAY % ticks))
        return "ticks_per_day must divide 86400, or be a multiple of it";
    if (piece->type > EA_CELL_STRING && piece->cells && !piece->buffers)
        return "its text has no buffers";
    if (piece->categories && (ea_cell_is_float(piece->type) || ea_cell_is_text(piece->type)))
        return "the codes of categories must be integers";
    return piece->categories ? ea_piece_fault(piece->categories) : NULL;
}

static ptrdiff_t stride_of(const ea_frame_piece *piece)
{
    return piece->stride ? piece->stride : (ptrdiff_t)ea_cell_bytes(piece->type);
}

static const char *cell_at(const ea_frame_piece *piece, size_t row)
{
    return piece->cells + (ptrdiff_t)(piece->offset + row) * stride_of(piece);
}

int64_t ea_piece_key(const ea_frame_piece *piece, size_t row)
{
    const char *at = cell_at(piece, row);
    switch (piece->type) {
    case EA_CELL_BIT:
        return (uint8_t)piece->cells[(piece->offset + row) / 8] >> (piece->offset + row) % 8 & 1;
    case EA_CELL_BOOL:
        return *at != 0;
    case EA_CELL_INT8:
        return LOAD(int8_t, at);
    case EA_CELL_INT16:
        return LOAD(int16_t, at);
    case EA_CELL_INT32:
        return LOAD(int32_t, at);
    case EA_CELL_UINT8:
        return LOAD(uint8_t, at);
    case EA_CELL_UINT16:
        return LOAD(uint16_t, at);
    case EA_CELL_UINT32:
    case EA_CELL_FLOAT32:
        return LOAD(uint32_t, at);
    default:
        return LOAD(int64_t, at);
    }
}

/* The whole seconds and the fraction are added as for a date's text, so the digits are the same. */
static double seconds_of(int64_t ticks, int64_t per_day)
{
    if (ticks == INT64_MIN)
        return NAN;
    int64_t per_second = per_day / DAY, per_tick = DAY / per_day;
    if (per_tick)
        return (double)ticks * (double)per_tick;
    int64_t whole = ticks / per_second, rest = ticks % per_second;
    if (rest < 0)
        whole--, rest += per_second;
    return (double)whole + (double)rest / (double)per_second;
}

/* Adding 0 turns -0 into 0. */
#define CONVERT(type, widen)                                                                       \
    for (size_t i = 0; i < count; i++)                                                             \
        to[i] = widen(LOAD(type, at + (ptrdiff_t)i * stride)) + 0.0;                               \
    return

static void convert(const ea_frame_piece *piece, size_t first, size_t count, double *restrict to)
{
    const char *at = cell_at(piece, first);
    ptrdiff_t stride = stride_of(piece);
    switch (piece->type) {
    case EA_CELL_FLOAT64:
        CONVERT(double, );
    case EA_CELL_FLOAT32:
        CONVERT(float, ea_widen);
    case EA_CELL_INT64:
        CONVERT(int64_t, (double));
    case EA_CELL_UINT64:
        CONVERT(uint64_t, (double));
    default:
        for (size_t i = 0; i < count; i++)
            to[i] = (double)ea_piece_key(piece, first + i);
    }
}

void ea_piece_numbers(const ea_frame_piece *piece, size_t first, size_t count, double *to)
{
    if (piece->cells && !piece->ticks_per_day)
        convert(piece, first, count, to);
    for (size_t i = 0; piece->cells && piece->ticks_per_day && i < count; i++)
        to[i] = seconds_of(ea_piece_key(piece, first + i), piece->ticks_per_day);
    for (size_t i = 0; (piece->valid || !piece->cells) && i < count; i++)
        if (!ea_piece_is_valid(piece, first + i))
            to[i] = NAN;
}

static void blank_floats(const ea_frame_piece *piece, size_t first, size_t count, float *to)
{
    for (size_t i = 0; i < count; i++)
        if (!ea_piece_is_valid(piece, first + i))
            to[i] = NAN;
}

void ea_piece_floats(const ea_frame_piece *piece, size_t first, size_t count, float *restrict to)
{
    const char *at = piece->cells ? cell_at(piece, first) : NULL;
    ptrdiff_t stride = stride_of(piece);
    for (size_t i = 0; at && i < count; i++)
        to[i] = LOAD(float, at + (ptrdiff_t)i * stride) + 0.0F;
    if (piece->valid || !at)
        blank_floats(piece, first, count, to);
}

static ea_field stored_text(const ea_frame_piece *piece, size_t row)
{
    const char *at = cell_at(piece, row);
    if (piece->type == EA_CELL_STRING) {
        const char *text = LOAD(const char *, at);
        return (ea_field){text, text ? strlen(text) : 0, false};
    }
    if (piece->type == EA_CELL_UTF8_VIEW) {
        size_t length = LOAD(uint32_t, at);
        const char *text = length <= LONGEST_INLINE_VIEW
                               ? at + 4
                               : piece->buffers[LOAD(uint32_t, at + 8)] + LOAD(uint32_t, at + 12);
        return (ea_field){text, length, false};
    }
    const char *next = cell_at(piece, row + 1);
    size_t start = piece->type == EA_CELL_UTF8 ? LOAD(uint32_t, at) : LOAD(uint64_t, at);
    size_t end = piece->type == EA_CELL_UTF8 ? LOAD(uint32_t, next) : LOAD(uint64_t, next);
    return end > start ? (ea_field){piece->buffers[0] + start, end - start, false} : (ea_field){0};
}

static ea_field trimmed(ea_field field)
{
    while (field.length && (*field.text == ' ' || *field.text == '\t'))
        field.text++, field.length--;
    while (field.length &&
           (field.text[field.length - 1] == ' ' || field.text[field.length - 1] == '\t'))
        field.length--;
    return field;
}

static int write_float(double x, char *room)
{
    if (x == floor(x) && fabs(x) <= 0x1p53)
        return snprintf(room, EA_PIECE_TEXT_BYTES, "%.0f", x);
    for (int digits = DBL_DIG;; digits++) {
        int length = snprintf(room, EA_PIECE_TEXT_BYTES, "%.*g", digits, x);
        if (digits == DBL_DECIMAL_DIG || strtod(room, NULL) == x)
            return length;
    }
}

static int write_date(double seconds, char *room)
{
    struct tm t;
    double whole = floor(seconds);
    if (fabs(whole) > 0x1p53 || !gmtime_r(&(time_t){(time_t)whole}, &t))
        return write_float(seconds, room);
    const char *form = fmod(seconds, DAY) == 0 ? "%04Y-%m-%d" : "%04Y-%m-%d %H:%M:%S";
    int length = (int)strftime(room, EA_PIECE_TEXT_BYTES, form, &t);
    if (seconds > whole)
        length += snprintf(room + length, EA_PIECE_TEXT_BYTES - (size_t)length, ".%06d",
                           (int)fmin(round(1e6 * (seconds - whole)), 999999));
    return length;
}

static int write_cell(const ea_frame_piece *piece, size_t row, char *room)
{
    double number;
    ea_piece_numbers(piece, row, 1, &number);
    if (isnan(number))
        return 0;
    if (piece->ticks_per_day)
        return write_date(number, room);
    if (ea_cell_is_float(piece->type))
        return write_float(number, room);
    if (!ea_cell_is_number(piece->type))
        return snprintf(room, EA_PIECE_TEXT_BYTES, number ? "true" : "false");
    return snprintf(room, EA_PIECE_TEXT_BYTES,
                    piece->type == EA_CELL_UINT64 ? "%" PRIu64 : "%" PRId64,
                    ea_piece_key(piece, row));
}

ea_field ea_piece_text(const ea_frame_piece *piece, size_t row, char room[EA_PIECE_TEXT_BYTES])
{
    if (ea_cell_is_text(piece->type))
        return trimmed(stored_text(piece, row));
    return (ea_field){room, (size_t)write_cell(piece, row, room), false};
}
