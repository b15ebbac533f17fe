/* This kernel builds the index's bitmaps from the codes. A thread makes one word of each map of one
 * attribute: it turns 32 codes into bit planes, and derives the other encodings from those. */
#include "rule.h"

enum { CODE_BITS = 16 };

struct planes {
    uint32_t bit[CODE_BITS], missing;
};

EA_INLINE planes read_planes(const ea_index *index, uint32_t a, uint32_t word)
{
    planes out = {};
    const uint16_t *codes = index->codes + (size_t)a * index->row_count;
    for (uint32_t i = 0; i < 32 && 32 * word + i < index->position_count; i++) {
        uint32_t code = codes[index->numbers[32 * word + i]];
        out.missing |= (uint32_t)(code == EA_MISSING_CODE) << i;
        code = code == EA_MISSING_CODE ? index->attributes[a].fill : code;
        EA_UNROLL
        for (int p = 0; p < CODE_BITS; p++)
            out.bit[p] |= (code >> p & 1) << i;
    }
    return out;
}

/* Compares from the lowest bit up, so that the highest bit that differs decides. */
EA_INLINE uint32_t at_least(const planes &codes, uint32_t level)
{
    uint32_t rows = ~0u;
    EA_UNROLL
    for (int p = 0; p < CODE_BITS; p++)
        rows = level >> p & 1 ? rows & codes.bit[p] : rows | codes.bit[p];
    return rows;
}

EA_INLINE uint32_t union_of(const planes &codes, uint32_t map)
{
    uint32_t rows = 0, first = map / EA_UNION_MAPS * EA_UNION_VALUES;
    for (uint32_t i = 0; i < EA_UNION_VALUES; i++)
        if ((map % EA_UNION_MAPS + 1) >> i & 1)
            rows |= at_least(codes, first + i) & ~at_least(codes, first + i + 1);
    return rows;
}

/* Returns the rows whose code has `digit` in the bits from `first` up to `end`. */
EA_INLINE uint32_t with_digit(const planes &codes, uint32_t digit, int first, int end)
{
    uint32_t rows = ~0u;
    EA_UNROLL
    for (int p = first; p < end; p++)
        rows &= digit >> (p - first) & 1 ? codes.bit[p] : ~codes.bit[p];
    return rows;
}

extern "C" __global__ void build_maps(const __grid_constant__ ea_index index)
{
    size_t words = (size_t)index.block_count * EA_BLOCK_WORDS;
    size_t thread = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    uint32_t a = thread / words, word = thread % words;
    if (a >= index.attribute_count)
        return;
    ea_attribute attribute = index.attributes[a];
    uint32_t *maps = index.maps + word, *own = maps + attribute.first_map * words;
    if (a == 0)
        maps[0] = 0;
    if (attribute.encoding == EA_LOOKUP)
        return;
    planes codes = read_planes(&index, a, word);
    if (attribute.missing_map)
        maps[attribute.missing_map * words] = codes.missing;
    if (attribute.encoding == EA_DIGITS) {
        for (uint32_t map = 0; map < attribute.map_count; map++)
            own[map * words] =
                map < 32 ? with_digit(codes, map, 0, 5) : with_digit(codes, map - 32, 5, CODE_BITS);
        return;
    }
    if (attribute.encoding == EA_UNIONS) {
        for (uint32_t map = 0; map < attribute.map_count; map++)
            own[map * words] = union_of(codes, map);
        return;
    }
    uint32_t bounds = ea_bound_maps(&attribute);
    for (uint32_t map = 0; map < bounds; map++)
        own[map * words] = at_least(codes, map + 1);
    EA_UNROLL
    for (uint32_t p = 0; p < CODE_BITS; p++)
        if (bounds + p < attribute.map_count)
            own[(bounds + p) * words] = codes.bit[p];
}
