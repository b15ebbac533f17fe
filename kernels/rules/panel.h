/* A panel is 1,024 rows of the whole index, in a form that fits a block's shared memory. Each of
 * its maps has a place there. Most maps are just copied. A number that has planes is split into two
 * digits of four bits, with a cumulative map for each value of a digit, so that a bound costs three
 * maps: level >= 16 h + l if high > h, or if high >= h and low >= l. */
#ifndef EA_KERNELS_PANEL_H
#define EA_KERNELS_PANEL_H

#include "rule.h"

enum {
    EA_PANEL_PIECES = 2,
    EA_PLACE_BYTES = EA_PANEL_PIECES * EA_BLOCK_ROWS / 8,
    EA_MAX_PLACES = 2048,
    EA_PANEL_THREADS = 1024, /* and the most slots in a batch */
    EA_DIGIT_BITS = 4,
    EA_DIGIT_VALUES = 1 << EA_DIGIT_BITS,
    EA_SPLIT_PLACES = 2 * EA_DIGIT_VALUES, /* of a split number: its high digit's, then its low's */
    EA_SPLIT_LEVELS = EA_DIGIT_VALUES * EA_DIGIT_VALUES,
    EA_WHOLE_MAP = 0x8000 /* see ea_panel_job.keys */
};

typedef enum { EA_COPY_MAPS, EA_HIGH_DIGIT, EA_LOW_DIGIT } ea_filling;

/* Up to four neighbouring maps of the index are copied to a panel, or are the planes of a digit. */
typedef struct EA_ALIGNED {
    uint32_t first_map, maps, first_place, filling;
} ea_panel_part;

/* A batch is slots that are counted on the same rows, and so share panels. A bound that many of its
 * rules have in common is worked out once for each panel, in a spare place. */
typedef struct {
    uint32_t busy; /* 0 if none of its rules needs counting */
    uint32_t common_count;
} ea_batch;

typedef struct {
    ea_count_job count;
    const ea_panel_part *parts;

    /* [map]: EA_WHOLE_MAP plus its place, or the key of a bound, which is its level plus
     * EA_SPLIT_LEVELS for each split number before. A number's planes have the key of level 0. */
    const uint16_t *keys;
    uint32_t part_count, map_count, split_count;
    uint32_t places, spare_places;
    uint32_t subset_slots, batch_slots, batches_a_subset, batch_count;
    uint32_t first_piece, panel_count; /* of a subset */

    /* translate_rules writes these for count_panels. */
    ea_batch *batches;
    uint32_t *common_bounds; /* [batch][spare place] */
    ea_literals *terms;      /* [1 + 2 * term_room][slot] */
} ea_panel_job;

#endif
