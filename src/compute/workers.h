/* Workers are processes that read a point from each line, and answer with a line with its value. */
#ifndef EA_COMPUTE_WORKERS_H
#define EA_COMPUTE_WORKERS_H

#include <stddef.h>

#include "base/error.h"

typedef struct ea_workers ea_workers;

typedef struct {
    size_t answers, failures;
    char cause[200]; /* of the latest failure */
} ea_workers_record;

/* The command is a program's path, or a line for /bin/sh. Workers start when first needed.
 * With a timeout of 0, it goes by the slowest answer so far. */
ea_status ea_workers_new(const char *command, size_t count, double timeout, ea_workers **out,
                         ea_error *err);
void ea_workers_free(ea_workers *workers);

/* Each point is the text of its line, without the end.
 * A worker that dies, takes too long or answers with no number gives NaN, and is replaced. It is an
 * error if none has ever answered and many have failed. Ctrl-C ends it early. `record` gets the
 * totals of all calls so far. */
ea_status ea_workers_evaluate(ea_workers *workers, const char *const *points, size_t count,
                              double *values, ea_workers_record *record, ea_error *err);

#endif
