/* Records which line of a file each row came from, for messages. All zero is an empty record. */
#ifndef EA_DATA_LINES_H
#define EA_DATA_LINES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t row, line;
} ea_jump;

/* Only the rows that do not follow on the next line are kept. */
typedef struct {
    ea_jump *jumps; /* for free() */
    size_t count;
} ea_lines;

/* Rows must come in order. Returns false when out of memory. */
bool ea_lines_add(ea_lines *lines, size_t row, size_t line);

/* Returns 0 if the row's line is not known. */
size_t ea_line_of(const ea_lines *lines, size_t row);

#endif
