#include "compute/user_kernel.h"

static ea_status find_counter(ea_device *dev, ea_kernel **kernel, ea_error *err)
{
    if (!dev->cuda)
        return ea_fail(err, EA_INVALID, "only a card replays a graph");
    return ea_cuda_kernel(dev->cuda, &(ea_source){.file = "replay.cu"}, "count_replay", kernel,
                          err);
}

ea_status ea_replay_begin(ea_device *dev, ea_error *err)
{
    ea_kernel *counter;
    EA_TRY(find_counter(dev, &counter, err));
    EA_TRY(ea_buffer_reserve(dev, &dev->replays, sizeof(uint32_t), "a replay", err));
    EA_TRY(ea_device_clear(dev, dev->replays.at, sizeof(uint32_t), err));
    return ea_cuda_begin_graph(dev->cuda, err);
}

ea_status ea_replay_end(ea_device *dev, uint64_t replays, ea_error *err)
{
    ea_kernel *counter;
    EA_TRY(find_counter(dev, &counter, err));
    ea_grid one = {.blocks = 1, .threads = 1};
    /* A failure here spoils the graph, which the next call reports. */
    if (dev->replays.at)
        ea_cuda_run(dev->cuda, counter, one, &dev->replays.at, err);
    return ea_cuda_end_graph(dev->cuda, replays, err);
}
