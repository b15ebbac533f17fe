/* The first line of delimited text: which delimiter, and whether it names the columns. */
#include <stdio.h>
#include <stdlib.h>

#include "data/header.h"

/* The commonest of comma, semicolon and tab on the line, outside quotes. */
static char find_delimiter(const char *line)
{
    size_t seen[256] = {0};
    for (bool quoted = false; *line && (*line != '\n' || quoted); line++) {
        quoted ^= *line == '"';
        seen[(unsigned char)*line] += !quoted;
    }
    int best = seen[';'] > seen[','] ? ';' : ',';
    return (char)(seen['\t'] > seen[best] ? '\t' : best);
}

/* Reads a field and steps over what ends it. `more` says whether the row goes on. */
static ea_status take_field(ea_cursor *cursor, ea_field *field, bool *more, ea_error *err)
{
    EA_TRY(ea_cursor_field(cursor, field, err));
    *more = *cursor->at++ != '\n';
    cursor->line += !*more;
    return EA_OK;
}

/* A line is data if it holds a number, and no word where the next line has a number. */
static ea_status compare_lines(ea_cursor *first, ea_cursor *second, const char *end, bool *data,
                               ea_error *err)
{
    ea_field above, below;
    double value;
    for (bool more = true; more;)
        EA_TRY(take_field(second, &below, &more, err));
    bool more_below = ea_cursor_find_content(second, end);
    *data = false;
    for (bool more = true; more;) {
        EA_TRY(take_field(first, &above, &more, err));
        bool number = !above.quoted && ea_field_number(above, &value);
        *data |= number;
        if (!more_below)
            continue;
        EA_TRY(take_field(second, &below, &more_below, err));
        if (!number && !ea_field_missing(first, above, true) && ea_field_number(below, &value)) {
            *data = false;
            break;
        }
    }
    return EA_OK;
}

static ea_status read_names(ea_cursor *cursor, ea_header *header, ea_error *err)
{
    for (bool more = true; more;) {
        ea_cursor start = *cursor;
        ea_field name;
        char numbered[32];
        EA_TRY(take_field(cursor, &name, &more, err));
        if (header->headerless || !name.length) {
            name.text = numbered;
            name.length = (size_t)sprintf(numbered, "column%zu", header->names.count + 1);
        }
        EA_TRY(ea_header_add(header, &start, name, err));
    }
    return EA_OK;
}

ea_status ea_csv_header(ea_cursor *cursor, const char *end, ea_header *header, ea_error *err)
{
    cursor->delimiter = '\t'; /* so that a leading tab is not taken for a blank */
    if (!ea_cursor_find_content(cursor, end))
        return ea_fail(err, EA_INVALID, "%s: the file is empty", cursor->path);
    cursor->delimiter = find_delimiter(cursor->at);
    ea_cursor start = *cursor, first = start, second = start;
    ea_status status = compare_lines(&first, &second, end, &header->headerless, err);
    free(first.scratch);
    free(second.scratch);
    EA_TRY(status);
    EA_TRY(read_names(cursor, header, err));
    if (header->headerless) {
        cursor->at = start.at;
        cursor->line = start.line;
    }
    return EA_OK;
}
