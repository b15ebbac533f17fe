/* Chooses each attribute's encoding. The choice changes speed and memory, but never a count. */
#include <stdlib.h>

#include "base/memory.h"
#include "cluster/cluster.h"
#include "rule_match.h"
#include "rules/index.h"

enum {
    MIN_CPU_BUDGET_BYTES = 128 << 20,
    MOST_CPU_NUMERIC_BYTES = 160 << 20,
    MAX_DIGIT_LEVELS = 8192 /* of more, a classic rule names so many that lookups are quicker */
};

typedef struct {
    size_t attribute, extra_maps;
    bool nominal;
} upgrade;

typedef struct {
    size_t maps, numeric_maps; /* up to which a nominal attribute is upgraded, and a numeric one */
    bool streamed;
    bool
        panels; /* the numbers that a panel splits keep their planes beside their cumulative maps */
} allowance;

static uint32_t count_maps(ea_encoding encoding, uint32_t levels)
{
    switch (encoding) {
    case EA_CUMULATIVE:
        return levels - 1;
    case EA_PLANES:
        return levels > 1 ? 32 - (uint32_t)__builtin_clz(levels - 1) : 0;
    case EA_UNIONS:
        return levels / EA_UNION_VALUES * EA_UNION_MAPS + (1u << levels % EA_UNION_VALUES) - 1;
    case EA_DIGITS:
        return 32 + ea_word_count(levels);
    default:
        return 0;
    }
}

static uint32_t maps_taken(ea_encoding encoding, uint32_t levels, allowance most)
{
    bool split = encoding == EA_CUMULATIVE && levels > EA_SPLIT_PLACES && levels <= EA_SPLIT_LEVELS;
    return count_maps(encoding, levels) +
           (most.panels && split ? count_maps(EA_PLANES, levels) : 0);
}

/* Returns the quickest encoding, which is the present one if the attribute has too many levels. */
static ea_encoding quick_encoding(const ea_attribute *attribute)
{
    if (!ea_is_nominal(attribute))
        return attribute->levels <= EA_MAX_CUMULATIVE_LEVELS ? EA_CUMULATIVE : EA_PLANES;
    if (!ea_is_wide(attribute))
        return EA_UNIONS;
    return attribute->levels <= MAX_DIGIT_LEVELS ? EA_DIGITS : EA_LOOKUP;
}

/* Nominal attributes come first, as lookups are slowest, and then the cheapest. */
static int by_priority(const void *left, const void *right)
{
    const upgrade *a = left, *b = right;
    if (a->nominal != b->nominal)
        return b->nominal - a->nominal;
    if (a->extra_maps != b->extra_maps)
        return a->extra_maps < b->extra_maps ? -1 : 1;
    return a->attribute < b->attribute ? -1 : 1;
}

/* The budget is half of a card's free memory, or on the CPU eight bytes a cell. */
static ea_status default_budget(const ea_row_index *index, size_t *bytes, ea_error *err)
{
    size_t table_bytes = index->own_rows * index->table->attributes * sizeof(double);
    EA_TRY(ea_device_free_bytes(index->dev, bytes, err));
    *bytes /= 2;
    size_t least = MIN_CPU_BUDGET_BYTES / (index->table->share ? (size_t)ea_cluster.size : 1);
    if (!index->dev->cuda)
        *bytes = ea_min(*bytes, ea_max(table_bytes, least));
    return EA_OK;
}

static size_t all_quick_maps(const ea_attribute *attributes, size_t count)
{
    size_t maps = 1;
    for (const ea_attribute *attribute = attributes; attribute < attributes + count; attribute++)
        maps += count_maps(quick_encoding(attribute), attribute->levels) + attribute->has_missing;
    return maps;
}

/* Every attribute starts in its small encoding, and takes the quick one while the budget lasts. If
 * maps are streamed, numbers keep the fewest, as each is copied, but lookups are still avoided. */
static void spend(ea_attribute *attributes, size_t count, allowance most, upgrade *upgrades)
{
    size_t maps = 1;
    for (size_t a = 0; a < count; a++) {
        bool nominal = ea_is_nominal(&attributes[a]);
        uint32_t levels = attributes[a].levels, small = count_maps(attributes[a].encoding, levels);
        maps += small + attributes[a].has_missing;
        upgrades[a] =
            (upgrade){a, maps_taken(quick_encoding(&attributes[a]), levels, most) - small, nominal};
    }
    qsort(upgrades, count, sizeof *upgrades, by_priority);
    for (const upgrade *u = upgrades; u < upgrades + count; u++) {
        if (u->extra_maps &&
            (most.streamed ? !u->nominal
                           : maps + u->extra_maps > (u->nominal ? most.maps : most.numeric_maps)))
            continue;
        attributes[u->attribute].encoding = quick_encoding(&attributes[u->attribute]);
        maps += u->extra_maps;
    }
}

static void assign_maps(ea_row_index *index, ea_attribute *attribute, allowance most)
{
    attribute->first_map = (uint32_t)index->map_count;
    attribute->map_count = maps_taken(attribute->encoding, attribute->levels, most);
    index->map_count += attribute->map_count;
    index->host.plane_attributes += attribute->encoding == EA_PLANES;
    index->host.digit_attributes += attribute->encoding == EA_DIGITS;
    attribute->first_word = index->wide_words;
    index->wide_words += ea_is_wide(attribute) ? ea_word_count(attribute->levels) : 0;
    if (attribute->encoding != EA_LOOKUP) {
        attribute->missing_map = attribute->has_missing ? (uint32_t)index->map_count++ : 0;
        return;
    }
    index->has_lookups = true;
    index->lookups_need_values |= !ea_codes_suffice(attribute);
}

size_t ea_index_least_bytes(const ea_row_index *index)
{
    size_t bits = index->lean ? 0 : 8 * sizeof(uint32_t); /* of a row, starting with its number */
    for (size_t a = 0; a < index->host.attribute_count; a++) {
        const ea_attribute *attribute = &index->host.attributes[a];
        bits += (index->lean ? 0 : 8 * sizeof(uint16_t)) +
                count_maps(attribute->encoding, attribute->levels) + attribute->has_missing;
    }
    return ea_times(ea_round_up(index->own_rows, 2 * (size_t)EA_BLOCK_ROWS) / 8, bits);
}

/* A rule that has its parent's terms is not counted again, and terms depend on the encodings. So
 * ranks that sum their counts must choose alike, or one would count a rule that another skips. */
static ea_status agree_on(allowance *most, ea_error *err)
{
    size_t own[] = {most->maps, most->streamed, most->numeric_maps, most->panels}, (*all)[4];
    EA_TRY(ea_cluster_gather(own, sizeof own, (void **)&all, NULL, err));
    for (int r = 0; r < ea_cluster.size; r++) {
        most->maps = ea_min(most->maps, all[r][0]);
        most->numeric_maps = ea_min(most->numeric_maps, all[r][2]);
        most->streamed |= all[r][1] != 0;
        most->panels &= all[r][3] != 0;
    }
    free(all);
    return EA_OK;
}

ea_status ea_index_plan(ea_row_index *index, ea_attribute *attributes, ea_error *err)
{
    size_t count = index->host.attribute_count, budget_bytes = index->options.budget_bytes;
    /* The quick form of a number takes 32 times the room, which only a modest table can spare. */
    size_t numeric_bytes =
        budget_bytes == SIZE_MAX && !index->dev->cuda ? MOST_CPU_NUMERIC_BYTES : SIZE_MAX;
    if (budget_bytes == SIZE_MAX)
        EA_TRY(default_budget(index, &budget_bytes, err));
    size_t map_bytes = (ea_ceil_div(index->own_rows, EA_BLOCK_ROWS) | 1) * (EA_BLOCK_ROWS / 8);
    allowance most = {budget_bytes / map_bytes, ea_min(budget_bytes, numeric_bytes) / map_bytes,
                      index->streamed, index->dev->cuda != NULL};
    if (index->table->share)
        EA_TRY(agree_on(&most, err));
    /* Panels serve only an index in which some numbers stay planes. */
    most.panels &= !most.streamed && all_quick_maps(attributes, count) > most.numeric_maps;
    upgrade *upgrades = ea_alloc(count, sizeof *upgrades);
    if (!upgrades)
        return ea_no_memory(err, "the index");
    spend(attributes, count, most, upgrades);
    free(upgrades);
    index->map_count = 1;
    for (size_t a = 0; a < count; a++)
        assign_maps(index, &attributes[a], most);
    ea_panels_init(&index->panels, &index->host, index->map_count);
    return EA_OK;
}
