/* Sharing numbered tasks among threads. */
#ifndef EA_BASE_PARALLEL_H
#define EA_BASE_PARALLEL_H

#include <stddef.h>

enum { EA_MAX_THREADS = 1024 };

typedef void ea_task(const void *context, size_t number);

/* Runs tasks 0 to count - 1. Each thread starts on its own consecutive share, so that in a loop of
 * calls it finds its data in its own cache, and then helps the others. */
void ea_parallel(int threads, size_t count, ea_task *task, const void *context);

#endif
