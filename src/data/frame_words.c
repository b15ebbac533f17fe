/* Reads a column of a frame that is not just numbers. Its cells are first numbered by their
 * distinct texts, the words. Each word is then read once, by the rules for a cell of a file. */
#include <stdlib.h>

#include "base/context.h"
#include "base/memory.h"
#include "data/chunk.h"
#include "data/codes.h"
#include "data/date.h"
#include "data/frame.h"

enum { RECENT_BITS = 11 };

typedef struct {
    int64_t key;
    double word;
    bool taken;
} sighting;

/* These are some rows of a piece, and the place for the numbers of their words. */
typedef struct {
    const ea_frame_piece *piece;
    size_t first, count;
    double *to;
} batch;

typedef struct {
    const ea_intake *intake;
    ea_column *column;
    size_t rows;
    ea_dictionary words; /* the first is empty, and stands for a missing cell */
    size_t *counts;      /* of each word's cells */
    double *meanings;    /* the cell that each word becomes */
    sighting *recent;    /* of the piece at hand, if it has numbers */
    ea_error *err;
} reader;

static ea_status add_word(reader *r, ea_field word, double *number)
{
    size_t known = r->words.count;
    size_t found = word.length ? ea_dictionary_add(&r->words, word.text, word.length) : 0;
    if (found == EA_ABSENT)
        return ea_no_memory(r->err, "a table");
    if (found == known && memchr(word.text, '\0', word.length))
        return ea_fail(r->err, EA_INVALID, "%s: %s: a value has a NUL character",
                       r->intake->file->name, r->column->name);
    *number = (double)found;
    return EA_OK;
}

static ea_status number_texts(reader *r, batch b)
{
    char room[EA_PIECE_TEXT_BYTES];
    for (size_t i = 0, row = b.first; i < b.count; i++, row++) {
        b.to[i] = 0;
        if (ea_piece_is_valid(b.piece, row))
            EA_TRY(add_word(r, ea_piece_text(b.piece, row, room), &b.to[i]));
    }
    return EA_OK;
}

/* Writing a number takes long, so one that was seen lately gets the same word again. */
static ea_status number_numbers(reader *r, batch b)
{
    char room[EA_PIECE_TEXT_BYTES];
    if (!b.first)
        memset(r->recent, 0, sizeof(sighting) << RECENT_BITS);
    for (size_t i = 0, row = b.first; i < b.count; i++, row++) {
        b.to[i] = 0;
        if (!ea_piece_is_valid(b.piece, row))
            continue;
        int64_t key = ea_piece_key(b.piece, row);
        sighting *seen = &r->recent[(uint64_t)key * 0x9e3779b97f4a7c15u >> (64 - RECENT_BITS)];
        if (!seen->taken || seen->key != key) {
            *seen = (sighting){.key = key, .taken = true};
            EA_TRY(add_word(r, ea_piece_text(b.piece, row, room), &seen->word));
        }
        b.to[i] = seen->word;
    }
    return EA_OK;
}

static ea_status number_plain(reader *r, batch b)
{
    return (ea_cell_is_text(b.piece->type) ? number_texts : number_numbers)(r, b);
}

static ea_status look_up_codes(reader *r, batch b, const double *words)
{
    for (size_t i = 0, row = b.first; i < b.count; i++, row++) {
        int64_t code = ea_piece_is_valid(b.piece, row) ? ea_piece_key(b.piece, row) : -1;
        if (code >= (int64_t)b.piece->categories->rows)
            return ea_intake_fail(r->intake, r->column->cells.rows + i, r->err,
                                  "there is no category %lld", (long long)code);
        b.to[i] = code < 0 ? 0 : words[code];
    }
    return EA_OK;
}

/* `words` has the numbers of the piece's categories, if it has those. */
static ea_status number_piece(reader *r, const ea_frame_piece *piece, const double *words)
{
    double numbers[EA_SEGMENT_ROWS];
    for (size_t first = 0; first < piece->rows; first += EA_SEGMENT_ROWS) {
        batch b = {piece, first, ea_min(EA_SEGMENT_ROWS, piece->rows - first), numbers};
        EA_TRY(ea_poll_interrupt(r->err));
        EA_TRY(words ? look_up_codes(r, b, words) : number_plain(r, b));
        if (!ea_cells_append(&r->column->cells, numbers, b.count))
            return ea_no_memory(r->err, "a table");
    }
    return EA_OK;
}

static ea_status number_codes(reader *r, const ea_frame_piece *piece)
{
    double *words = ea_alloc(piece->categories->rows, sizeof *words);
    if (!words)
        return ea_no_memory(r->err, "a table");
    ea_status status =
        number_plain(r, (batch){piece->categories, 0, piece->categories->rows, words});
    if (status == EA_OK)
        status = number_piece(r, piece, words);
    free(words);
    return status;
}

static ea_status number_cells(reader *r)
{
    ea_cells_clear(&r->column->cells);
    if (ea_dictionary_add(&r->words, "", 0) == EA_ABSENT)
        return ea_no_memory(r->err, "a table");
    for (const ea_frame_piece *piece = r->intake->first; piece < r->intake->end; piece++)
        EA_TRY(piece->categories ? number_codes(r, piece) : number_piece(r, piece, NULL));
    r->counts = ea_alloc(r->words.count, sizeof *r->counts);
    r->meanings = ea_alloc(r->words.count, sizeof *r->meanings);
    return r->counts && r->meanings ? EA_OK : ea_no_memory(r->err, "a table");
}

static void count_words(const reader *r, size_t rows)
{
    ea_cell_scan words = {.cells = &r->column->cells};
    memset(r->counts, 0, r->words.count * sizeof *r->counts);
    for (size_t row = 0; row < rows; row++)
        r->counts[(uint32_t)ea_scan_cell(&words, row)]++;
}

static ea_field word_at(const reader *r, size_t w)
{
    return (ea_field){r->words.words[w].text, r->words.words[w].length,
                      r->intake->kind == EA_STRING};
}

static bool is_missing(const reader *r, size_t w)
{
    return ea_field_missing(&r->intake->file->rows, word_at(r, w), !r->column->nominal);
}

/* Says whether the word is a number or a date, whichever the column holds. */
static bool read_word(const reader *r, size_t w, double *cell)
{
    ea_field word = word_at(r, w);
    if (r->column->date)
        return ea_date_parse(word.text, word.length, cell);
    return ea_field_number(word, '.', cell) ||
           (r->intake->kind == EA_NUMERIC_OR_BOOLEAN && ea_field_boolean(word, cell));
}

/* Says whether the first rows call for another type, and sets that. */
static bool retype(const reader *r, size_t rows)
{
    uint64_t counts[EA_COUNTS] = {0};
    count_words(r, rows);
    for (size_t w = 0; w < r->words.count; w++) {
        ea_field word = word_at(r, w);
        double cell;
        if (!r->counts[w] || is_missing(r, w))
            continue;
        counts[EA_KNOWN] += r->counts[w];
        if (!read_word(r, w, &cell)) {
            counts[EA_WORDS] += r->counts[w];
            counts[EA_DATES] += ea_date_parse(word.text, word.length, &cell) ? r->counts[w] : 0;
        } else if (!r->column->date) {
            ea_codes codes = ea_code_kind(word.text, word.text + word.length, cell);
            counts[EA_PADDED] += codes == EA_LEADING_ZEROS;
            counts[EA_LONG] += codes == EA_LONG_INTEGERS;
        }
    }
    return ea_retype(r->column, &(ea_file_column){.kind = r->intake->kind}, counts);
}

static void choose_type(const reader *r)
{
    if (r->intake->kind != EA_UNDECLARED && r->intake->kind != EA_NUMERIC_OR_DATE)
        return;
    retype(r, ea_min(r->rows, EA_TYPE_SAMPLE_ROWS));
    while (!r->column->nominal && retype(r, r->rows))
        ;
}

static ea_status refuse_word(const reader *r, size_t w)
{
    ea_cell_scan words = {.cells = &r->column->cells};
    size_t row = 0;
    while (ea_scan_cell(&words, row) != (double)w)
        row++;
    return ea_intake_fail(r->intake, row, r->err,
                          "expected %s, got \"%.*s\" (if that means a missing value, list it in "
                          "missing=%s)",
                          r->column->date ? "a date" : "a finite number", EA_FIELD(word_at(r, w)),
                          r->intake->kind == EA_UNDECLARED
                              ? "; if the column holds categories, name it in nominal="
                              : "");
}

static ea_status read_numbers(const reader *r)
{
    ea_kind kind = r->intake->kind;
    for (size_t w = 0; w < r->words.count; w++) {
        if (isnan(r->meanings[w]) || read_word(r, w, &r->meanings[w]))
            continue;
        if (kind != EA_NUMERIC_OR_MISSING && kind != EA_DATE_OR_MISSING)
            return refuse_word(r, w);
        r->meanings[w] = NAN;
        r->column->missing += r->counts[w];
        r->column->unread += r->counts[w];
    }
    return EA_OK;
}

/* The values are the words that occur in the rows that are kept. */
static ea_status read_values(const reader *r)
{
    ea_dictionary *values = &r->column->values;
    const ea_word *words = r->words.words;
    for (size_t w = 0; w < r->words.count; w++)
        if (r->counts[w] && !isnan(r->meanings[w]) &&
            ea_dictionary_add(values, words[w].text, words[w].length) == EA_ABSENT)
            return ea_no_memory(r->err, "a table");
    ea_dictionary_sort(values);
    for (size_t w = 0; w < r->words.count; w++)
        if (!isnan(r->meanings[w]))
            r->meanings[w] = (double)ea_dictionary_find(values, words[w].text, words[w].length);
    return EA_OK;
}

static void find_missing(const reader *r)
{
    count_words(r, r->rows);
    r->column->missing = 0;
    for (size_t w = 0; w < r->words.count; w++) {
        r->meanings[w] = !r->counts[w] || is_missing(r, w) ? NAN : 0;
        r->column->missing += isnan(r->meanings[w]) ? r->counts[w] : 0;
    }
}

static ea_status read_column(reader *r)
{
    ea_column *column = r->column;
    EA_TRY(number_cells(r));
    choose_type(r);
    find_missing(r);
    if (!column->nominal)
        EA_TRY(read_numbers(r));
    EA_TRY(ea_intake_skip_rows(r->intake, r->err));
    size_t kept = column->cells.rows, known = r->rows - column->missing;
    if (kept < r->rows)
        count_words(r, kept);
    if (column->nominal)
        EA_TRY(read_values(r));
    if (!ea_cells_translate(&column->cells, r->meanings) ||
        (column->codes != EA_NO_CODES && !ea_codes_settle(column, known, &r->intake->file->rows)))
        return ea_no_memory(r->err, "a table");
    return EA_OK;
}

ea_status ea_intake_words(const ea_intake *intake, ea_error *err)
{
    sighting recent[1 << RECENT_BITS];
    reader r = {.intake = intake,
                .recent = recent,
                .column = intake->column,
                .rows = intake->file->frame->rows,
                .err = err};
    ea_status status = read_column(&r);
    ea_dictionary_clear(&r.words);
    free(r.counts);
    free(r.meanings);
    return status;
}
