/* Finds where the table starts in delimited text, and what its columns are called. */
#include <string.h>
#include <strings.h>

#include "base/context.h"
#include "base/memory.h"
#include "data/header.h"
#include "data/sample.h"

enum { MOST_TITLE_ROWS = 30 };

typedef struct {
    const ea_text_format *given;
    const char *end;
    ea_cursor *cursor;
    ea_header *header;
    ea_sample sample;
    size_t first; /* the sample's row where the table starts */
    size_t width;
    bool row_names; /* the header has no name for the first column */
} reader;

static void skip_preamble(reader *r)
{
    ea_cursor *cursor = r->cursor;
    for (size_t i = 0; i < r->given->skip && cursor->at < r->end; i++)
        ea_cursor_next_line(cursor);
    const char *at = cursor->at + (*cursor->at == '"');
    cursor->delimiter = r->given->delimiter;
    if (strncasecmp(at, "sep=", 4) != 0 || !at[4] || !strchr(",;|\t", at[4])) /* Excel's hint */
        return;
    cursor->delimiter = (char)(cursor->delimiter ? cursor->delimiter : at[4]);
    ea_cursor_next_line(cursor);
}

/* Columns at the end with nothing in them, not even a name, are only trailing delimiters. */
static void find_table(reader *r)
{
    const ea_sample_row *rows = r->sample.rows;
    size_t fields = r->given->skip_given ? ea_max(rows[0].width, 1) : ea_sample_width(&r->sample);
    if (r->given->skip_given && ea_sample_width(&r->sample) == fields + 1)
        fields++;
    r->width = 1;
    for (size_t i = 0; i < r->sample.count; i++)
        if (rows[i].width == fields)
            r->width = ea_max(r->width, rows[i].extent);
    while (r->first + 1 < r->sample.count && fields > 1 && rows[r->first].width != fields &&
           rows[r->first].extent != r->width)
        r->first++;
}

static ea_status gather_marks(const reader *r, ea_marks *marks, ea_error *err)
{
    ea_guess_marks(&r->sample, r->first, marks);
    ea_cursor rest = r->sample.cursor;
    char sign = rest.delimiter == ',' ? '"' : ',';
    if (!ea_text_has(rest.text, rest.at, r->end, sign))
        return EA_OK;
    /* Between commas, a decimal comma needs quotes: too rare to search every quoted file for. */
    while (!marks->point && !marks->comma && rest.at < r->end &&
           (sign == ',' || marks->doubtful.text)) {
        ea_sample more;
        ea_status status = ea_sample_take(rest, r->end, EA_SAMPLE_ROWS, &more, err);
        if (status == EA_OK)
            ea_guess_marks(&more, 0, marks);
        ea_text_release(rest.text, rest.at, more.cursor.at);
        rest = more.cursor;
        ea_sample_clear(&more);
        EA_TRY(status);
        EA_TRY(ea_poll_interrupt(err));
    }
    return EA_OK;
}

static ea_status choose_decimal(reader *r, ea_error *err)
{
    ea_marks marks = {0};
    char delimiter = r->cursor->delimiter, decimal = r->given->decimal;
    if (!decimal)
        EA_TRY(gather_marks(r, &marks, err));
    if (!decimal && (marks.point || marks.comma))
        decimal = marks.point ? '.' : ',';
    if (!decimal && r->given->likely_decimal && (marks.doubtful.text || delimiter != ','))
        decimal = r->given->likely_decimal;
    if (!decimal && marks.doubtful.text && delimiter != ',' && delimiter != ';')
        return ea_fail(err, EA_INVALID,
                       "%s:%zu: the comma in \"%.*s\" may be a decimal mark, or may group "
                       "digits: give --decimal comma or --decimal point",
                       r->cursor->path, marks.doubtful_line, EA_FIELD(marks.doubtful));
    if (!decimal)
        decimal = marks.doubtful.text && delimiter == ';' ? ',' : '.';
    r->cursor->decimal = r->sample.cursor.decimal = decimal;
    r->header->point_unsure = decimal == '.' && delimiter == ';' && marks.doubtful_point &&
                              !marks.point && !r->given->likely_decimal;
    r->header->grouped = decimal == '.' && marks.doubtful.text;
    return EA_OK;
}

static bool all_quoted(const reader *r)
{
    for (size_t f = r->sample.rows[r->first].first; f < r->sample.field_count; f++)
        if (r->sample.fields[f].length && !r->sample.fields[f].quoted)
            return false;
    return true;
}

static bool is_full(const reader *r, size_t row)
{
    return r->sample.rows[row].filled + !ea_sample_field(&r->sample, row, 0).length >= r->width;
}

/* A spreadsheet pads a title with delimiters, so that it is as wide as the table. */
static void skip_padded_titles(reader *r)
{
    size_t row = r->first, last = ea_min(r->first + MOST_TITLE_ROWS, r->sample.count - 1);
    while (row < last && (!is_full(r, row) || (r->width == 2 && r->sample.rows[row].extent == 1)))
        row++;
    if (row > r->first && row < last &&
        ea_guess_row_kind(&r->sample, row, r->width) == EA_ROW_OF_NAMES)
        r->first = row;
}

/* A line right above a table with no header is its header, if it is anything like as wide. */
static ea_status look_above(reader *r, ea_error *err)
{
    const ea_sample_row *row = &r->sample.rows[r->first], *above = row - 1;
    if (!r->given->skip_given &&
        (2 * above->width <= r->width || above->line + 1 < row->line || strchr("#|%", *above->at)))
        return EA_OK;
    if (above->extent + 1 != r->width || !ea_guess_row_names(&r->sample, r->first))
        return ea_fail(err, EA_INVALID,
                       "%s:%zu: this line has %zu values, but the rows below have %zu (if it is "
                       "a title, give --skip %zu)",
                       r->cursor->path, above->line, above->width, r->width, row->line - 1);
    r->first--;
    r->row_names = true;
    return EA_OK;
}

static ea_status find_header(reader *r, ea_error *err)
{
    ea_answer given = r->given->header;
    if (!r->given->skip_given && given != EA_NO)
        skip_padded_titles(r);
    ea_row_kind kind = ea_guess_row_kind(&r->sample, r->first, r->width);
    if (r->first && kind != EA_ROW_OF_NAMES &&
        r->sample.rows[r->first - 1].width != r->sample.rows[r->first].width)
        EA_TRY(look_above(r, err));
    r->header->headerless = !r->row_names && (given ? given == EA_NO : kind == EA_ROW_OF_DATA);
    r->header->header_unsure = !r->row_names && !given && kind == EA_ROW_IN_DOUBT;
    return EA_OK;
}

static ea_status read_names(reader *r, ea_error *err)
{
    ea_cursor *cursor = r->cursor, start = *cursor;
    for (size_t c = 0; c < r->width; c++) {
        ea_field name = {"", 0, false};
        if (!r->header->headerless && (c || !r->row_names) && *cursor->at != '\n') {
            EA_TRY(ea_cursor_field(cursor, &name, err));
            cursor->at += *cursor->at != '\n';
        }
        EA_TRY(ea_header_add(r->header, &start, name, err));
    }
    if (r->header->headerless)
        return EA_OK;
    if (!ea_cursor_only_empty_fields(cursor))
        return ea_cursor_fail(&start, err, "expected %zu names, got more", r->width);
    ea_cursor_next_line(cursor);
    return EA_OK;
}

static ea_status read_layout(reader *r, ea_error *err)
{
    ea_cursor *cursor = r->cursor;
    skip_preamble(r);
    if (!cursor->delimiter)
        EA_TRY(ea_guess_delimiter(cursor, r->end, err));
    EA_TRY(ea_sample_take(*cursor, r->end, EA_SAMPLE_ROWS, &r->sample, err));
    if (!r->sample.count)
        return ea_fail(err, EA_INVALID, "%s: the file is empty%s", cursor->path,
                       r->given->skip ? " after --skip" : "");
    find_table(r);
    EA_TRY(choose_decimal(r, err));
    cursor->all_quoted = r->sample.cursor.all_quoted = all_quoted(r);
    EA_TRY(find_header(r, err));
    cursor->at = r->sample.rows[r->first].at;
    cursor->line = r->sample.rows[r->first].line;
    r->header->skipped = r->first ? cursor->line - 1 : 0;
    return read_names(r, err);
}

ea_status ea_delimited_header(ea_cursor *cursor, const char *end, const ea_text_format *given,
                              ea_header *header, ea_error *err)
{
    reader r = {.given = given, .end = end, .cursor = cursor, .header = header};
    ea_status status = read_layout(&r, err);
    ea_sample_clear(&r.sample);
    return status;
}
