#include "compute/replay.h"

#include "device/cuda.h"

static const ea_source SOURCE = {.file = "replay.cu"};

static ea_status launch(ea_device *dev, const char *name, ea_matrix flag, ea_error *err)
{
    ea_grid one = {.blocks = 1, .threads = 1, .early = true};
    ea_pass_job job = {dev->progress.at, flag};
    return ea_cuda_launch(dev->cuda, SOURCE.file, name, one, &job, err);
}

ea_status ea_replay_begin(ea_device *dev, ea_replay_options options, ea_error *err)
{
    ea_kernel *kernel;
    if (!dev->cuda)
        return ea_fail(err, EA_INVALID, "only a card replays a graph");
    /* These are loaded now, so that they are not in the middle of a graph. */
    EA_TRY(ea_cuda_kernel(dev->cuda, &SOURCE, "end_graph", &kernel, err));
    EA_TRY(ea_cuda_kernel(dev->cuda, &SOURCE, "end_pass", &kernel, err));
    EA_TRY(ea_buffer_reserve(dev, &dev->progress, sizeof(ea_progress), "a replay", err));
    EA_TRY(ea_device_clear(dev, dev->progress.at, sizeof(ea_progress), err));
    const ea_progress *d_progress = dev->progress.at;
    ea_replay replay = {options.times > 1 ? &d_progress->graphs : NULL,
                        options.can_stop ? &d_progress->stopped : NULL};
    return ea_cuda_begin_replay(dev->cuda, replay, err);
}

ea_status ea_replay_pass(ea_array *flag, ea_error *err)
{
    if (!flag->dev->progress.at)
        return ea_fail(err, EA_INVALID, "the flag's device is not replaying a sequence");
    EA_TRY(ea_array_open(flag, true, err));
    return launch(flag->dev, "end_pass", flag->matrix, err);
}

ea_status ea_replay_end(ea_device *dev, ea_replay_options options, bool complete, ea_error *err)
{
    /* A failure here spoils the graph, which the next call reports. */
    if (options.times > 1)
        launch(dev, "end_graph", (ea_matrix){0}, err);
    return ea_cuda_end_replay(dev->cuda, complete ? options.times : 0, err);
}

ea_status ea_replay_progress(ea_device *dev, ea_progress *progress, ea_error *err)
{
    *progress = (ea_progress){0};
    if (!dev->progress.at)
        return EA_OK;
    return ea_device_read(dev, progress, dev->progress.at, sizeof *progress, err);
}
