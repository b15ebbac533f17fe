/* A sample is the first rows of delimited text, split one way, from which its format is guessed. */
#ifndef EA_DATA_SAMPLE_H
#define EA_DATA_SAMPLE_H

#include "data/cursor.h"

typedef struct {
    const char *at;
    size_t line;
    size_t width;  /* its fields; 0 if its quotes make no sense */
    size_t extent; /* up to the last one that is not empty */
    size_t filled; /* those that are not empty */
    size_t first;  /* in `fields` */
} ea_sample_row;

enum { EA_SAMPLE_ROWS = 1000 }; /* at most */

/* Empty rows are left out. */
typedef struct {
    ea_cursor cursor; /* where it ends */
    ea_sample_row *rows;
    ea_field *fields;
    size_t count, field_count, field_room;
} ea_sample;

/* Takes `most` rows, or fewer of a wide file. Clear the sample on failure too. */
ea_status ea_sample_take(ea_cursor from, const char *end, size_t most, ea_sample *sample,
                         ea_error *err);
void ea_sample_clear(ea_sample *sample);

/* Returns an empty field if the row has no such column. */
ea_field ea_sample_field(const ea_sample *sample, size_t row, size_t column);

/* Returns the commonest width above 1, or else 1. */
size_t ea_sample_width(const ea_sample *sample);

/* The rest is in guess.c. The sample's table has `width` columns, and starts at row `first`. */

ea_status ea_guess_delimiter(ea_cursor *cursor, const char *end, ea_error *err);

/* What the cells say of the decimal mark. */
typedef struct {
    bool point, comma;
    bool doubtful_point; /* such as 1.200 */
    ea_field doubtful;   /* one such as 1,200, if there is any */
    size_t doubtful_line;
} ea_marks;

void ea_guess_marks(const ea_sample *sample, size_t first, ea_marks *marks);

typedef enum { EA_ROW_OF_DATA, EA_ROW_IN_DOUBT, EA_ROW_OF_NAMES } ea_row_kind;

ea_row_kind ea_guess_row_kind(const ea_sample *sample, size_t first, size_t width);

/* Says whether the first column looks like the row names of R's write.table. */
bool ea_guess_row_names(const ea_sample *sample, size_t first);

#endif
