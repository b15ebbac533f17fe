/* What a file says about its columns before its rows begin. */
#ifndef EA_DATA_HEADER_H
#define EA_DATA_HEADER_H

#include "data/cursor.h"
#include "data/dictionary.h"

typedef enum {
    EA_UNDECLARED, /* numeric, unless its cells turn out to be words */
    EA_NUMERIC,
    EA_NOMINAL,
    EA_UNUSABLE /* ARFF's strings and dates */
} ea_kind;

typedef struct {
    ea_kind kind;
    size_t line;
    ea_dictionary allowed; /* the values that ARFF declares; if empty, any */
    size_t column;         /* where it goes in the table, or EA_ABSENT */
} ea_file_column;

typedef struct {
    ea_dictionary names;
    ea_file_column *columns; /* one for each name */
    bool headerless;
} ea_header;

/* For faults that arise when a first row with no numbers is taken for names. */
#define EA_HEADER_HINT " (does the file lack a header?)"

ea_status ea_header_add(ea_header *header, const ea_cursor *cursor, ea_field name, ea_error *err);
void ea_header_clear(ea_header *header);

/* The name that `typed` may be a slip for, or NULL. */
const char *ea_header_near_name(const ea_header *header, const char *typed);

/* Whether the text at the cursor is ARFF. */
bool ea_arff_detect(ea_cursor cursor, const char *end);

/* These set the cursor's dialect, and leave it at the first row. */
ea_status ea_arff_header(ea_cursor *cursor, const char *end, ea_header *header, ea_error *err);
ea_status ea_csv_header(ea_cursor *cursor, const char *end, ea_header *header, ea_error *err);

#endif
