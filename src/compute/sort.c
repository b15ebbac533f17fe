#include "compute/sort.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "compute/reals.h"
#include "device/cuda.h"

enum { THREADS = EA_SORT_TILE / 2 };

/* The second half is where the CPU merges. */
size_t ea_sort_bytes(uint32_t segments, uint32_t size)
{
    return ea_times(ea_times(segments, ea_sort_room(size)), 2 * sizeof(ea_ranked));
}

static ea_status sort_on_card(ea_cuda *cuda, ea_sort_job job, bool fp64, ea_error *err)
{
    ea_source source = {.file = "sort.cu",
                        .settings = fp64 ? "#define EA_FP64 1" : "#define EA_FP64 0"};
    ea_kernel *tiles, *step;
    size_t room = ea_sort_room(job.size);
    ea_grid grid = {.blocks = ea_ceil_div(job.segments * room, EA_SORT_TILE), .threads = THREADS};
    EA_TRY(ea_cuda_kernel(cuda, &source, "sort_tiles", &tiles, err));
    EA_TRY(ea_cuda_kernel(cuda, &source, "sort_step", &step, err));
    EA_TRY(ea_cuda_run(cuda, tiles, grid, &job, err));
    for (job.span = 2 * EA_SORT_TILE; job.span <= room; job.span *= 2) {
        for (job.distance = job.span / 2; job.distance >= EA_SORT_TILE; job.distance /= 2)
            EA_TRY(ea_cuda_run(cuda, step, grid, &job, err));
        EA_TRY(ea_cuda_run(cuda, tiles, grid, &job, err));
    }
    return EA_OK;
}

typedef struct {
    ea_sort_job job;
    bool fp64;
} sorting;

/* The left run has the lower indices, so it wins ties. */
static void merge(ea_ranked *to, const ea_ranked *left, const ea_ranked *middle,
                  const ea_ranked *end)
{
    const ea_ranked *right = middle;
    while (left < middle && right < end) {
        bool from_right = right->key < left->key;
        *to++ = *(from_right ? right : left);
        right += from_right, left += !from_right;
    }
    while (left < middle)
        *to++ = *left++;
    while (right < end)
        *to++ = *right++;
}

static void sort_segment(const void *context, size_t segment)
{
    const sorting *s = context;
    size_t size = s->job.size, room = ea_sort_room(s->job.size);
    ea_ranked *home = s->job.order + segment * room, *from = home,
              *to = home + s->job.segments * room;
    for (uint32_t i = 0; i < size; i++) {
        double cost = ea_get_real(s->job.values, segment * size + i, s->fp64) * s->job.sign;
        from[i] = ea_ranked_of(isnan(cost) ? EA_INFINITE_KEY : ea_key(cost), i);
    }
    for (size_t run = 1; run < size; run *= 2) {
        for (size_t at = 0; at < size; at += 2 * run)
            merge(to + at, from + at, from + ea_min(at + run, size),
                  from + ea_min(at + 2 * run, size));
        ea_ranked *merged = to;
        to = from, from = merged;
    }
    if (from != home)
        memcpy(home, from, size * sizeof *home);
}

ea_status ea_sort(ea_device *dev, ea_sort_job job, bool fp64, ea_error *err)
{
    if (dev->cuda)
        return sort_on_card(dev->cuda, job, fp64, err);
    ea_parallel((size_t)job.segments * job.size < 2048 ? 1 : dev->threads, job.segments,
                sort_segment, &(sorting){job, fp64});
    return EA_OK;
}
