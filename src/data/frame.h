/* A frame is columns in the caller's memory. It stands in for the text of a file (file.h), and each
 * column is read as the same column of a CSV file would be. */
#ifndef EA_DATA_FRAME_H
#define EA_DATA_FRAME_H

#include "data/file.h"
#include "data/piece.h"

struct ea_frame {
    size_t rows;
    size_t *starts;          /* the first piece of each column, and then the end of the last */
    ea_frame_piece pieces[]; /* followed by their categories and `starts` */
};

/* Makes a file whose header is read already. It copies the pieces, and borrows their memory. */
ea_status ea_frame_open(const ea_frame_piece *pieces, size_t count, size_t rows, ea_file **out,
                        ea_error *err);

/* Says whether a column's cells, or its categories, are stored as numbers. */
bool ea_frame_has_numbers(const ea_frame *frame, size_t column);

/* Fills a table that has its columns named and the frame's rows. In frame_rows.c. */
ea_status ea_frame_read(const ea_file *file, const ea_plan *plan, ea_table *table, ea_error *err);

/* This is one column on its way from a frame to a table. */
typedef struct {
    const ea_file *file;
    const ea_frame_piece *first, *end;
    ea_kind kind;
    ea_column *column;
    const char *labelled; /* the part of the rows to keep (see table.h) */
    bool copied;          /* its cells are numbers or dates, which need no reading */
    bool extreme;         /* one of those is so large that it needs a second look */
} ea_intake;

/* Fails with "NAME: row ROW: COLUMN: ...". */
__attribute__((format(printf, 4, 5))) ea_status
ea_intake_fail(const ea_intake *intake, size_t row, ea_error *err, const char *format, ...);

/* Drops the cells of the rows that have no label. */
ea_status ea_intake_skip_rows(const ea_intake *intake, ea_error *err);

/* Reads a column by the texts of its distinct cells, and skips rows. In frame_words.c. */
ea_status ea_intake_words(const ea_intake *intake, ea_error *err);

#endif
