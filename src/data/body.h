/* The rows of a file, parsed on several threads. */
#ifndef EA_DATA_BODY_H
#define EA_DATA_BODY_H

#include "data/header.h"
#include "data/table.h"

/* No fewer than the rows between the cursor and `end`. */
size_t ea_body_max_rows(const ea_cursor *cursor, const char *end, size_t fields);

/* Fills a table that has its columns named and ea_body_max_rows rows, and sets its real row count.
 * Decides the kind of undeclared columns. The result never depends on `threads`. */
ea_status ea_body_read(const ea_cursor *cursor, const char *end, const ea_header *header,
                       int threads, ea_table *table, ea_error *err);

#endif
