/* This builds and owns a table's bit-parallel index on a device. rule.h has the index's layout. */
#ifndef EA_RULES_INDEX_H
#define EA_RULES_INDEX_H

#include <math.h>

#include "device/device.h"
#include "rule_population.h"
#include "rules/levels.h"
#include "rules/panels.h"
#include "rules/row_set.h"

enum { EA_MAX_CUMULATIVE_LEVELS = 512 };

typedef struct {
    uint32_t max_levels;
    size_t budget_bytes; /* for the maps; SIZE_MAX to go by the table and the device */
    size_t large_rows;   /* a table of so many is coded in a stream, and may keep no codes */
    uint32_t copies;     /* of each row, with consecutive numbers */
    double jitter;       /* how far the numbers of all copies but the first are moved */
    uint64_t seed;       /* for shuffling the rows, and for jittering them */
} ea_index_options;

/* If the maps are streamed from the host, a card keeps these parts of them. */
typedef struct {
    ea_buffer d_resident, d_tiles[2];
    size_t room_blocks, tile_blocks; /* of each map, in the first and in each of the others */
    size_t tiles_filled, bytes_filled;
} ea_stream;

typedef struct {
    ea_device *dev;               /* borrowed */
    const ea_table *table;        /* borrowed */
    const uint32_t *order;        /* borrowed: the table's rows, shuffled and grouped by class */
    const uint32_t *class_totals; /* borrowed: how many of them each class has */
    ea_index_options options;
    ea_index host; /* has the attributes, levels and numbers only */
    ea_index device;
    size_t level_count, map_count;
    uint32_t wide_words;
    bool has_lookups, lookups_need_values;
    ea_buffer d_attributes, d_level_genes, d_level_spans, d_codes, d_numbers, d_values, d_maps;
    ea_buffer d_packing;
    ea_panels panels;

    /* Counting needs only the maps, which take far less room than the codes. An index that is lean
     * has no codes, and builds its maps from the table. */
    bool lean;

    bool streamed; /* the codes, the numbers and the maps are pinned on the host */
    ea_stream stream;

    /* If the ranks share the table, `device` has only this one's blocks, and `host` has all. */
    uint32_t own_rows;
    uint16_t *own_codes;
    ea_buffer d_seeds;
} ea_row_index;

/* Returns the table's row that is at a position. */
static inline uint32_t ea_index_row(const ea_row_index *index, size_t position)
{
    return index->order[index->host.numbers[position] / index->options.copies];
}

static inline bool ea_index_is_large(const ea_row_index *index)
{
    return index->table->rows >= index->options.large_rows;
}

/* Returns a cell's value. A jittered cell has the least value of the level that is its `code`. */
static inline double ea_index_value(const ea_row_index *index, size_t a, const ea_cells *cells,
                                    size_t position, uint16_t code)
{
    const ea_attribute *attribute = &index->host.attributes[a];
    double value = ea_cells_at(cells, ea_index_row(index, position));
    bool jittered = index->host.numbers[position] % index->options.copies &&
                    !ea_is_nominal(attribute) && !isnan(value);
    return jittered ? index->host.level_spans[attribute->first_level + code].low : value;
}

/* Codes the table and builds the maps of all rows. Clear it on failure too. */
ea_status ea_index_init(ea_row_index *index, ea_error *err);
void ea_index_clear(ea_row_index *index);

/* Rebuilds it from the positions in the set. */
ea_status ea_index_compact(ea_row_index *index, const ea_row_set *remaining, ea_error *err);

/* Rebuilds it from all rows. */
ea_status ea_index_restore(ea_row_index *index, ea_error *err);

/* Makes device.values valid until the next compaction. */
ea_status ea_index_need_values(ea_row_index *index, ea_error *err);

/* Makes device.codes and device.numbers valid from now on. */
ea_status ea_index_need_codes(ea_row_index *index, ea_error *err);

/* Gives `seed_index` the codes of just these rows, and renumbers them to suit. It is for an index
 * that is lean or shared, and in that case all ranks must call it. */
ea_status ea_index_fetch_seeds(ea_row_index *index, ea_seed_row *seeds, size_t count,
                               ea_index *seed_index, ea_error *err);

/* In index_codes.c. */

/* Its spans are borrowed from the index. */
ea_levels ea_index_levels(const ea_row_index *index, size_t a);
/* Gives the codes of a whole column, by row number. Returns false when out of memory. */
bool ea_index_code_column(const ea_row_index *index, uint32_t a, const ea_cells *cells,
                          const ea_levels *levels, int threads, uint16_t *codes);
/* Gives the code of each attribute at a position, `step` apart. */
void ea_index_code_row(const ea_row_index *index, size_t position, uint16_t *codes, size_t step);
/* Fills d_codes. */
ea_status ea_index_make_codes(ea_row_index *index, ea_error *err);

/* Gets an attribute's codes by the table's rows, and index->order. Both are where the maps are
 * built, on the card or on the host. */
typedef ea_status ea_attribute_visit(ea_row_index *index, uint32_t a, const uint16_t *by_row,
                                     const uint32_t *order, ea_error *err);
ea_status ea_index_each_attribute(ea_row_index *index, bool stoppable, ea_attribute_visit *visit,
                                  ea_error *err);

/* In index_compact.c. The maps go from the size that `device` gives to the one that `host` does. */
void ea_index_pack_numbers(ea_row_index *index, const ea_row_set *kept);
ea_status ea_index_pack_maps(ea_row_index *index, const ea_row_set *kept, ea_error *err);

/* In index_plan.c: gives each attribute its encoding and its maps. */
ea_status ea_index_plan(ea_row_index *index, ea_attribute *attributes, ea_error *err);

/* Returns the fewest bytes that the index can take on a device, lean or not as it is now. */
size_t ea_index_least_bytes(const ea_row_index *index);

/* In jitter.c: makes the codes of all copies of a column from those of its rows, in their order. */
void ea_jitter_column(const ea_row_index *index, uint32_t a, uint32_t levels, const uint16_t *plain,
                      uint16_t *codes);

/* These are in stream.c. Call the first each time that the maps have been built. */
ea_status ea_stream_prepare(ea_row_index *index, ea_error *err);
ea_status ea_stream_count(ea_row_index *index, const ea_count_job *job, bool checks, ea_error *err);

/* In index_share.c. All ranks must make each of these calls. */

/* Finds the levels, and fills in own_rows and own_codes. */
ea_status ea_index_code_share(ea_row_index *index, ea_levels *levels, ea_error *err);
/* Does what ea_index_need_values does, for this rank's blocks. */
ea_status ea_index_share_values(ea_row_index *index, ea_error *err);
/* Does what ea_index_code_row does if the position is this rank's, and else nothing. */
void ea_index_own_row(const ea_row_index *index, size_t position, uint16_t *codes, size_t step);
ea_status ea_index_sum_counts(const ea_row_index *index, uint64_t *d_sums, size_t count,
                              ea_error *err);
/* Widens each rule's matches from this rank's `own_blocks` to the `blocks` of all ranks. */
ea_status ea_index_unite_matches(const ea_row_index *index, uint32_t *matches, size_t rules,
                                 size_t own_blocks, size_t blocks, ea_error *err);

/* In index_cpu.c. If the build is `stoppable`, an interrupt leaves the maps unfinished. */
void ea_index_build_cpu(const ea_index *index, int threads, bool stoppable);
/* Writes bit p of each of a block's numbers. */
void ea_gather_plane(const uint16_t *numbers, uint32_t p, uint32_t *plane);

#endif
