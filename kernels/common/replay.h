/* While a card replays a recorded sequence, the host queues many passes before it looks. Every
 * launch offers an ea_replay, which a kernel takes by declaring it as its second parameter. */
#ifndef EA_KERNELS_REPLAY_H
#define EA_KERNELS_REPLAY_H

#include "common.h"

typedef struct {
    const uint32_t *number;  /* of earlier launches of the graph, or NULL outside a graph */
    const uint32_t *stopped; /* a latch that ends the sequence, or NULL if it has no condition */
} ea_replay;

/* This changes only between graphs, so a kernel may read it before ea_await_previous. */
EA_INLINE uint32_t ea_replay_number(ea_replay replay)
{
    return replay.number ? *replay.number : 0;
}

/* A kernel asks this after ea_await_previous, and must then change nothing but scratch memory. */
EA_INLINE bool ea_has_stopped(ea_replay replay)
{
    return replay.stopped && *replay.stopped;
}

#endif
