/* Replays users' kernels on a card from a graph, which costs far less than a launch for each. */
#ifndef EA_COMPUTE_REPLAY_H
#define EA_COMPUTE_REPLAY_H

#include <stdint.h>

#include "device/device.h"

/* Until the end, launches on the card are only noted, and nothing may wait for it or free memory.
 */
ea_status ea_replay_begin(ea_device *dev, ea_error *err);
/* Queues what was noted, `replays` times. Users' kernels find the lap in dev->laps. */
ea_status ea_replay_end(ea_device *dev, uint64_t replays, ea_error *err);

#endif
