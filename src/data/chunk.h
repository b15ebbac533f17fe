/* A chunk is a run of whole rows of a file, which one thread parses into its part of a table. */
#ifndef EA_DATA_CHUNK_H
#define EA_DATA_CHUNK_H

#include "data/body.h"

/* These kinds of cell are counted in each column, to choose its type. */
enum {
    EA_WORDS, /* neither missing nor of the column's present type */
    EA_DATES, /* among those words */
    EA_PADDED,
    EA_LONG,
    EA_KNOWN,
    EA_COUNTS
};

enum { EA_TYPE_SAMPLE_ROWS = 1000 }; /* the first rows choose a type, which all rows may change */

/* Says whether the counts call for another type than the column was parsed as, and sets that. In
 * body.c. */
bool ea_retype(ea_column *column, const ea_file_column *source, const uint64_t *counts);

/* This is what a chunk has seen in one column of the file. */
typedef struct {
    ea_cells cells; /* of the labelled rows */
    enum { EA_QUICK_NUMBERS, EA_QUICK_VALUES, EA_NOT_QUICK } quick;
    bool wanted, nominal, date;
    size_t numbers_ahead; /* columns of quick numbers in a row from this one, but not the last */
    ea_dictionary values; /* nominal cells hold numbers of this, not of the table's dictionary */
    size_t missing, unread, counts[EA_KNOWN];
    uint8_t *of_letter; /* NULL, or by ASCII code: 1 + the number of a one-letter value, or 0 */
    const char *first_word;
    size_t first_word_line;
} ea_chunk_column;

struct ea_chunk {
    ea_cursor start;
    const char *end;
    size_t most_rows, rows, unlabelled;
    ea_chunk_column *columns;
    ea_cells weights; /* if no column has them */
    ea_lines lines;   /* of its labelled rows */
    bool row_weights; /* some row has one other than 1 */
    ea_status status;
    ea_error error;
};

/* Parses up to `max_rows` rows, afresh each time, and sets the chunk's status. */
void ea_chunk_parse(ea_chunk *chunk, const ea_body *body, size_t max_rows);
void ea_chunk_clear(ea_chunk *chunk, const ea_header *header);

/* Fails, naming the first word in column `c` of the file. */
ea_status ea_chunk_refuse_word(const ea_chunk *chunk, const ea_header *header, size_t c,
                               ea_error *err);

#endif
