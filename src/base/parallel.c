#include "base/parallel.h"

#include <omp.h>

#include "base/context.h"

enum { MAX_HELPED = 4 }; /* looking at every other share would cost more than it saves */

typedef struct {
    _Alignas(128) size_t next;
    size_t end;
} share;

static void drain(share *from, ea_task *task, const void *context)
{
    while (__atomic_load_n(&from->next, __ATOMIC_RELAXED) < from->end) {
        size_t number = __atomic_fetch_add(&from->next, 1, __ATOMIC_RELAXED);
        if (number < from->end)
            task(context, number);
    }
}

void ea_parallel(int threads, size_t count, ea_task *task, const void *context)
{
    if (threads == 1 || count == 1) {
        for (size_t number = 0; number < count; number++)
            task(context, number);
        return;
    }
    share shares[threads];
    for (int t = 0; t < threads; t++)
        shares[t] = (share){count * t / threads, count * (t + 1) / threads};
    ea_context *caller = ea_current;
#pragma omp parallel num_threads(threads)
    {
        ea_current = caller; /* copyin would add a barrier */
        int own = omp_get_thread_num();
        for (int t = own; t < threads; t += omp_get_num_threads()) /* OpenMP may give us fewer */
            drain(&shares[t], task, context);
        for (int t = threads / 2, tries = 0; t && tries < MAX_HELPED; t /= 2, tries++)
            drain(&shares[(own + t) % threads], task, context);
    }
}
