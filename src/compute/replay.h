/* Replays users' kernels on a card from a graph, which costs far less than a launch for each. */
#ifndef EA_COMPUTE_REPLAY_H
#define EA_COMPUTE_REPLAY_H

#include <stdint.h>

#include "device/device.h"

/* Until ea_replay_end, launches are only recorded. Nothing may wait for the card or free memory. */
ea_status ea_replay_begin(ea_device *dev, ea_error *err);
/* Queues what was recorded, `replays` times. Users' kernels find the count in dev->replays. */
ea_status ea_replay_end(ea_device *dev, uint64_t replays, ea_error *err);

#endif
