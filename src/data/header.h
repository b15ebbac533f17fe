/* A header is what a file says about its columns before its rows begin. */
#ifndef EA_DATA_HEADER_H
#define EA_DATA_HEADER_H

#include "data/cursor.h"

typedef enum {
    EA_UNDECLARED, /* read as numbers, unless it holds dates, or words are common */
    EA_NUMERIC,
    EA_NOMINAL,
    EA_STRING, /* a frame reads it as nominal cells in quotes, so that NA is a value */
    EA_DATE,
    /* No file declares these. */
    EA_NUMERIC_OR_DATE,    /* all one or all the other */
    EA_NUMERIC_OR_BOOLEAN, /* true is 1, and false is 0 */
    EA_NUMERIC_OR_MISSING, /* any word is missing */
    EA_DATE_OR_MISSING
} ea_kind;

typedef struct {
    ea_kind declared;
    size_t line;
    bool unnamed;          /* so it is called by its position */
    bool input, output;    /* KEEL lists it as one */
    ea_dictionary allowed; /* the values that ARFF declares, in their order; if empty, any */

    /* How its cells are to be read. */
    ea_kind kind;
    size_t known;  /* its cells that were not missing, on all ranks */
    size_t column; /* where they go in the table, or EA_ABSENT */
} ea_file_column;

typedef enum { EA_GUESS, EA_YES, EA_NO } ea_answer;

typedef struct {
    ea_dictionary names;
    ea_file_column *columns; /* one for each name */

    size_t first_line; /* of the rows */

    /* The remaining fields are for delimited text only. */
    bool headerless;
    bool header_unsure; /* nothing tells the first row from the others */
    bool grouped;       /* digits are grouped by commas */
    bool point_unsure;  /* every point may also group digits, and the delimiter suggests it */
    size_t skipped;     /* lines above the table, unless they are all empty */
} ea_header;

/* This is what the user says of delimited text. A field that is zero is left to be guessed. */
typedef struct {
    char delimiter, decimal;
    char likely_decimal; /* for when the file allows both */
    ea_answer header;
    bool skip_given;
    size_t skip;
} ea_text_format;

/* An empty name becomes "columnN". */
ea_status ea_header_add(ea_header *header, const ea_cursor *cursor, ea_field name, ea_error *err);
void ea_header_clear(ea_header *header);

/* Says whether the text at the cursor is ARFF, or KEEL's variant of it. */
bool ea_arff_detect(ea_cursor cursor, const char *end);

/* These set the cursor's dialect, and leave it at the first row. */
ea_status ea_arff_header(ea_cursor *cursor, const char *end, ea_header *header, ea_error *err);
ea_status ea_delimited_header(ea_cursor *cursor, const char *end, const ea_text_format *given,
                              ea_header *header, ea_error *err);

#endif
