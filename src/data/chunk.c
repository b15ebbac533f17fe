#include "data/chunk.h"

#include <string.h>

#include "base/context.h"
#include "base/memory.h"
#include "data/codes.h"
#include "data/date.h"
#include "data/plain.h"

#define SPARSE_STOPS ",}%\n"

enum {
    ASCII_CODES = 128,
    LINE_CELLS = 8,
    STAGE_CELLS = 1 << 16, /* which stay in the second cache */
    LEAST_STAGE_ROWS = 64, /* as each segment takes some memory of its own */
    SAMPLE_SHARE = 64      /* one in so many of a chunk's rows tell what the table will take */
};

typedef struct {
    ea_chunk *chunk;
    const ea_body *body;
    const ea_header *header;
    /* [column][stride]: the latest labelled rows. Two more columns stand in for a class and a
     * weight that the file lacks. */
    double *stage;
    size_t stride, stage_rows, staged;
    size_t packed_bytes;
    const char *released;   /* the text before this */
    size_t target, weights; /* columns of the stage */
    ea_cursor cursor;
    ea_error *err;
} parser;

static inline double *cell_of(const parser *p, size_t c)
{
    return p->stage + c * p->stride + p->staged;
}

/* Says whether this ASCII character can only be a cell's own. */
static inline bool is_bare(const parser *p, char c)
{
    return (signed char)c > '\'' && c != p->cursor.delimiter;
}

static bool has_digit(ea_field word)
{
    for (size_t i = 0; i < word.length; i++)
        if (ea_is_digit(word.text[i]))
            return true;
    return false;
}

static ea_status refuse_word(const ea_cursor *cursor, const ea_header *header, size_t c,
                             ea_field word, ea_error *err)
{
    const char *hint = " (if that means a missing value, list it in --missing)";
    double value;
    if (!cursor->arff && ea_field_is(word, header->names.words[c].text))
        hint = " (this line repeats the header)";
    else if (!cursor->arff && cursor->line == header->first_line &&
             header->columns[c].kind == EA_UNDECLARED)
        hint = " (if this line is a header or has units, or the one above is a title, see --header "
               "and --skip)";
    else if (!cursor->arff && ea_field_number(word, cursor->decimal == '.' ? ',' : '.', &value))
        hint = " (see --decimal)";
    else if (header->columns[c].kind == EA_NUMERIC_OR_DATE && has_digit(word))
        hint = " (if that is a number with a unit or other marks, take them out of the file; a "
               "date must be written as 2026-01-31)";
    else if (header->columns[c].kind != EA_UNDECLARED && has_digit(word))
        hint = " (if that is a number with a unit or other marks, take them out of the file)";
    else if (header->columns[c].kind == EA_UNDECLARED)
        hint = " (if that means a missing value, list it in --missing; if the column holds "
               "categories, name it in --nominal)";
    return ea_cursor_fail(cursor, err, "%s: expected a finite number, got \"%.*s\"%s",
                          header->names.words[c].text, EA_FIELD(word), hint);
}

ea_status ea_chunk_refuse_word(const ea_chunk *chunk, const ea_header *header, size_t c,
                               ea_error *err)
{
    ea_cursor cursor = chunk->start;
    ea_field field;
    cursor.raw = true;
    cursor.at = chunk->columns[c].first_word;
    EA_TRY(ea_cursor_field(&cursor, &field, err));
    cursor.line = chunk->columns[c].first_word_line;
    return refuse_word(&cursor, header, c, field, err);
}

static ea_status note_word(parser *p, size_t c, ea_field word, const char *start)
{
    ea_chunk_column *column = &p->chunk->columns[c];
    ea_kind kind = p->header->columns[c].kind;
    double seconds;
    bool date = ea_date_parse(word.text, word.length, &seconds);
    if (column->date && kind != EA_UNDECLARED)
        return ea_cursor_fail(&p->cursor, p->err,
                              "%s: expected a date such as 2026-01-31 or 2026-01-31T14:05:09, got "
                              "\"%.*s\" (if that means a missing value, list it in --missing)",
                              p->header->names.words[c].text, EA_FIELD(word));
    if (kind != EA_UNDECLARED && !(date && kind == EA_NUMERIC_OR_DATE))
        return refuse_word(&p->cursor, p->header, c, word, p->err);
    column->counts[EA_DATES] += date;
    if (!column->counts[EA_WORDS]++) {
        column->first_word = start;
        column->first_word_line = p->cursor.line;
    }
    return EA_OK;
}

static bool read_number(parser *p, size_t c, ea_field field, double *cell)
{
    ea_chunk_column *column = &p->chunk->columns[c];
    if (p->cursor.missing->given && ea_field_missing(&p->cursor, field, true))
        return false;
    if (column->date)
        return ea_date_parse(field.text, field.length, cell);
    if (!ea_field_number(field, p->cursor.decimal, cell))
        return p->header->columns[c].kind == EA_NUMERIC_OR_BOOLEAN && ea_field_boolean(field, cell);
    ea_codes codes = ea_code_kind(field.text, field.text + field.length, *cell);
    column->counts[EA_PADDED] += codes == EA_LEADING_ZEROS;
    column->counts[EA_LONG] += codes == EA_LONG_INTEGERS;
    return true;
}

static ea_status store_number(parser *p, size_t c, ea_field field, const char *start, double *cell)
{
    if (read_number(p, c, field, cell))
        return EA_OK;
    *cell = NAN;
    if (!ea_field_missing(&p->cursor, field, true)) {
        ea_kind kind = p->header->columns[c].kind;
        if (kind != EA_NUMERIC_OR_MISSING && kind != EA_DATE_OR_MISSING)
            return note_word(p, c, field, start);
        p->chunk->columns[c].unread++;
    }
    p->chunk->columns[c].missing++;
    return EA_OK;
}

/* This only saves time, so a lack of memory is no fault. */
static void note_letter(ea_chunk_column *column, char letter, size_t value)
{
    if (!column->of_letter)
        column->of_letter = calloc(ASCII_CODES, sizeof *column->of_letter);
    if (column->of_letter)
        column->of_letter[(int)letter] = (uint8_t)(value + 1);
}

static ea_status store_value(parser *p, size_t c, ea_field field, double *cell)
{
    const ea_dictionary *allowed = &p->header->columns[c].allowed;
    ea_chunk_column *column = &p->chunk->columns[c];
    *cell = NAN;
    if (ea_field_missing(&p->cursor, field, false)) {
        column->missing++;
        return EA_OK;
    }
    if (allowed->count && ea_dictionary_find(allowed, field.text, field.length) == EA_ABSENT)
        return ea_cursor_fail(
            &p->cursor, p->err, "%s: \"%.*s\" is not among the values declared on line %zu",
            p->header->names.words[c].text, EA_FIELD(field), p->header->columns[c].line);
    size_t known = column->values.count;
    size_t value = ea_dictionary_add(&column->values, field.text, field.length);
    if (value == EA_ABSENT)
        return ea_no_memory(p->err, p->cursor.path);
    *cell = (double)value;
    if (field.length == 1 && is_bare(p, *field.text) && value < UINT8_MAX)
        note_letter(column, *field.text, value);
    field.quoted = false;
    if (value == known && ea_field_missing(&p->cursor, field, false))
        column->quick = EA_NOT_QUICK; /* the same text without quotes is not this value */
    return EA_OK;
}

/* Stores any cell at all: quoted, padded, missing, new or wrong. The cell began at `start`. */
static ea_status store(parser *p, size_t c, ea_field field, const char *start)
{
    ea_chunk_column *column = &p->chunk->columns[c];
    if (!column->wanted)
        return EA_OK;
    double *cell = cell_of(p, c);
    return column->nominal ? store_value(p, c, field, cell)
                           : store_number(p, c, field, start, cell);
}

/* Reads the usual cell, a bare number or a bare value seen before. Returns its end, or NULL. */
static inline const char *read_plain_cell(const ea_chunk_column *column, const char *at, char stop,
                                          char mark, double *cell)
{
    if (column->quick == EA_QUICK_NUMBERS) {
        const char *end = ea_scan_number(at, mark, cell);
        return end && ea_code_kind(at, end, *cell) == EA_NO_CODES ? end : NULL;
    }
    if (column->quick == EA_NOT_QUICK)
        return NULL;
    if (column->of_letter && at[1] == stop && (signed char)*at > 0 && column->of_letter[(int)*at]) {
        *cell = column->of_letter[(int)*at] - 1;
        return at + 1;
    }
    return ea_scan_value(at, stop, &column->values, cell);
}

static ea_status wrong_width(parser *p, size_t got)
{
    size_t expected = p->header->names.count;
    if (got < expected)
        return ea_cursor_fail(&p->cursor, p->err, "expected %zu values, got %zu", expected, got);
    return ea_cursor_fail(&p->cursor, p->err, "expected %zu values, got more", expected);
}

/* Leaves the cursor at what ends the cell. */
static ea_status read_cell(parser *p, size_t c)
{
    const char *start = p->cursor.at;
    ea_field field;
    if (p->cursor.delimiter == EA_BLANKS && c && ea_cursor_line_done(&p->cursor))
        return wrong_width(p, c);
    EA_TRY(ea_cursor_field(&p->cursor, &field, p->err));
    if (c + 1 < p->header->names.count && (*p->cursor.at == '\n' || *p->cursor.at == '{'))
        return wrong_width(p, c + 1);
    return store(p, c, field, start);
}

static ea_status read_dense_row(parser *p)
{
    const ea_chunk_column *columns = p->chunk->columns;
    const char *at = p->cursor.at, delimiter = p->cursor.delimiter;
    const char mark = (char)(p->cursor.decimal == delimiter ? EA_NO_MARK : p->cursor.decimal);
    size_t count = p->header->names.count, stride = p->stride;
    double *cells = cell_of(p, 0);
    for (size_t c = 0; c < count; c++) {
        c += ea_scan_numbers(&at, delimiter, mark, columns[c].numbers_ahead, cells + c * stride,
                             stride);
        char stop = (char)(c + 1 < count ? delimiter : '\n');
        while (__builtin_expect(*at == ' ', 0))
            at++;
        const char *end = read_plain_cell(&columns[c], at, delimiter, mark, cells + c * stride);
        if (!end || *end != stop) {
            p->cursor.at = at;
            EA_TRY(read_cell(p, c));
            end = p->cursor.at;
        }
        at = end + 1;
    }
    p->cursor.at = at - 1;
    return EA_OK;
}

/* A cell that a sparse row leaves out is 0, or the first value that is declared. */
static ea_status fill_gap(parser *p, size_t from, size_t to)
{
    for (size_t c = from; c < to; c++) {
        const ea_file_column *declared = &p->header->columns[c];
        ea_field zero = {"0", 1, true};
        if (p->chunk->columns[c].quick == EA_QUICK_NUMBERS && !declared->allowed.count) {
            *cell_of(p, c) = 0;
            continue;
        }
        if (declared->allowed.count)
            zero = (ea_field){declared->allowed.words->text, declared->allowed.words->length, true};
        EA_TRY(store(p, c, zero, p->cursor.at));
    }
    return EA_OK;
}

static ea_status read_index(parser *p, size_t least, size_t *c)
{
    ea_field field;
    double index;
    EA_TRY(ea_cursor_word(&p->cursor, " \t" SPARSE_STOPS, &field, p->err));
    if (!ea_field_number(field, EA_NO_MARK, &index) || index != floor(index) || index < 0 ||
        index >= (double)p->header->names.count)
        return ea_cursor_fail(&p->cursor, p->err,
                              "expected an attribute's index from 0 to %zu, got \"%.*s\"",
                              p->header->names.count - 1, EA_FIELD(field));
    *c = (size_t)index;
    if (*c < least)
        return ea_cursor_fail(&p->cursor, p->err, "the index %zu is out of order", *c);
    return EA_OK;
}

static ea_status read_sparse_row(parser *p)
{
    ea_cursor *cursor = &p->cursor;
    size_t next = 0, c;
    for (cursor->at++; !ea_cursor_line_done(cursor) && *cursor->at != '}'; next = c + 1) {
        ea_field field;
        EA_TRY(read_index(p, next, &c));
        EA_TRY(fill_gap(p, next, c));
        const char *start = cursor->at;
        EA_TRY(ea_cursor_word(cursor, SPARSE_STOPS, &field, p->err));
        if (!field.length && !field.quoted)
            return ea_cursor_fail(cursor, p->err, "the index %zu has no value", c);
        EA_TRY(store(p, c, field, start));
        ea_cursor_skip_blanks(cursor);
        cursor->at += *cursor->at == ',';
    }
    if (*cursor->at != '}')
        return ea_cursor_fail(cursor, p->err, "expected \"}\" at the end of a sparse row");
    cursor->at++;
    return fill_gap(p, next, p->header->names.count);
}

/* After the last cell there may be empty ones, and ARFF's {weight}. */
static ea_status end_row(parser *p, double *weight)
{
    ea_cursor *cursor = &p->cursor;
    ea_field field;
    if (ea_cursor_only_empty_fields(cursor))
        return EA_OK;
    if (!cursor->arff || *cursor->at != '{')
        return wrong_width(p, SIZE_MAX);
    cursor->at++;
    EA_TRY(ea_cursor_word(cursor, "}\n", &field, p->err));
    bool closed = *cursor->at == '}';
    cursor->at += closed;
    if (!closed || !ea_cursor_line_done(cursor) || memchr(field.text, ',', field.length) ||
        !ea_field_number(field, '.', weight) || *weight < 0)
        return ea_cursor_fail(cursor, p->err,
                              "expected a weight of at least 0 in braces, at the end of the line");
    return EA_OK;
}

/* Stores the weight of the row just read, which began on `line`. A row with no class needs none. */
static ea_status store_weight(parser *p, double factor, size_t line)
{
    double *weight = cell_of(p, p->weights);
    *weight = p->body->weighted ? *weight : 1;
    p->chunk->row_weights |= factor != 1;
    if (isnan(*cell_of(p, p->target)) || (*weight >= 0 && isfinite(*weight *= factor)))
        return EA_OK;
    ea_cursor place = p->cursor;
    place.line = line;
    const char *name = p->body->table->columns[p->body->table->attributes + 1].name;
    if (isnan(*weight))
        return ea_cursor_fail(&place, p->err, "%s: the weight is missing", name);
    return ea_cursor_fail(&place, p->err, "%s: expected a weight of at least 0, got %g", name,
                          *weight);
}

static ea_status read_row(parser *p)
{
    ea_chunk *chunk = p->chunk;
    size_t line = p->cursor.line;
    double weight = 1;
    EA_TRY(p->cursor.arff && *p->cursor.at == '{' ? read_sparse_row(p) : read_dense_row(p));
    if (*p->cursor.at != '\n')
        EA_TRY(end_row(p, &weight));
    p->cursor.at++;
    p->cursor.line++;
    if (p->body->table->weights)
        EA_TRY(store_weight(p, weight, line));
    bool unlabelled = isnan(*cell_of(p, p->target));
    chunk->rows++;
    p->staged += !unlabelled;
    if (unlabelled)
        chunk->unlabelled++;
    else if (!ea_lines_add(&chunk->lines, chunk->rows - chunk->unlabelled - 1, line))
        return ea_no_memory(p->err, p->cursor.path);
    return EA_OK;
}

/* Rows to predict must keep their places, so there a row of empty cells counts. In a file of one
 * column, that is a blank line. */
static bool find_row(parser *p)
{
    if ((p->header->names.count == 1 && !p->cursor.arff) || is_bare(p, *p->cursor.at))
        return p->cursor.at < p->chunk->end;
    while (ea_cursor_find_content(&p->cursor, p->chunk->end)) {
        const char *start = p->cursor.at;
        if (!p->body->labelled || !ea_cursor_only_empty_fields(&p->cursor)) {
            p->cursor.at = start;
            return true;
        }
    }
    return false;
}

static bool pack_column(parser *p, size_t c, ea_cells *cells)
{
    if (!ea_cells_append(cells, p->stage + c * p->stride, p->staged))
        return false;
    p->packed_bytes += sizeof(ea_segment) + ea_segment_bytes(&cells->segments[cells->count - 1]);
    return true;
}

/* Refuses a table that cannot fit as soon as there are enough rows to tell. */
static ea_status check_room(const parser *p)
{
    const ea_chunk *chunk = p->chunk;
    if (p->staged < p->stage_rows || chunk->rows * SAMPLE_SHARE < chunk->most_rows)
        return EA_OK;
    double bytes = (double)p->packed_bytes / (double)chunk->rows * (double)p->body->max_rows;
    ea_error cause;
    if (bytes <= (double)p->body->room_bytes ||
        ea_check_room("a table", p->body->max_rows, (size_t)bytes, &cause) == EA_OK)
        return EA_OK;
    return ea_fail(p->err, EA_INVALID, "%s: %s", p->cursor.path, cause.message);
}

static ea_status empty_stage(parser *p)
{
    ea_chunk *chunk = p->chunk;
    bool ok = true;
    if (!p->staged)
        return EA_OK;
    for (size_t c = 0; c < p->header->names.count; c++)
        ok = ok && (!chunk->columns[c].wanted || pack_column(p, c, &chunk->columns[c].cells));
    if (p->body->table->weights && !p->body->weighted) /* else they were among the columns */
        ok = ok && pack_column(p, p->weights, &chunk->weights);
    if (!ok)
        return ea_no_memory(p->err, p->cursor.path);
    EA_TRY(check_room(p));
    p->staged = 0;
    ea_text_release(p->cursor.text, p->released, p->cursor.at);
    p->released = p->cursor.at;
    return EA_OK;
}

static ea_status read_rows(parser *p, size_t max_rows)
{
    while (p->chunk->rows < max_rows && find_row(p)) {
        EA_TRY(ea_poll_interrupt(p->err));
        EA_TRY(read_row(p));
        if (p->staged == p->stage_rows)
            EA_TRY(empty_stage(p));
    }
    return empty_stage(p);
}

void ea_chunk_clear(ea_chunk *chunk, const ea_header *header)
{
    for (size_t c = 0; chunk->columns && c < header->names.count; c++) {
        ea_cells_clear(&chunk->columns[c].cells);
        ea_dictionary_clear(&chunk->columns[c].values);
        free(chunk->columns[c].of_letter);
    }
    ea_cells_clear(&chunk->weights);
    free(chunk->columns);
    free(chunk->lines.jumps);
    *chunk = (ea_chunk){.start = chunk->start, .end = chunk->end, .most_rows = chunk->most_rows};
}

static void prepare_columns(parser *p)
{
    const ea_table *table = p->body->table;
    size_t count = p->header->names.count;
    for (size_t c = count; c--;) {
        ea_chunk_column *own = &p->chunk->columns[c];
        size_t wanted = p->header->columns[c].column;
        own->quick = EA_NOT_QUICK;
        if (wanted == EA_ABSENT)
            continue;
        own->wanted = true;
        own->nominal = table->columns[wanted].nominal;
        own->date = table->columns[wanted].date;
        if (own->nominal || !(own->date || p->cursor.missing->given))
            own->quick = own->nominal ? EA_QUICK_VALUES : EA_QUICK_NUMBERS;
        if (own->quick == EA_QUICK_NUMBERS && c + 1 < count)
            own->numbers_ahead = own[1].numbers_ahead + 1;
        if (wanted >= table->attributes)
            *(wanted == table->attributes ? &p->target : &p->weights) = c;
    }
}

void ea_chunk_parse(ea_chunk *chunk, const ea_body *body, size_t max_rows)
{
    size_t count = body->header->names.count;
    size_t rows = ea_min(ea_max(STAGE_CELLS / count, LEAST_STAGE_ROWS), EA_SEGMENT_ROWS);
    rows = ea_min(rows, ea_min(chunk->most_rows, max_rows) + 1);
    /* The stride is an odd number of cache lines, so a row's cells fall in different cache sets. */
    size_t stride = (ea_ceil_div(rows, LINE_CELLS) | 1) * LINE_CELLS;
    parser p = {.chunk = chunk,
                .body = body,
                .header = body->header,
                .stage = ea_alloc_zeroed((count + 2) * stride, sizeof *p.stage),
                .stride = stride,
                .stage_rows = rows,
                .released = chunk->start.at,
                .target = count,
                .weights = count + 1,
                .cursor = chunk->start,
                .err = &chunk->error};
    ea_chunk_clear(chunk, body->header);
    chunk->columns = calloc(count, sizeof *chunk->columns);
    if (chunk->columns && p.stage) {
        prepare_columns(&p);
        chunk->status = read_rows(&p, max_rows);
    } else {
        chunk->status = ea_no_memory(p.err, chunk->start.path);
    }
    free(p.cursor.scratch);
    free(p.stage);
}
