#include "data/cursor.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "data/number.h"

void ea_cursor_explain(const ea_cursor *cursor, ea_error *err, const char *format, ...)
{
    char cause[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    ea_error_set(err, "%s:%zu: %s", cursor->path, cursor->line, cause);
}

static bool is_blank(const ea_cursor *cursor, char c)
{
    return c == ' ' || c == '\r' || (c == '\t' && cursor->delimiter != '\t');
}

void ea_cursor_skip_blanks(ea_cursor *cursor)
{
    while (is_blank(cursor, *cursor->at))
        cursor->at++;
}

bool ea_cursor_line_done(ea_cursor *cursor)
{
    ea_cursor_skip_blanks(cursor);
    if (cursor->arff && *cursor->at == '%')
        cursor->at = strchr(cursor->at, '\n');
    return *cursor->at == '\n';
}

void ea_cursor_next_line(ea_cursor *cursor)
{
    cursor->at = strchr(cursor->at, '\n') + 1;
    cursor->line++;
}

bool ea_cursor_find_content(ea_cursor *cursor, const char *end)
{
    while (cursor->at < end && ea_cursor_line_done(cursor))
        ea_cursor_next_line(cursor);
    return cursor->at < end;
}

static bool starts_escape(const ea_cursor *cursor, const char *at)
{
    return cursor->arff ? at[0] == '\\' && at[1] != '\n' : at[0] == '"' && at[1] == '"';
}

static char escaped(char c)
{
    static const char letters[] = "ntr", meanings[] = "\n\t\r";
    const char *letter = strchr(letters, c);
    return (char)(letter ? meanings[letter - letters] : c);
}

static ea_status unescape(ea_cursor *cursor, ea_field *field, ea_error *err)
{
    char *plain = realloc(cursor->scratch, field->length + 1);
    if (!plain)
        return ea_no_memory(err, cursor->path);
    size_t length = 0;
    for (const char *at = field->text; at < field->text + field->length; at++)
        plain[length++] = (char)(starts_escape(cursor, at) ? escaped(*++at) : *at);
    plain[length] = '\0';
    field->text = cursor->scratch = plain;
    field->length = length;
    return EA_OK;
}

static ea_status read_quoted(ea_cursor *cursor, ea_field *field, ea_error *err)
{
    const char *first = cursor->at + 1, *at = first;
    size_t breaks = 0;
    bool escapes = false;
    for (; *at != *cursor->at || starts_escape(cursor, at); at++) {
        if (!*at || (*at == '\n' && cursor->arff))
            return ea_cursor_fail(cursor, err, "a quote opens here and never closes");
        breaks += *at == '\n';
        if (starts_escape(cursor, at)) {
            escapes = true;
            at++;
        }
    }
    *field = (ea_field){first, (size_t)(at - first), true};
    cursor->at = at + 1;
    cursor->line += breaks;
    return escapes ? unescape(cursor, field, err) : EA_OK;
}

ea_status ea_cursor_word(ea_cursor *cursor, const char *stops, ea_field *field, ea_error *err)
{
    ea_cursor_skip_blanks(cursor);
    if (*cursor->at == '"' || (*cursor->at == '\'' && cursor->arff))
        return read_quoted(cursor, field, err);
    *field = (ea_field){cursor->at, strcspn(cursor->at, stops), false};
    cursor->at += field->length;
    while (field->length && is_blank(cursor, field->text[field->length - 1]))
        field->length--;
    return EA_OK;
}

ea_status ea_cursor_field(ea_cursor *cursor, ea_field *field, ea_error *err)
{
    const char stops[] = {cursor->delimiter, '\n', cursor->arff ? '%' : '\0', '\0'};
    EA_TRY(ea_cursor_word(cursor, stops, field, err));
    if (ea_cursor_line_done(cursor) || *cursor->at == cursor->delimiter)
        return EA_OK;
    return ea_cursor_fail(cursor, err, "unexpected text after the quoted value \"%.*s\"",
                          EA_FIELD(*field));
}

bool ea_field_missing(const ea_cursor *cursor, ea_field field, bool numeric)
{
    if (cursor->arff)
        return !field.quoted && ea_field_is(field, "?");
    if (!field.length || ea_field_is(field, "?"))
        return true;
    if (numeric)
        return ea_field_is(field, "na") || ea_field_is(field, "n/a") || ea_field_is(field, "nan") ||
               ea_field_is(field, "null");
    return !field.quoted && field.length == 2 && !strncmp(field.text, "NA", 2); /* as R writes it */
}

bool ea_field_number(ea_field field, double *value)
{
    return ea_scan_number(field.text, value) == field.text + field.length;
}

bool ea_field_is(ea_field field, const char *word)
{
    return field.length == strlen(word) && !strncasecmp(field.text, word, field.length);
}
