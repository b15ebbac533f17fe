/* A table is a data set in host memory. It has rows of attributes, and a class for each row.
 * If its target is numeric, all rows have the class "", and their numbers are in `response`. */
#ifndef EA_DATA_TABLE_H
#define EA_DATA_TABLE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "data/cells.h"
#include "data/dictionary.h"

enum { EA_MAX_ROWS = 2000000000, EA_MAX_ATTRIBUTES = 1000000, EA_MAX_FOLDS = 1000 };

#define EA_ROW_WEIGHTS "{weight}" /* the name of ARFF's own */

typedef enum { EA_NO_CODES, EA_LEADING_ZEROS, EA_LONG_INTEGERS } ea_codes; /* see codes.h */

typedef struct {
    char *name;
    bool nominal;
    bool date;            /* it is numeric, and its cells are seconds since 1970 */
    ea_codes codes;       /* what its file had, if the reader chose its type */
    size_t missing;       /* cells of its file, also in rows that were skipped */
    size_t unread;        /* words among those, which its kind let pass; on this rank */
    ea_cells cells;       /* finite, or NaN where missing; a nominal cell is its value's number */
    ea_dictionary values; /* of a nominal column: those that occur, in byte order */
} ea_column;

typedef struct {
    size_t row, line;
} ea_jump;

/* Records which line of a file each row came from, for messages. Only the rows that do not follow
 * on the next line are kept. All zero is an empty record. */
typedef struct {
    ea_jump *jumps; /* for free() */
    size_t count;
} ea_lines;

/* Rows must come in order. Returns false when out of memory. */
bool ea_lines_add(ea_lines *lines, size_t row, size_t line);

/* Returns 0 if the row's line is not known. */
size_t ea_line_of(const ea_lines *lines, size_t row);

typedef struct ea_table {
    int references;
    size_t rows, attributes;
    ea_column *columns;  /* the attributes, then the target, which is nominal and never missing */
    double *weights;     /* by row, finite and not negative; NULL if there are none */
    double *response;    /* by row, finite; NULL unless the target is numeric */
    ea_dictionary names; /* of the columns, in their order */
    size_t unlabelled;   /* rows of the file that were skipped for having no class */
    ea_lines lines;

    bool shared; /* it is one rank's share, and `unlabelled` and `missing` count all ranks' rows */
    size_t first_row, all_rows;
    struct ea_table *share; /* of an outline (see share.h), which borrows its names and values */
} ea_table;

/* Makes a table of `rows` rows, whose columns are still to be named and filled. */
ea_status ea_table_new(size_t rows, size_t attributes, ea_table **out, ea_error *err);
ea_table *ea_table_retain(ea_table *table);
void ea_table_free(ea_table *table); /* drops one reference */

size_t ea_table_bytes(const ea_table *table);

/* Fails, saying how much `what` needs, if the host has less memory than that. */
ea_status ea_check_room(const char *what, size_t rows, size_t bytes, ea_error *err);

/* Names the next column. A name may be used once. */
ea_status ea_table_add_column(ea_table *table, const char *name, bool nominal, ea_error *err);

/* Once the target is named: adds `weights`, still to be filled, as a numeric column after it. */
ea_status ea_table_add_weights(ea_table *table, const char *name, ea_error *err);

/* For weights that were filled as that column: moves its cells to `weights`. */
void ea_table_take_weights(ea_table *table);

/* Adds `response`, still to be filled. */
ea_status ea_table_add_response(ea_table *table, ea_error *err);

/* For a target that was filled as a numeric column: moves its cells to `response`. */
ea_status ea_table_take_response(ea_table *table, ea_error *err);

/* Adds a column with the name and the values of this one of another table, but not its cells. */
ea_status ea_table_add_like(ea_table *table, const ea_table *other, size_t column, ea_error *err);

/* These change a table that nothing else refers to yet. False when out of memory, which leaves it
 * fit only to be freed. */

bool ea_table_drop_weights(ea_table *table);
bool ea_table_drop_attributes(ea_table *table, const bool *dropped);
/* Gives each value of a nominal column a new name. Those with the same one become one value. */
bool ea_table_rename_values(ea_table *table, size_t column, const char *const *names);

/* A part selects rows of a table, with a byte for each that is 0 to leave it out. NULL is all
 * rows. The two functions after this one are in part.c. */
static inline bool ea_has_row(const char *part, size_t row)
{
    return !part || part[row];
}

/* Deals a part's rows at random into `count` folds, whose shares of each class differ by one row at
 * most. `folds` gets each row's fold from 1, and 0 for the rows outside the part. */
ea_status ea_deal_folds(const ea_table *table, const char *part, uint32_t count, uint64_t seed,
                        uint16_t *folds, ea_error *err);

/* Copies a part's rows, in order. The copy knows all the table's classes and nominal values, even
 * those that none of its rows has. */
ea_status ea_table_select(const ea_table *table, const char *part, int threads, ea_table **out,
                          ea_error *err);

static inline const ea_column *ea_table_target(const ea_table *table)
{
    return &table->columns[table->attributes];
}

#endif
