#include "compute/replay.h"

#include "device/cuda.h"

static ea_status find_counter(ea_device *dev, ea_kernel **kernel, ea_error *err)
{
    if (!dev->cuda)
        return ea_fail(err, EA_INVALID, "only a card replays a graph");
    return ea_cuda_kernel(dev->cuda, &(ea_source){.file = "replay.cu"}, "count_lap", kernel, err);
}

ea_status ea_replay_begin(ea_device *dev, ea_error *err)
{
    ea_kernel *counter;
    EA_TRY(find_counter(dev, &counter, err));
    EA_TRY(ea_buffer_reserve(dev, &dev->laps, sizeof(uint32_t), "a replay", err));
    EA_TRY(ea_device_clear(dev, dev->laps.at, sizeof(uint32_t), err));
    return ea_cuda_begin_graph(dev->cuda, err);
}

ea_status ea_replay_end(ea_device *dev, uint64_t laps, ea_error *err)
{
    ea_kernel *counter;
    EA_TRY(find_counter(dev, &counter, err));
    ea_grid one = {.blocks = 1, .threads = 1};
    /* A failure here spoils the graph, which the next call reports. */
    if (dev->laps.at)
        ea_cuda_run(dev->cuda, counter, one, &dev->laps.at, err);
    return ea_cuda_end_graph(dev->cuda, laps, err);
}
