#include "data/cursor.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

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
    return c == ' ' || (c == '\t' && cursor->delimiter != '\t');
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

bool ea_cursor_only_empty_fields(ea_cursor *cursor)
{
    while (!ea_cursor_line_done(cursor)) {
        bool quotes = !cursor->arff && cursor->at[0] == '"' && cursor->at[1] == '"';
        if (!quotes && *cursor->at != cursor->delimiter)
            return false;
        cursor->at += 1 + quotes;
    }
    return true;
}

/* Says whether an escape starts here, in the field whose opening quote the cursor is at. */
static bool starts_escape(const ea_cursor *cursor, const char *at)
{
    return cursor->arff || *cursor->at == '\'' ? at[0] == '\\' && at[1] != '\n'
                                               : at[0] == '"' && at[1] == '"';
}

static char escaped(char c)
{
    static const char letters[] = "ntr", meanings[] = "\n\t\r";
    const char *letter = strchr(letters, c);
    return (char)(letter ? meanings[letter - letters] : c);
}

/* Writes \u00e9 or \351 as UTF-8, which is never longer, and steps to its last character. */
static bool put_code_point(const char **at, const char *end, char *plain, size_t *length)
{
    bool hexadecimal = (*at)[1] == 'u';
    size_t count = hexadecimal ? 4 : 3;
    const char *first = *at + 1 + hexadecimal;
    char digits[5] = {0};
    if ((size_t)(end - first) < count)
        return false;
    memcpy(digits, first, count);
    utf8proc_int32_t point = (utf8proc_int32_t)strtol(digits, NULL, hexadecimal ? 16 : 8);
    if (**at != '\\' ||
        strspn(digits, hexadecimal ? "0123456789abcdefABCDEF" : "01234567") < count || !point ||
        !utf8proc_codepoint_valid(point))
        return false;
    *length += (size_t)utf8proc_encode_char(point, (utf8proc_uint8_t *)plain + *length);
    *at = first + count - 1;
    return true;
}

static ea_status unescape(ea_cursor *cursor, ea_field *field, ea_error *err)
{
    char *plain = realloc(cursor->scratch, field->length + 1);
    if (!plain)
        return ea_no_memory(err, cursor->path);
    size_t length = 0;
    for (const char *at = field->text; at < field->text + field->length; at++)
        if (!starts_escape(cursor, at))
            plain[length++] = *at;
        else if (!put_code_point(&at, field->text + field->length, plain, &length))
            plain[length++] = escaped(*++at);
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
    ea_status status = escapes && !cursor->raw ? unescape(cursor, field, err) : EA_OK;
    cursor->at = at + 1;
    cursor->line += breaks;
    return status;
}

/* Weka puts single quotes in CSV too. An apostrophe that does not close the field is just text. */
static bool in_single_quotes(const ea_cursor *cursor)
{
    const char *at = cursor->at + 1;
    while (*at != '\'' && *at != '\n')
        at += 1 + starts_escape(cursor, at);
    if (*at++ == '\n')
        return false;
    while (is_blank(cursor, *at) && cursor->delimiter != EA_BLANKS)
        at++;
    return *at == '\n' || *at == cursor->delimiter || is_blank(cursor, *at);
}

ea_status ea_cursor_word(ea_cursor *cursor, const char *stops, ea_field *field, ea_error *err)
{
    ea_cursor_skip_blanks(cursor);
    if (*cursor->at == '"' || (*cursor->at == '\'' && (cursor->arff || in_single_quotes(cursor))))
        return read_quoted(cursor, field, err);
    *field = (ea_field){cursor->at, strcspn(cursor->at, stops), false};
    cursor->at += field->length;
    while (field->length && is_blank(cursor, field->text[field->length - 1]))
        field->length--;
    return EA_OK;
}

ea_status ea_cursor_field(ea_cursor *cursor, ea_field *field, ea_error *err)
{
    bool blanks = cursor->delimiter == EA_BLANKS;
    const char stops[] = {cursor->delimiter,         '\n', blanks ? '\t' : '\n',
                          cursor->arff ? '%' : '\0', '{',  '\0'};
    EA_TRY(ea_cursor_word(cursor, stops, field, err));
    const char *after = cursor->at;
    if (ea_cursor_line_done(cursor) || *cursor->at == cursor->delimiter ||
        (cursor->arff && *cursor->at == '{'))
        return EA_OK;
    if (blanks && cursor->at > after) {
        cursor->at--;
        return EA_OK;
    }
    return ea_cursor_fail(cursor, err, "unexpected text after the quoted value \"%.*s\"",
                          EA_FIELD(*field));
}

static bool is_among_numbers(const ea_missing *missing, ea_field field)
{
    char lower[32];
    if (field.length > sizeof lower)
        return false;
    for (size_t i = 0; i < field.length; i++)
        lower[i] = (char)tolower((unsigned char)field.text[i]);
    return ea_dictionary_find(&missing->among_numbers, lower, field.length) != EA_ABSENT;
}

bool ea_field_missing(const ea_cursor *cursor, ea_field field, bool numeric)
{
    const ea_missing *missing = cursor->missing;
    if (!field.length)
        return numeric || !cursor->arff;
    if (numeric && is_among_numbers(missing, field))
        return true;
    /* R, Weka and databases quote a text that would otherwise mean missing. */
    bool literal = field.quoted && !numeric && !missing->given && !cursor->all_quoted &&
                   (cursor->arff || !ea_field_is(field, "?"));
    return !literal &&
           ea_dictionary_find(&missing->anywhere, field.text, field.length) != EA_ABSENT;
}

/* Returns the length of the mark that groups digits at `at`, if there is one. */
static size_t group_mark(const char *at, size_t left, char decimal)
{
    const char *const marks[] = {decimal == '.' ? "," : ".", "\xc2\xa0", "\xe2\x80\xaf"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (strlen(marks[i]) <= left && !memcmp(at, marks[i], strlen(marks[i])))
            return strlen(marks[i]);
    return 0;
}

static bool grouped_number(ea_field field, char decimal, double *value)
{
    char plain[EA_NUMBER_BYTES];
    size_t length = 0, digits = 0, groups = 0, i = 0, mark;
    if (field.length >= sizeof plain || !field.length)
        return false;
    if (*field.text == '-' || *field.text == '+')
        plain[length++] = field.text[i++];
    for (size_t first = length; i < field.length; i += mark) {
        for (digits = 0; i < field.length && ea_is_digit(field.text[i]); digits++)
            plain[length++] = field.text[i++];
        mark = group_mark(field.text + i, field.length - i, decimal);
        if (groups++ ? digits != 3 : !digits || digits > 3 || plain[first] == '0' || !mark)
            return false;
        if (!mark)
            break;
        digits = 0;
    }
    if (!digits)
        return false;
    memcpy(plain + length, field.text + i, field.length - i);
    length += field.length - i;
    plain[length] = '\0';
    return ea_scan_number(plain, decimal, value) == plain + length;
}

bool ea_field_number(ea_field field, char decimal, double *value)
{
    /* A comma that ends the field is a delimiter, and no part of the number. */
    char mark = (char)(memchr(field.text, decimal, field.length) ? decimal : EA_NO_MARK);
    return ea_scan_number(field.text, mark, value) == field.text + field.length ||
           grouped_number(field, decimal, value);
}

bool ea_field_is(ea_field field, const char *word)
{
    return field.length == strlen(word) && !strncasecmp(field.text, word, field.length);
}

bool ea_field_boolean(ea_field field, double *value)
{
    *value = ea_field_is(field, "true") || ea_field_is(field, "t");
    return *value || ea_field_is(field, "false") || ea_field_is(field, "f");
}
