/* Builds the index's maps on the CPU, one block of one attribute at a time. */
#include <string.h>

#include "base/context.h"
#include "base/memory.h"
#include "rules/index.h"

typedef uint32_t block __attribute__((vector_size(EA_BLOCK_ROWS / 8), aligned(16), may_alias));

static block *map_block(const ea_index *index, uint32_t map, uint32_t b)
{
    return (block *)index->maps + (size_t)map * index->block_count + b;
}

/* Reads a block's levels, 0 past the last row, and writes its part of the missing map. */
static void read_levels(const ea_index *index, uint32_t a, uint32_t b, uint16_t *levels)
{
    const ea_attribute *attribute = &index->attributes[a];
    const uint16_t *codes = index->codes + (size_t)a * index->row_count;
    size_t first = ea_min((size_t)b * EA_BLOCK_ROWS, index->position_count);
    size_t count = ea_min(EA_BLOCK_ROWS, index->position_count - first);
    for (size_t i = 0; i < count; i++)
        levels[i] = codes[index->numbers[first + i]];
    memset(levels + count, 0, (EA_BLOCK_ROWS - count) * sizeof *levels);
    if (!attribute->missing_map)
        return;
    block missing = {0};
    for (size_t i = 0; i < count; i++)
        if (levels[i] == EA_MISSING_CODE) {
            missing[i / 32] |= 1u << i % 32;
            levels[i] = (uint16_t)attribute->fill;
        }
    *map_block(index, attribute->missing_map, b) = missing;
}

void ea_gather_plane(const uint16_t *numbers, uint32_t p, uint32_t *plane)
{
    for (size_t i = 0; i < EA_BLOCK_ROWS / 8; i++) {
        uint64_t fours[2]; /* the product gathers bit p of eight numbers in its top byte */
        memcpy(fours, numbers + 8 * i, sizeof fours);
        uint64_t bits =
            (fours[0] >> p & 0x0001000100010001u) | (fours[1] >> p & 0x0001000100010001u) << 4;
        ((uint8_t *)plane)[i] = (uint8_t)(bits * 0x0100020004000800u >> 56);
    }
}

static void write_planes(const ea_index *index, const ea_attribute *attribute, uint32_t b,
                         const uint16_t *levels)
{
    for (uint32_t p = 0; p < attribute->map_count; p++)
        ea_gather_plane(levels, p, (uint32_t *)map_block(index, attribute->first_map + p, b));
}

static void write_sets(const ea_index *index, const ea_attribute *attribute, uint32_t b,
                       const uint16_t *levels)
{
    block equal[EA_MAX_CUMULATIVE_LEVELS], rows = {0};
    memset(equal, 0, attribute->levels * sizeof *equal);
    for (uint32_t bit = 0; bit < 32; bit++) /* so that a run of one level writes to many words */
        for (uint32_t word = 0; word < EA_BLOCK_WORDS; word++)
            ((uint32_t *)&equal[levels[32 * word + bit]])[word] |= 1u << bit;
    for (uint32_t map = attribute->map_count; map--;) {
        if (attribute->encoding == EA_CUMULATIVE) {
            rows |= equal[map + 1];
        } else {
            rows = (block){0};
            for (uint32_t set = map % EA_UNION_MAPS + 1; set; set &= set - 1)
                rows |= equal[map / EA_UNION_MAPS * EA_UNION_VALUES + __builtin_ctz(set)];
        }
        *map_block(index, attribute->first_map + map, b) = rows;
    }
}

static void write_digits(const ea_index *index, const ea_attribute *attribute, uint32_t b,
                         const uint16_t *levels)
{
    for (uint32_t map = 0; map < attribute->map_count; map++)
        *map_block(index, attribute->first_map + map, b) = (block){0};
    for (uint32_t i = 0; i < EA_BLOCK_ROWS; i++) {
        uint32_t first = attribute->first_map, bit = 1u << i % 32;
        ((uint32_t *)map_block(index, first + levels[i] % 32, b))[i / 32] |= bit;
        ((uint32_t *)map_block(index, first + 32 + levels[i] / 32, b))[i / 32] |= bit;
    }
}

void ea_index_build_cpu(const ea_index *index, int threads, bool stoppable)
{
    memset(index->maps, 0, index->block_count * sizeof(block));
#pragma omp parallel for copyin(ea_current) num_threads(threads) collapse(2) schedule(dynamic, 32)
    for (uint32_t a = 0; a < index->attribute_count; a++)
        for (uint32_t b = 0; b < index->block_count; b++) {
            const ea_attribute *attribute = &index->attributes[a];
            uint16_t levels[EA_BLOCK_ROWS];
            if (attribute->encoding == EA_LOOKUP || (stoppable && ea_current->interrupted))
                continue;
            read_levels(index, a, b, levels);
            if (attribute->encoding == EA_PLANES)
                write_planes(index, attribute, b, levels);
            else if (attribute->encoding == EA_DIGITS)
                write_digits(index, attribute, b, levels);
            else
                write_sets(index, attribute, b, levels);
        }
}
