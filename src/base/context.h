/* The state of one instance of the engine, of which a process may have many. */
#ifndef EA_BASE_CONTEXT_H
#define EA_BASE_CONTEXT_H

#include <stddef.h>

#include "base/error.h"

typedef enum {
    EA_INTERRUPT_SEEN,    /* Lua code has noticed the interrupt or the held signal */
    EA_INTERRUPT_CLEARED, /* it has been dealt with, and the next one is to be caught */
    EA_SIGNALS_HELD,
    EA_SIGNALS_RELEASED
} ea_interrupt_event;

typedef struct {
    struct lua_State *L;
    struct ea_job *job;       /* the ranks that share its work */
    double started;           /* on the clock of ea_now */
    const char *shell_prefix; /* goes before each of the user's shell commands */
    size_t unseen_bytes;      /* held by handles, and not yet told to Lua's collector */

    /* Signal handlers and other threads use these three. While a search is `holding` signals, the
     * first SIGINT or SIGTERM only goes in `held_signal`, so that it can end after a whole step. */
    _Atomic int interrupted, holding, held_signal;
    void (*observer)(ea_interrupt_event event); /* NULL unless its owner handles signals */

    /* Lua's errors are plain text, which may be caught and raised again with more in front. So the
     * last cause is noted here, and a host's error is of its kind if it still has that text. */
    ea_status cause_kind;
    ea_error cause;
} ea_context;

/* The context that this thread is working for. ea_parallel passes it on to its threads, and every
 * other OpenMP region must say copyin(ea_current). */
extern _Thread_local ea_context *ea_current;

/* Ctrl-C or a cancellation sets a flag, which long work polls between bounded steps. */
static inline ea_status ea_poll_interrupt(ea_error *err)
{
    return ea_current->interrupted ? ea_fail(err, EA_INTERRUPTED, "interrupted") : EA_OK;
}

double ea_now(void); /* seconds on a monotonic clock */

#endif
