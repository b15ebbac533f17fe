/* The body of a file is its rows. Threads parse it, and no result depends on how many they are. */
#ifndef EA_DATA_BODY_H
#define EA_DATA_BODY_H

#include "data/header.h"
#include "data/table.h"

typedef struct ea_chunk ea_chunk;

typedef struct {
    /* The caller sets the fields of this first group. */
    const ea_header *header;
    int threads;
    bool labelled, weighted; /* a column of the file is the target, and one the weights */
    bool glance;             /* read only the first rows */
    bool shared;             /* read only this rank's share; cleared if the rows may have weights */

    bool braces;       /* it is ARFF that may have sparse or weighted rows */
    size_t max_rows;   /* that the table can come to have */
    size_t room_bytes; /* the host's memory */
    ea_cursor start;
    const char *end;
    ea_chunk *chunks;
    size_t chunk_count;
    ea_table *table;
} ea_body;

ea_status ea_body_split(const ea_cursor *cursor, const char *end, ea_body *body, ea_error *err);

/* Fills a table that has its columns named, and sets its real row count. Decides the kind of
 * undeclared columns. Weights that no column and no row gives are taken off the table. */
ea_status ea_body_read(ea_body *body, ea_table *table, ea_error *err);

void ea_body_clear(ea_body *body);

#endif
