/* Reads the header of Weka's attribute-relation file format (ARFF), with KEEL's additions. */
#include <string.h>
#include <strings.h>

#include "data/header.h"

#define WORD_STOPS " \t\n{"

bool ea_arff_detect(ea_cursor cursor, const char *end)
{
    cursor.arff = true;
    return ea_cursor_find_content(&cursor, end) &&
           (!strncasecmp(cursor.at, "@relation", 9) || !strncasecmp(cursor.at, "@attribute", 10));
}

/* Says whether a comma stands between the braces, outside quotes. */
static bool has_commas(ea_cursor cursor)
{
    ea_field value;
    ea_error ignored;
    cursor.raw = true;
    for (cursor.at++; !ea_cursor_line_done(&cursor) && !strchr(",}", *cursor.at);)
        if (ea_cursor_word(&cursor, " \t,}\n", &value, &ignored) != EA_OK)
            return true; /* between commas, a quote inside a value is just text */
    return *cursor.at != '}';
}

/* Weka also takes blanks between values, so a list with no comma is split at those. */
static ea_status read_values(ea_cursor *cursor, ea_dictionary *values, ea_error *err)
{
    bool commas = has_commas(*cursor);
    for (cursor->at++; !ea_cursor_line_done(cursor) && *cursor->at != '}';) {
        ea_field value;
        EA_TRY(ea_cursor_word(cursor, commas ? ",}\n" : " \t}\n", &value, err));
        if (ea_dictionary_add(values, value.text, value.length) == EA_ABSENT)
            return ea_no_memory(err, cursor->path);
        ea_cursor_skip_blanks(cursor);
        if (commas && *cursor->at != ',')
            break;
        cursor->at += commas;
    }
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
        column->declared = EA_NOMINAL;
        return read_values(cursor, &column->allowed, err);
    }
    EA_TRY(ea_cursor_word(cursor, WORD_STOPS "[%", &type, err));
    if (ea_field_is(type, "numeric") || ea_field_is(type, "real") || ea_field_is(type, "integer"))
        column->declared = EA_NUMERIC;
    else if (ea_field_is(type, "string"))
        column->declared = EA_STRING;
    else if (ea_field_is(type, "date"))
        column->declared = EA_DATE;
    else if (ea_field_is(type, "relational"))
        return ea_cursor_fail(
            cursor, err, "a relational attribute is a table in a cell, which rules cannot use");
    else
        return ea_cursor_fail(cursor, err,
                              "expected numeric, real, integer, string, date or {values} as the "
                              "attribute's type, got \"%.*s\"",
                              EA_FIELD(type));
    return EA_OK;
}

/* Reads KEEL's @inputs or @outputs. */
static ea_status read_roles(ea_cursor *cursor, ea_header *header, bool output, ea_error *err)
{
    while (!ea_cursor_line_done(cursor)) {
        ea_field name;
        EA_TRY(ea_cursor_word(cursor, ", \t%\n", &name, err));
        size_t c = ea_dictionary_find(&header->names, name.text, name.length);
        if (c == EA_ABSENT)
            return ea_cursor_fail(cursor, err, "no attribute is named \"%.*s\"", EA_FIELD(name));
        *(output ? &header->columns[c].output : &header->columns[c].input) = true;
        ea_cursor_skip_blanks(cursor);
        cursor->at += *cursor->at == ',';
    }
    return EA_OK;
}

static size_t count_fields(ea_cursor cursor, char delimiter)
{
    ea_field field;
    ea_error ignored;
    size_t count = 0;
    cursor.raw = true;
    cursor.delimiter = delimiter;
    for (; ea_cursor_field(&cursor, &field, &ignored) == EA_OK; cursor.at++) {
        count++;
        if (*cursor.at == '\n' || *cursor.at == '{')
            return count;
    }
    return 0;
}

/* Values are separated by commas, or else by blanks. The first row tells which. */
static char find_delimiter(ea_cursor cursor, const char *end, size_t columns)
{
    bool blanks = ea_cursor_find_content(&cursor, end) && count_fields(cursor, ',') < columns &&
                  count_fields(cursor, EA_BLANKS) == columns;
    return blanks ? EA_BLANKS : ',';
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
        else if (ea_field_is(keyword, "@inputs") || ea_field_is(keyword, "@input"))
            EA_TRY(read_roles(cursor, header, false, err));
        else if (ea_field_is(keyword, "@outputs") || ea_field_is(keyword, "@output"))
            EA_TRY(read_roles(cursor, header, true, err));
        else if (!last && !ea_field_is(keyword, "@relation"))
            return ea_cursor_fail(cursor, err, "expected @attribute or @data, got \"%.*s\"",
                                  EA_FIELD(keyword));
        ea_cursor_next_line(cursor);
        if (last) {
            cursor->delimiter = find_delimiter(*cursor, end, header->names.count);
            return EA_OK;
        }
    }
    return ea_fail(err, EA_INVALID, "%s: the file ends before its @data line", cursor->path);
}
