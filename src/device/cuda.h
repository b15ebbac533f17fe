/* One CUDA card: its context, its single stream, and the kernels loaded on it. */
#ifndef EA_DEVICE_CUDA_H
#define EA_DEVICE_CUDA_H

#include "device/device.h"
#include "device/driver.h"
#include "device/nvrtc.h"
#include "replay.h"

typedef struct {
    size_t blocks, block_rows; /* the grid's x, and its y if not 0 */
    unsigned threads;
    size_t shared_bytes;
    bool together; /* all blocks run at once, so they may wait for each other */
    bool early;    /* it may start before the kernel before it ends, and calls ea_await_previous */
} ea_grid;

typedef struct ea_kernel ea_kernel; /* lives as long as its card */

/* Returns while the card is still starting. Each call below waits for that first. */
ea_status ea_cuda_new(int number, ea_cuda **out, ea_error *err);
void ea_cuda_free(ea_cuda *cuda);

ea_status ea_cuda_card(ea_cuda *cuda, const ea_card **card, ea_error *err);
/* Makes the card the thread's current one, for a library that is to queue work on its stream. */
ea_status ea_cuda_stream(ea_cuda *cuda, void **stream, ea_error *err);

/* Finds a kernel, and compiles its source on first use. The name must be a string literal. */
ea_status ea_cuda_kernel(ea_cuda *cuda, const ea_source *source, const char *name, ea_kernel **out,
                         ea_error *err);
/* Asks for this share of a multiprocessor's fast memory as shared memory, and the rest as cache. */
ea_status ea_cuda_prefer_shared(ea_cuda *cuda, ea_kernel *kernel, int percent, ea_error *err);
/* How many blocks of this shape the card can run together. */
ea_status ea_cuda_capacity(ea_cuda *cuda, ea_kernel *kernel, ea_grid grid, size_t *blocks,
                           ea_error *err);
/* Queues a kernel, whose parameters are the struct at `job` and, if it wants one, an ea_replay. */
ea_status ea_cuda_run(ea_cuda *cuda, ea_kernel *kernel, ea_grid grid, const void *job,
                      ea_error *err);
/* Finds and queues a kernel of a file that has no settings. */
ea_status ea_cuda_launch(ea_cuda *cuda, const char *file, const char *kernel, ea_grid grid,
                         const void *job, ea_error *err);

/* Launches between these calls are given `replay`. If it has a number, they are recorded in a
 * graph, which the second call runs `times` times, or until it finds the latch set. */
ea_status ea_cuda_begin_replay(ea_cuda *cuda, ea_replay replay, ea_error *err);
ea_status ea_cuda_end_replay(ea_cuda *cuda, uint64_t times, ea_error *err);

/* Rows of pinned host memory, and where they go on the card. */
typedef struct {
    void *d_to;
    const void *from;
    size_t to_pitch, from_pitch, width, height;
} ea_rectangle;

/* Copies into one of two tiles on a stream of its own, once the work before the tile's last release
 * is done. Work that is queued after this call waits for the copy. */
ea_status ea_cuda_fill_tile(ea_cuda *cuda, int tile, ea_rectangle rows, ea_error *err);
ea_status ea_cuda_release_tile(ea_cuda *cuda, int tile, ea_error *err);

/* The card's side of device.h. ea_cuda_alloc gives NULL, and no error, when the card is full. */
ea_status ea_cuda_wait(ea_cuda *cuda, ea_error *err);
ea_status ea_cuda_free_bytes(ea_cuda *cuda, size_t *bytes, ea_error *err);
ea_status ea_cuda_alloc(ea_cuda *cuda, size_t bytes, bool pinned, void **d_at, ea_error *err);
/* Returns pinned memory that only the host and copies will use, or NULL. */
void *ea_cuda_stage(ea_cuda *cuda, size_t bytes);
void ea_cuda_release(ea_cuda *cuda, void *d_at, bool pinned);
ea_status ea_cuda_write(ea_cuda *cuda, void *d_to, const void *from, size_t bytes, ea_error *err);
ea_status ea_cuda_read(ea_cuda *cuda, void *to, const void *d_from, size_t bytes, ea_error *err);
ea_status ea_cuda_clear(ea_cuda *cuda, void *d_at, size_t bytes, ea_error *err);

#endif
