/* A cursor splits lines into fields, for ARFF and delimited text. */
#ifndef EA_DATA_CURSOR_H
#define EA_DATA_CURSOR_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "data/dictionary.h"
#include "data/text.h"

enum { EA_BLANKS = ' ' }; /* as a delimiter: any run of spaces and tabs */

/* These are the spellings of a missing value. In delimited text, an empty cell is always one. */
typedef struct {
    ea_dictionary anywhere;
    ea_dictionary among_numbers; /* in lower case; any case matches */
    bool given; /* by the user: they hold in quotes too, and may look like numbers */
} ea_missing;

/* A cursor is a place in an ea_text, together with the dialect in which that is written. */
typedef struct {
    const char *path;
    const ea_text *text; /* NULL for a frame */
    const char *at;
    size_t line;
    bool arff;       /* either quote, backslash escapes, % comments; else CSV's doubled quotes */
    char delimiter;  /* between the fields of a row */
    char decimal;    /* '.' or ','; the other one may group digits */
    bool all_quoted; /* so quotes say nothing about a cell */
    bool raw;        /* leave escapes as they are, so that fields last */
    const ea_missing *missing;
    char *scratch; /* for free(): holds the latest field that had escapes */
} ea_cursor;

typedef struct {
    const char *text; /* good until the cursor reads the next field */
    size_t length;
    bool quoted;
} ea_field;

/* Fills err with "PATH:LINE: ..." */
__attribute__((format(printf, 3, 4))) void ea_cursor_explain(const ea_cursor *cursor, ea_error *err,
                                                             const char *format, ...);
#define ea_cursor_fail(cursor, err, ...) (ea_cursor_explain(cursor, err, __VA_ARGS__), EA_INVALID)

/* For printing a field with "%.*s". */
#define EA_FIELD(field) (int)((field).length < 60 ? (field).length : 60), (field).text

void ea_cursor_skip_blanks(ea_cursor *cursor);
/* Says whether nothing but blanks or a comment is left on this line. */
bool ea_cursor_line_done(ea_cursor *cursor);
void ea_cursor_next_line(ea_cursor *cursor);
/* Moves to the next line that holds something, and says whether that is before `end`. */
bool ea_cursor_find_content(ea_cursor *cursor, const char *end);
/* Steps over empty fields, and says whether that leaves nothing on the line. */
bool ea_cursor_only_empty_fields(ea_cursor *cursor);

/* Reads a field without the blanks around it. Unless quoted, it ends at any of `stops`. */
ea_status ea_cursor_word(ea_cursor *cursor, const char *stops, ea_field *field, ea_error *err);
/* Reads a field of a row, and stops at the delimiter, the '\n' or ARFF's '{' that follows it. */
ea_status ea_cursor_field(ea_cursor *cursor, ea_field *field, ea_error *err);

/* Says whether the field spells a missing value, in a numeric column or a nominal one. */
bool ea_field_missing(const ea_cursor *cursor, ea_field field, bool numeric);
/* Reads a number with this decimal mark. Its digits may be grouped in threes. */
bool ea_field_number(ea_field field, char decimal, double *value);
/* Reads true or t as 1, and false or f as 0. */
bool ea_field_boolean(ea_field field, double *value);
bool ea_field_is(ea_field field, const char *word); /* in any letter case */

#endif
