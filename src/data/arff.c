/* The header of Weka's attribute-relation file format. */
#include <strings.h>

#include "data/header.h"

#define WORD_STOPS " \t\n{"

bool ea_arff_detect(ea_cursor cursor, const char *end)
{
    cursor.arff = true;
    return ea_cursor_find_content(&cursor, end) &&
           (!strncasecmp(cursor.at, "@relation", 9) || !strncasecmp(cursor.at, "@attribute", 10));
}

static ea_status read_values(ea_cursor *cursor, ea_dictionary *values, ea_error *err)
{
    do {
        ea_field value;
        cursor->at++;
        EA_TRY(ea_cursor_word(cursor, ",}\n", &value, err));
        if (ea_dictionary_add(values, value.text, value.length) == EA_ABSENT)
            return ea_no_memory(err, cursor->path);
        ea_cursor_skip_blanks(cursor);
    } while (*cursor->at == ',');
    if (*cursor->at != '}')
        return ea_cursor_fail(cursor, err, "expected \",\" or \"}\" in the list of values");
    return EA_OK;
}

static ea_status read_attribute(ea_cursor *cursor, ea_header *header, ea_error *err)
{
    ea_field name, type;
    EA_TRY(ea_cursor_word(cursor, WORD_STOPS, &name, err));
    if (!name.length)
        return ea_cursor_fail(cursor, err, "expected a name after @attribute");
    EA_TRY(ea_header_add(header, cursor, name, err));
    ea_file_column *column = &header->columns[header->names.count - 1];
    ea_cursor_skip_blanks(cursor);
    if (*cursor->at == '{') {
        column->kind = EA_NOMINAL;
        return read_values(cursor, &column->allowed, err);
    }
    EA_TRY(ea_cursor_word(cursor, WORD_STOPS "[%", &type, err));
    if (ea_field_is(type, "numeric") || ea_field_is(type, "real") || ea_field_is(type, "integer"))
        column->kind = EA_NUMERIC;
    else if (ea_field_is(type, "string") || ea_field_is(type, "date"))
        column->kind = EA_UNUSABLE;
    else
        return ea_cursor_fail(cursor, err,
                              "expected numeric, real, integer, string, date or {values} as the "
                              "attribute's type, got \"%.*s\"",
                              EA_FIELD(type));
    return EA_OK;
}

ea_status ea_arff_header(ea_cursor *cursor, const char *end, ea_header *header, ea_error *err)
{
    cursor->arff = true;
    cursor->delimiter = ',';
    while (ea_cursor_find_content(cursor, end)) {
        ea_field keyword;
        EA_TRY(ea_cursor_word(cursor, WORD_STOPS "%", &keyword, err));
        bool last = ea_field_is(keyword, "@data");
        if (last && !ea_cursor_line_done(cursor))
            return ea_cursor_fail(cursor, err, "expected nothing after @data on its line");
        if (ea_field_is(keyword, "@attribute"))
            EA_TRY(read_attribute(cursor, header, err));
        else if (!last && !ea_field_is(keyword, "@relation"))
            return ea_cursor_fail(cursor, err, "expected @attribute or @data, got \"%.*s\"",
                                  EA_FIELD(keyword));
        ea_cursor_next_line(cursor);
        if (last)
            return EA_OK;
    }
    return ea_fail(err, EA_INVALID, "%s: the file ends before its @data line", cursor->path);
}
