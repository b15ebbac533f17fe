/* Chooses the seed rows that new rules are built around. */
#include <omp.h>
#include <stdlib.h>

#include "base/context.h"
#include "base/memory.h"
#include "rule_genes.h"
#include "rules/population.h"

enum { MIN_SHARED_RUNS = 4 }; /* fewer are done sooner than threads wake */

/* A source is a class that rules may predict, and that has rows left. */
typedef struct {
    uint32_t class_id, rows, rows_before, drawn;
} source;

static uint32_t find_sources(const ea_list *list, uint32_t default_class, source *sources)
{
    const ea_row_set *remaining = ea_list_rows(list);
    uint32_t count = 0, rows = 0;
    for (uint32_t c = 0; c < remaining->class_count; c++) {
        bool wanted =
            list->focus_class == EA_NO_CLASS ? c != default_class : c == list->focus_class;
        if (!wanted || !remaining->class_rows[c])
            continue;
        sources[count++] = (source){c, remaining->class_rows[c], rows, 0};
        rows += remaining->class_rows[c];
    }
    return count;
}

static source *pick_source(source *sources, uint32_t count, ea_seeding seeding, uint32_t word)
{
    if (seeding != EA_SEED_BY_FREQUENCY)
        return &sources[ea_below(word, count)];
    uint32_t row = ea_below(word, sources[count - 1].rows_before + sources[count - 1].rows), at = 0;
    for (uint32_t left = count; left > 1; left -= left / 2)
        at += sources[at + left / 2].rows_before <= row ? left / 2 : 0;
    return &sources[at];
}

/* Draws without replacement, and starts over when a class is used up. Says whether it found any. */
static bool pick_for_run(const ea_list *list, const ea_runs *population, uint32_t run,
                         uint32_t default_class, ea_seeding seeding, source *sources,
                         ea_seed_row *out)
{
    uint32_t count = find_sources(list, default_class, sources);
    ea_rng rng = ea_run_rng(population, run, 0, 0, EA_FOR_SEED_ROW);
    uint64_t key = ea_rng_seed(&rng);
    out[0] = (ea_seed_row){EA_NO_ROW, EA_NO_CLASS};
    for (uint32_t i = 0; count && i < population->size; i++) {
        source *from = pick_source(sources, count, seeding, ea_rng_word(&rng));
        ea_shuffle orders = ea_shuffle_of(from->rows, key ^ (uint64_t)from->class_id << 32);
        uint32_t k = ea_shuffled(ea_shuffle_number(orders, from->drawn / from->rows),
                                 from->drawn % from->rows);
        from->drawn++;
        out[i].class_id = from->class_id;
        out[i].position = seeding == EA_SEED_NONE
                              ? EA_NO_ROW
                              : ea_row_set_find(ea_list_rows(list), from->class_id, k);
    }
    return count > 0;
}

ea_status ea_pick_seed_rows(const ea_rows *rows, const ea_runs *population, const ea_goal *goals,
                            ea_seeding seeding, ea_seed_row *seed_rows, ea_error *err)
{
    int threads = population->runs < MIN_SHARED_RUNS ? 1 : rows->dev->threads;
    source *sources = ea_alloc((size_t)threads * rows->class_count, sizeof *sources);
    bool found = false;
    if (!sources)
        return ea_no_memory(err, "a population");
#pragma omp parallel for copyin(ea_current) num_threads(threads) schedule(dynamic)                 \
    reduction(|                                                                                    \
              : found)
    for (uint32_t run = 0; run < population->runs; run++) {
        uint32_t l = run / population->runs_a_list;
        found |= pick_for_run(&rows->lists[l], population, run,
                              goals ? goals[l].default_class : population->default_class, seeding,
                              sources + (size_t)omp_get_thread_num() * rows->class_count,
                              seed_rows + (size_t)run * population->size);
    }
    free(sources);
    if (!found && !goals)
        return ea_fail(err, EA_INVALID, "no rows are left of any class that a rule may predict");
    return EA_OK;
}
