/* The ranks can share out the rows of a table, in order. Every rank must make these calls. */
#ifndef EA_DATA_SHARE_H
#define EA_DATA_SHARE_H

#include "data/table.h"

/* Marks a table as this rank's share. Its dictionaries must be the same on every rank. */
ea_status ea_table_declare_share(ea_table *share, ea_error *err);

/* Adds the words of all other ranks. */
ea_status ea_dictionary_unite(ea_dictionary *dictionary, ea_error *err);

/* Appends a whole column to `cells`. Clear those on failure too. */
ea_status ea_table_gather_column(const ea_table *share, size_t column, ea_cells *cells,
                                 ea_error *err);

/* Does the same on the rank `root` alone. */
ea_status ea_table_collect_column(const ea_table *share, size_t column, int root, ea_cells *cells,
                                  ea_error *err);

/* Gathers the rows of all ranks into one table. */
ea_status ea_table_gather(const ea_table *share, ea_table **out, ea_error *err);

/* Makes an outline, which is a table of all rows with their classes and response, but no other
 * cells. */
ea_status ea_table_outline(ea_table *share, ea_table **out, ea_error *err);

#endif
