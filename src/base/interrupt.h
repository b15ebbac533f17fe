/* Ctrl-C or a cancellation sets a flag, which long work polls between bounded steps. */
#ifndef EA_BASE_INTERRUPT_H
#define EA_BASE_INTERRUPT_H

#include "base/context.h"
#include "base/error.h"

static inline ea_status ea_poll_interrupt(ea_error *err)
{
    return ea_current->interrupted ? ea_fail(err, EA_INTERRUPTED, "interrupted") : EA_OK;
}

#endif
