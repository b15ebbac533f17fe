#include "rules/panels.h"

#include <stdlib.h>

#include "base/memory.h"
#include "device/cuda.h"

#define FILE_NAME "count_panels.cu"

enum {
    SPARE_PLACE_BYTES = EA_PLACE_BYTES + sizeof(uint32_t), /* its map and its bound */
    RULES_FOR_FILLING = 128,    /* that a panel must serve, counted as if all were on planes */
    RULES_FOR_TRANSLATING = 512 /* likewise, that each multiprocessor must take through panels */
};

/* With no arrays, a layout is only measured. */
typedef struct {
    ea_panel_part *parts;
    uint16_t *keys;
    uint32_t part_count, places;
} layout;

static void add_part(layout *out, ea_filling filling, uint32_t first_map, size_t maps)
{
    if (out->parts)
        out->parts[out->part_count] =
            (ea_panel_part){first_map, (uint32_t)maps, out->places, filling};
    out->part_count++;
    out->places += filling == EA_COPY_MAPS ? (uint32_t)maps : EA_DIGIT_VALUES;
}

static void add_whole_maps(layout *out, uint32_t first, uint32_t end)
{
    for (uint32_t map = first; out->keys && map < end; map++)
        out->keys[map] = (uint16_t)(EA_WHOLE_MAP + out->places + map - first);
    for (uint32_t map = first; map < end; map += EA_DIGIT_BITS)
        add_part(out, EA_COPY_MAPS, map, ea_min(end - map, EA_DIGIT_BITS));
}

static void add_split(layout *out, const ea_attribute *attribute)
{
    uint32_t key = out->places / EA_SPLIT_PLACES * EA_SPLIT_LEVELS;
    uint32_t bounds = ea_bound_maps(attribute);
    uint32_t first_plane = attribute->first_map + bounds, planes = attribute->map_count - bounds;
    for (uint32_t i = 0; out->keys && i < attribute->map_count; i++)
        out->keys[attribute->first_map + i] = (uint16_t)(i < bounds ? key + i + 1 : key);
    size_t low_planes = ea_min(planes, EA_DIGIT_BITS);
    add_part(out, EA_HIGH_DIGIT, first_plane + EA_DIGIT_BITS, planes - low_planes);
    add_part(out, EA_LOW_DIGIT, first_plane, low_planes);
}

static bool is_split(const ea_attribute *attribute)
{
    return !ea_is_nominal(attribute) && attribute->map_count > ea_bound_maps(attribute);
}

/* The split numbers come first, and then all other maps. Returns how many are split. */
static uint32_t lay_out(layout *out, const ea_index *index, uint32_t map_count)
{
    const ea_attribute *end = index->attributes + index->attribute_count;
    for (const ea_attribute *attribute = index->attributes; attribute < end; attribute++)
        if (is_split(attribute))
            add_split(out, attribute);
    uint32_t split_count = out->places / EA_SPLIT_PLACES, first = 0;
    for (const ea_attribute *attribute = index->attributes; attribute < end; attribute++)
        if (is_split(attribute)) {
            add_whole_maps(out, first, attribute->first_map);
            first = attribute->first_map + attribute->map_count;
        }
    add_whole_maps(out, first, map_count);
    return split_count;
}

void ea_panels_init(ea_panels *panels, const ea_index *index, size_t map_count)
{
    if (!index->plane_attributes)
        return;
    for (size_t a = 0; a < index->attribute_count; a++)
        if (index->attributes[a].encoding == EA_PLANES &&
            index->attributes[a].levels > EA_SPLIT_LEVELS)
            return;
    layout size = {0};
    uint32_t split_count = lay_out(&size, index, (uint32_t)map_count);
    /* Maps that are only copied gain nothing, and many of them cost more than the planes save. */
    uint32_t split_places = split_count * EA_SPLIT_PLACES;
    if (size.places <= ea_min(EA_MAX_PLACES, split_places + split_places / 2))
        panels->layout = (ea_panel_job){.part_count = size.part_count,
                                        .map_count = (uint32_t)map_count,
                                        .split_count = split_count,
                                        .places = size.places};
}

void ea_panels_clear(ea_panels *panels, ea_device *dev)
{
    ea_buffer_free(dev, &panels->d_layout);
    ea_buffer_free(dev, &panels->d_terms);
}

static size_t key_bytes(const ea_panel_job *job)
{
    return ea_round_up(job->map_count * sizeof *job->keys, sizeof(ea_literals));
}

static ea_status upload_layout(ea_panels *panels, ea_device *dev, const ea_index *index,
                               ea_error *err)
{
    const ea_panel_job *job = &panels->layout;
    size_t parts_at = key_bytes(job), bytes = parts_at + job->part_count * sizeof *job->parts;
    char *memory = ea_alloc_zeroed(bytes, 1);
    if (!memory)
        return ea_no_memory(err, "the index");
    lay_out(&(layout){.keys = (uint16_t *)memory, .parts = (ea_panel_part *)(memory + parts_at)},
            index, job->map_count);
    ea_status status = ea_buffer_upload(dev, &panels->d_layout, memory, bytes, "the index", err);
    free(memory);
    return status;
}

static void cut_batches(ea_panel_job *job)
{
    const ea_count_job *count = &job->count;
    const ea_window *window = &count->window;
    size_t runs = window->strata ? 1 : window->subsets > 1 ? window->runs_a_subset : count->runs;
    job->subset_slots = (uint32_t)runs * count->slots;
    job->batches_a_subset = (uint32_t)ea_ceil_div(job->subset_slots, EA_PANEL_THREADS);
    job->batch_slots = (uint32_t)ea_ceil_div(job->subset_slots, job->batches_a_subset);
    job->batch_count = (uint32_t)(count->runs / runs) * job->batches_a_subset;
    job->first_piece = count->tile.first_piece;
    uint32_t end = count->tile.end_piece ? count->tile.end_piece : window->piece_count;
    job->panel_count = (end - job->first_piece) / EA_PANEL_PIECES;
}

static size_t panel_bytes(const ea_panel_job *job)
{
    return (size_t)job->places * EA_PLACE_BYTES + job->batch_slots * sizeof(uint64_t) +
           (size_t)job->spare_places * SPARE_PLACE_BYTES;
}

static size_t translation_bytes(const ea_panel_job *job)
{
    return ((size_t)job->split_count * EA_SPLIT_LEVELS + 4) * sizeof(uint32_t) + key_bytes(job);
}

/* Panels save work on the conditions that count_ranges would compare plane by plane. That must pay
 * for filling each panel, and for translating the rules. On cumulative maps they save nothing, as a
 * population has so many conditions in common that the caches serve most reads. */
static bool suits(const ea_panel_job *job, const ea_card *card)
{
    const ea_index *index = &job->count.index;
    size_t saved_rules =
        (size_t)job->batch_slots * index->plane_attributes / index->attribute_count;
    size_t panels = (size_t)job->batch_count * job->panel_count;
    return saved_rules >= RULES_FOR_FILLING &&
           panels * saved_rules >= (size_t)card->multiprocessors * RULES_FOR_TRANSLATING &&
           ea_max(panel_bytes(job), translation_bytes(job)) <= (size_t)card->shared_bytes;
}

/* A multiprocessor holds one block, so they run in waves. Starting a block takes about as long as
 * half a panel. */
static size_t blocks_a_batch(const ea_panel_job *job, size_t multiprocessors)
{
    size_t best = 1, least = SIZE_MAX;
    for (size_t blocks = 1; blocks <= ea_min(job->panel_count, multiprocessors); blocks++) {
        size_t halves = ea_ceil_div(blocks * job->batch_count, multiprocessors) *
                        (2 * ea_ceil_div(job->panel_count, blocks) + 1);
        if (halves < least)
            best = blocks, least = halves;
    }
    return best;
}

static size_t place_terms(ea_panel_job *job, void *memory)
{
    size_t bytes = 0, slots = (size_t)job->count.runs * job->count.slots;
    job->batches = ea_place_in(memory, &bytes, job->batch_count, sizeof *job->batches);
    job->common_bounds =
        ea_place_in(memory, &bytes, job->batch_count, job->spare_places * sizeof(uint32_t));
    job->terms = ea_place_in(memory, &bytes, slots,
                             (1 + 2 * (size_t)job->count.rules.term_room) * sizeof *job->terms);
    return bytes;
}

static ea_status launch(ea_cuda *cuda, const ea_card *card, const ea_panel_job *job, ea_error *err)
{
    ea_grid grid = {.blocks = job->batch_count,
                    .threads = EA_PANEL_THREADS,
                    .shared_bytes = translation_bytes(job)};
    EA_TRY(ea_cuda_launch(cuda, FILE_NAME, "translate_rules", grid, job, err));
    grid.block_rows = blocks_a_batch(job, (size_t)card->multiprocessors);
    grid.shared_bytes = panel_bytes(job);
    return ea_cuda_launch(cuda, FILE_NAME, "count_panels", grid, job, err);
}

ea_status ea_panels_count(ea_panels *panels, ea_device *dev, const ea_index *index,
                          const ea_count_job *count, bool *done, ea_error *err)
{
    const ea_card *card;
    EA_TRY(ea_cuda_card(dev->cuda, &card, err));
    ea_panel_job job = panels->layout;
    job.count = *count;
    cut_batches(&job);
    *done = false;
    if (!job.places || !suits(&job, card))
        return EA_OK;
    size_t spare = ((size_t)card->shared_bytes - panel_bytes(&job)) / SPARE_PLACE_BYTES;
    job.spare_places = (uint32_t)ea_min(spare, EA_MAX_PLACES - job.places);
    if (!panels->d_layout.at)
        EA_TRY(upload_layout(panels, dev, index, err));
    EA_TRY(ea_buffer_reserve(dev, &panels->d_terms, place_terms(&job, NULL), "rules", err));
    if (panels->d_terms.pinned) /* every panel would read them from the host */
        return EA_OK;
    job.keys = panels->d_layout.at;
    job.parts = ea_buffer_at(panels->d_layout, key_bytes(&job));
    place_terms(&job, panels->d_terms.at);
    *done = true;
    return launch(dev->cuda, card, &job, err);
}
