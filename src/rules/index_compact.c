/* Closes the gaps that removed rows leave in an index. One that has codes then builds its maps
 * anew, and one that has none packs the bits of the maps themselves. */
#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/memory.h"
#include "base/parallel.h"
#include "device/cuda.h"
#include "index_jobs.h"
#include "rules/index.h"

enum { TASK_BLOCKS = 1024, CARD_THREADS = 256, BLOCK_BYTES = EA_BLOCK_ROWS / 8 };

typedef uint64_t wide_word __attribute__((may_alias));

typedef struct {
    const ea_row_index *index;
    const ea_row_set *kept;
} packing;

static void pack_numbers(const void *context, size_t task)
{
    const packing *p = context;
    uint32_t *numbers = (uint32_t *)p->index->host.numbers;
    size_t first = task * TASK_BLOCKS * EA_BLOCK_ROWS, to = first;
    size_t end = ea_min(first + (size_t)TASK_BLOCKS * EA_BLOCK_ROWS, p->index->host.position_count);
    for (size_t position = first; position < end; position++) {
        numbers[to] = numbers[position];
        to += ea_bit(p->kept->bits, (uint32_t)position);
    }
}

void ea_index_pack_numbers(ea_row_index *index, const ea_row_set *kept)
{
    uint32_t *numbers = (uint32_t *)index->host.numbers;
    ea_parallel(index->dev->threads, ea_ceil_div(kept->block_count, TASK_BLOCKS), pack_numbers,
                &(packing){index, kept});
    for (size_t b = TASK_BLOCKS; b < kept->block_count; b += TASK_BLOCKS) {
        size_t count = kept->before[ea_min(b + TASK_BLOCKS, kept->block_count)] - kept->before[b];
        memmove(numbers + kept->before[b], numbers + b * EA_BLOCK_ROWS, count * sizeof *numbers);
    }
}

/* Takes the runs of set bits in `mask` one by one. */
static inline uint64_t extract_bits(uint64_t bits, uint64_t mask)
{
    uint64_t taken = 0;
    for (int count = 0; mask;) {
        uint64_t rest = (mask + (mask & -mask)) & mask, run = mask ^ rest;
        int first = __builtin_ctzll(run);
        taken |= (bits & run) >> first << count;
        count += 64 - __builtin_clzll(run) - first;
        mask = rest;
    }
    return taken;
}

/* Packs a map where it is, and clears the rest of it. */
#define DEFINE_PACK(name, extract)                                                                 \
    static void name(wide_word *map, size_t words, const wide_word *kept, size_t kept_words)       \
    {                                                                                              \
        size_t position = 0;                                                                       \
        uint64_t pending = 0;                                                                      \
        for (size_t w = 0; w < kept_words; w++) {                                                  \
            uint64_t bits = extract(map[w], kept[w]);                                              \
            size_t used = position % 64, count = (size_t)__builtin_popcountll(kept[w]);            \
            map[position / 64] = pending |= bits << used;                                          \
            pending = used + count < 64 ? pending : bits >> 1 >> (63 - used);                      \
            position += count;                                                                     \
        }                                                                                          \
        for (size_t w = position / 64; w < words; w++, pending = 0)                                \
            map[w] = pending;                                                                      \
    }

DEFINE_PACK(pack_portably, extract_bits)
#ifdef __x86_64__
__attribute__((target("bmi2,popcnt"))) DEFINE_PACK(pack_quickly, _pext_u64)
#endif

    static void pack_map(const void *context, size_t map)
{
    const packing *p = context;
    size_t words = (size_t)p->index->device.block_count * BLOCK_BYTES / sizeof(wide_word);
    void (*pack)(wide_word *, size_t, const wide_word *, size_t) = pack_portably;
#ifdef __x86_64__
    if (p->index->dev->simd != EA_PORTABLE && __builtin_cpu_supports("bmi2"))
        pack = pack_quickly;
#endif
    pack((wide_word *)p->index->device.maps + map * words, words, (const wide_word *)p->kept->bits,
         (size_t)p->kept->block_count * BLOCK_BYTES / sizeof(wide_word));
}

static ea_status pack_on_host(ea_row_index *index, const ea_row_set *kept, ea_error *err)
{
    char *maps = index->d_maps.at;
    size_t old_bytes = (size_t)index->device.block_count * BLOCK_BYTES;
    size_t new_bytes = (size_t)index->host.block_count * BLOCK_BYTES;
    EA_TRY(ea_device_wait(index->dev, err));
    ea_parallel(index->dev->threads, index->map_count, pack_map, &(packing){index, kept});
    for (size_t map = 1; map < index->map_count; map++)
        memmove(maps + map * new_bytes, maps + map * old_bytes, new_bytes);
    return EA_OK;
}

static ea_status launch(ea_cuda *cuda, const char *kernel, ea_compact_job job, ea_error *err)
{
    ea_grid grid = {.blocks = ea_ceil_div(job.words, CARD_THREADS), .threads = CARD_THREADS};
    return ea_cuda_launch(cuda, "move_index.cu", kernel, grid, &job, err);
}

/* A map's new place ends before the next one's old place begins, so they can go in order. */
static ea_status pack_on_card(ea_row_index *index, const ea_row_set *kept, ea_buffer *d_scratch,
                              ea_error *err)
{
    ea_device *dev = index->dev;
    size_t old_words = (size_t)index->device.block_count * EA_BLOCK_WORDS, bytes = 0;
    uint32_t new_words = index->host.block_count * EA_BLOCK_WORDS, *maps = index->d_maps.at;
    size_t blocks = kept->block_count, kept_at = ea_place(&bytes, blocks, BLOCK_BYTES);
    size_t before_at = ea_place(&bytes, blocks, sizeof *kept->before);
    size_t packed_at = ea_place(&bytes, new_words, sizeof *maps);
    EA_TRY(ea_buffer_reserve(dev, d_scratch, bytes, "the index", err));
    ea_compact_job job = {.kept = ea_buffer_at(*d_scratch, kept_at),
                          .before = ea_buffer_at(*d_scratch, before_at),
                          .packed = ea_buffer_at(*d_scratch, packed_at)};
    EA_TRY(ea_device_write(dev, (void *)job.kept, kept->bits, blocks * BLOCK_BYTES, err));
    EA_TRY(ea_device_write(dev, (void *)job.before, kept->before, blocks * sizeof *maps, err));
    EA_TRY(ea_device_clear(dev, job.packed, new_words * sizeof *maps, err));
    for (size_t map = 1; map < index->map_count; map++) {
        job.map = maps + map * old_words, job.words = (uint32_t)blocks * EA_BLOCK_WORDS;
        EA_TRY(launch(dev->cuda, "pack_map", job, err));
        job.map = maps + map * new_words, job.words = new_words;
        EA_TRY(launch(dev->cuda, "store_map", job, err));
    }
    return EA_OK;
}

ea_status ea_index_pack_maps(ea_row_index *index, const ea_row_set *kept, ea_error *err)
{
    if (!index->dev->cuda || index->streamed)
        return pack_on_host(index, kept, err);
    return pack_on_card(index, kept, &index->d_packing, err);
}
