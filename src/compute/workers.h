/* Workers are processes that read a point from each line, and answer with a line with its values.
 */
#ifndef EA_COMPUTE_WORKERS_H
#define EA_COMPUTE_WORKERS_H

#include <stddef.h>

#include "base/error.h"

enum { EA_MAX_ANSWER_WIDTH = 32 };

typedef struct ea_workers ea_workers;

typedef struct {
    size_t answers, failures;
    char cause[200]; /* of the latest failure */
} ea_workers_record;

/* The command is a program's path, or a line for /bin/sh. Workers start when first needed.
 * With a timeout of 0, it goes by the slowest answer so far. An answer has `width` numbers. */
ea_status ea_workers_new(const char *command, size_t count, double timeout, size_t width,
                         ea_workers **out, ea_error *err);
size_t ea_workers_width(const ea_workers *workers);
void ea_workers_free(ea_workers *workers);

/* Each point is the text of its line, without the end. `values` has room for a row for each.
 * A worker that dies, takes too long or answers with no number gives NaN, and is replaced. It is an
 * error if none has ever answered and many have failed, or if several numbers are wanted and
 * another count of them comes. Ctrl-C ends it early. `record` gets the totals of all calls. */
ea_status ea_workers_evaluate(ea_workers *workers, const char *const *points, size_t count,
                              double *values, ea_workers_record *record, ea_error *err);

#endif
