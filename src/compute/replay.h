/* A card replays a recorded sequence without the host waiting for each pass. */
#ifndef EA_COMPUTE_REPLAY_H
#define EA_COMPUTE_REPLAY_H

#include "compute/array.h"
#include "replay_job.h"

typedef struct {
    uint64_t times; /* that the launches are run: more than one makes them a graph */
    bool can_stop;  /* then every kernel must heed the latch, and each pass end in ea_replay_pass */
} ea_replay_options;

/* Until ea_replay_end, nothing may wait for the card, or allocate or free memory. */
ea_status ea_replay_begin(ea_device *dev, ea_replay_options options, ea_error *err);
/* Queues the end of a pass, which stops the replay if the flag's first item is not 0. */
ea_status ea_replay_pass(ea_array *flag, ea_error *err);
/* Runs the graph, if there is one and it is `complete`. */
ea_status ea_replay_end(ea_device *dev, ea_replay_options options, bool complete, ea_error *err);
/* Waits, and says how far the last replay came. */
ea_status ea_replay_progress(ea_device *dev, ea_progress *progress, ea_error *err);

#endif
