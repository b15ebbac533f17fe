#include "compute/sort.h"

#include <string.h>

#include "base/context.h"
#include "base/memory.h"
#include "device/cuda.h"

/* Passes go back and forth between two halves. */
size_t ea_sort_bytes(uint32_t segments, uint32_t size)
{
    return ea_times(ea_times(segments, size), 2 * sizeof(ea_ranked));
}

/* A card sorts tiles, and then merges up to `ways` runs at a time. Long tiles and wide merges save
 * launches but cost comparisons, so they pay only while the card has threads to spare. */
typedef struct {
    size_t most_entries, single_tile, tile, ways;
} card_plan;

static const card_plan plans[] = {
    {1 << 14, EA_MAX_SORT_TILE, 512, 32}, {1 << 18, 256, 128, 8}, {SIZE_MAX, 128, 128, 4}};

static card_plan plan_for(const ea_sort_job *job)
{
    const card_plan *fitting = plans;
    while ((size_t)job->segments * job->size > fitting->most_entries)
        fitting++;
    card_plan plan = *fitting;
    if (job->size <= plan.single_tile)
        plan.tile = ea_round_up(job->size, 32);
    return plan;
}

/* Launches a pass that has `later` others after it. The last one writes to the first half. */
static ea_status launch(ea_cuda *cuda, const char *kernel, size_t threads, size_t later,
                        ea_sort_pass *pass, ea_error *err)
{
    const ea_sort_job *job = &pass->job;
    ea_grid grid = {.blocks = job->segments * ea_ceil_div(job->size, 32),
                    .threads = (unsigned)threads,
                    .early = true};
    pass->from = pass->to;
    pass->to = !later && job->to.at ? NULL : job->order + later % 2 * job->segments * job->size;
    return ea_cuda_launch(cuda, "sort.cu", kernel, grid, pass, err);
}

static ea_status sort_on_card(ea_cuda *cuda, const ea_sort_job *job, ea_error *err)
{
    card_plan plan = plan_for(job);
    size_t passes = job->keys.columns;
    for (size_t run = plan.tile; run < job->size; run *= plan.ways)
        passes += job->keys.columns;
    ea_sort_pass pass = {.job = *job};
    for (pass.column = job->keys.columns; pass.column--;) {
        pass.job.keep = pass.column ? job->size : job->keep;
        EA_TRY(launch(cuda, "sort_tiles", plan.tile, --passes, &pass, err));
        for (size_t run = plan.tile; run < job->size; run *= plan.ways) {
            size_t ways = ea_min(plan.ways, ea_ceil_div(job->size, run));
            pass.run = (uint32_t)run;
            EA_TRY(launch(cuda, "merge_runs", 32 * (ways - 1), --passes, &pass, err));
        }
        if (pass.column)
            EA_TRY(ea_poll_interrupt(err));
    }
    return EA_OK;
}

enum { FEW_ENTRIES = 24, MAX_DIGIT_BITS = 11, ENTRIES_A_THREAD = 1 << 14 };

/* The two lists may be the same. */
static void insertion_sort(ea_ranked *to, const ea_ranked *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ea_ranked entry = from[i];
        size_t at = i;
        for (; at && entry.key < to[at - 1].key; at--)
            to[at] = to[at - 1];
        to[at] = entry;
    }
}

typedef struct {
    ea_ranked *list, *spare;
    size_t count, largest;
    uint32_t ends[1 << MAX_DIGIT_BITS];
} buckets;

static int bit_length(uint64_t number)
{
    return 64 - __builtin_clzll(number);
}

/* Deals the list into buckets in `spare`, unless all its keys are equal. The digit comes from the
 * range that the keys span, since costs that lie close together share most of their bits. */
static bool deal(buckets *b, size_t entries)
{
    const ea_ranked *list = b->list;
    uint64_t least = EA_LAST_KEY, most = 0;
    for (size_t i = 0; i < entries; i++) {
        least = list[i].key < least ? list[i].key : least;
        most = list[i].key > most ? list[i].key : most;
    }
    if (least == most)
        return false;
    int shift = bit_length(most - least) - (int)ea_min(bit_length(entries), MAX_DIGIT_BITS);
    shift = shift < 0 ? 0 : shift;
    b->count = ((most - least) >> shift) + 1;
    memset(b->ends, 0, b->count * sizeof *b->ends);
    for (size_t i = 0; i < entries; i++)
        b->ends[(list[i].key - least) >> shift]++;
    for (uint32_t k = 0, start = 0; k < b->count; k++) {
        uint32_t size = b->ends[k];
        b->ends[k] = start;
        b->largest = ea_max(b->largest, size);
        start += size;
    }
    for (size_t i = 0; i < entries; i++)
        b->spare[b->ends[(list[i].key - least) >> shift]++] = list[i];
    return true;
}

/* Small buckets are left to the insertion sort that brings them all back. */
static inline void sort_bucket(const void *context, size_t number)
{
    const buckets *b = context;
    size_t start = number ? b->ends[number - 1] : 0, count = b->ends[number] - start;
    if (count > FEW_ENTRIES)
        ea_sort_entries(b->spare + start, b->list + start, count, 1);
}

/* This is a stable radix sort that starts with the most significant digit. */
void ea_sort_entries(ea_ranked *list, ea_ranked *spare, size_t count, int threads)
{
    if (count <= FEW_ENTRIES) {
        insertion_sort(list, list, count);
        return;
    }
    buckets b;
    b.list = list, b.spare = spare, b.largest = 0;
    if (!deal(&b, count))
        return;
    threads = (int)ea_min((size_t)threads, count / ENTRIES_A_THREAD);
    if (threads > 1)
        ea_parallel(threads, b.count, sort_bucket, &b);
    else if (b.largest > FEW_ENTRIES) /* a call for each bucket would cost as much as the rest */
        for (size_t number = 0; number < b.count; number++)
            sort_bucket(&b, number);
    insertion_sort(list, spare, count);
}

typedef struct {
    ea_sort_job job;
    int threads; /* for each segment */
} sorting;

/* Sorts a segment by one column. If few places are needed, the list is cut back to those whenever
 * it has doubled, and later keys that cannot beat the last of them are passed over. */
static void sort_by_column(const sorting *s, size_t segment, uint32_t column)
{
    const ea_sort_job job = s->job;
    size_t start = segment * job.size, keep = column ? job.size : job.keep, count = 0;
    ea_ranked *list = job.order + start, *spare = list + (size_t)job.segments * job.size;
    uint64_t bound = EA_LAST_KEY;
    for (uint32_t i = 0; i < job.size; i++) {
        uint32_t row = column + 1 < job.keys.columns ? list[i].index : i;
        uint64_t key = ea_sort_key(&job, start + row, column);
        if (key >= bound)
            continue;
        list[count++] = ea_ranked_of(key, row);
        if (count == 2 * keep + FEW_ENTRIES) {
            ea_sort_entries(list, spare, count, s->threads);
            count = keep, bound = list[keep - 1].key;
        }
    }
    ea_sort_entries(list, spare, count, s->threads);
}

static void sort_segment(const void *context, size_t segment)
{
    const ea_sort_job job = ((const sorting *)context)->job;
    for (uint32_t column = job.keys.columns; column--;)
        sort_by_column(context, segment, column);
    for (uint32_t rank = 0; job.to.at && rank < job.keep; rank++)
        ea_place_sorted(&job, rank, job.order[rank].index);
}

/* Both devices sort by the last column first. Each later sort keeps that order among its ties. */
ea_status ea_sort(ea_device *dev, const ea_sort_job *job, ea_error *err)
{
    if (dev->cuda)
        return sort_on_card(dev->cuda, job, err);
    ea_parallel((size_t)job->segments * job->size < 2048 ? 1 : dev->threads, job->segments,
                sort_segment, &(sorting){*job, job->segments == 1 ? dev->threads : 1});
    return EA_OK;
}
