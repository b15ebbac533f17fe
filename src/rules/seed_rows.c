/* Choosing the rows that new rules are built around. */
#include <stdlib.h>

#include "base/memory.h"
#include "rule_genes.h"
#include "rules/population.h"

/* A class that rules may predict, and that has rows left. */
typedef struct {
    uint32_t class_id, rows, rows_before, drawn;
} source;

static source *pick_source(source *sources, uint32_t count, ea_seeding seeding, uint32_t word)
{
    if (seeding != EA_SEED_BY_FREQUENCY)
        return &sources[ea_below(word, count)];
    uint32_t row = ea_below(word, sources[count - 1].rows_before + sources[count - 1].rows), at = 0;
    for (uint32_t left = count; left > 1; left -= left / 2)
        at += sources[at + left / 2].rows_before <= row ? left / 2 : 0;
    return &sources[at];
}

/* Draws without replacement, and starts over when a class is used up. */
static void pick_for_run(const ea_live *live, const ea_runs *population, uint32_t run,
                         ea_seeding seeding, source *sources, uint32_t count, ea_seed_row *out)
{
    ea_rng rng = ea_rng_open(population->seed, run, 0, 0, EA_FOR_SEED_ROW);
    uint64_t key = ea_rng_seed(&rng);
    for (uint32_t i = 0; i < count; i++)
        sources[i].drawn = 0;
    for (uint32_t i = 0; i < population->size; i++) {
        source *from = pick_source(sources, count, seeding, ea_rng_word(&rng));
        ea_shuffle orders = ea_shuffle_of(from->rows, key ^ (uint64_t)from->class_id << 32);
        uint32_t k = ea_shuffled(ea_shuffle_number(orders, from->drawn / from->rows),
                                 from->drawn % from->rows);
        from->drawn++;
        out[i].class_id = from->class_id;
        out[i].position =
            seeding == EA_SEED_NONE ? EA_NO_ROW : ea_live_find(live, from->class_id, k);
    }
}

ea_status ea_pick_seed_rows(const ea_live *live, const ea_runs *population, ea_seeding seeding,
                            ea_seed_row *seed_rows, ea_error *err)
{
    source *sources = ea_alloc(live->class_count, sizeof *sources);
    uint32_t count = 0, rows = 0;
    if (!sources)
        return ea_no_memory(err, "a population");
    for (uint32_t c = 0; c < live->class_count; c++) {
        if (c == population->default_class || !live->class_rows[c])
            continue;
        sources[count++] = (source){c, live->class_rows[c], rows, 0};
        rows += live->class_rows[c];
    }
    for (uint32_t run = 0; count && run < population->runs; run++)
        pick_for_run(live, population, run, seeding, sources, count,
                     seed_rows + (size_t)run * population->size);
    free(sources);
    if (!count)
        return ea_fail(err, EA_INVALID, "no rows are left of any class that a rule may predict");
    return EA_OK;
}
