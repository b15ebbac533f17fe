/* This is Fisher and Yates's shuffle, inside out. The rows come in stretches. All threads make the
 * draws of a stretch, and then each moves the rows of its own classes. */
#include "rules/shuffle.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "data/lattice.h"
#include "random.h"

enum { STRETCH_ROWS = 1 << 18, TASK_ROWS = 4096, BATCH_ROWS = 1024, FEW_ROWS = 1 << 16 };

/* The numbers that a class has given out so far. */
typedef struct {
    uint32_t first, count;
} numbering;

typedef struct {
    const ea_cells *labels;
    uint64_t seed;
    uint32_t class_count, movers;
    uint32_t first, rows;      /* of the stretch */
    uint32_t *classes, *words; /* by its rows */
    numbering *numberings;     /* at numbering_of */
    uint32_t *order;
} shuffling;

/* Movers are a power of two. Each has its classes side by side, a cache line from the others'. */
static size_t mover_classes(const shuffling *s)
{
    return s->class_count / s->movers + 1 + 64 / sizeof(numbering);
}

static numbering *numbering_of(const shuffling *s, uint32_t c)
{
    return s->numberings + c % s->movers * mover_classes(s) + c / s->movers;
}

static void read_classes(const shuffling *s, size_t first, size_t rows, uint32_t *classes)
{
    ea_lattice_read(&(ea_lattice){.points = s->class_count}, s->labels, first, rows, classes);
}

static void draw_some(const void *context, size_t task)
{
    const shuffling *s = context;
    uint32_t from = (uint32_t)task * TASK_ROWS, end = (uint32_t)ea_min(from + TASK_ROWS, s->rows);
    read_classes(s, s->first + from, end - from, s->classes + from);
    for (uint32_t i = from; i < end; i += 4)
        *(ea_words *)(s->words + i) =
            ea_philox(ea_counter(0, 0, s->first + i, EA_FOR_SHUFFLE), s->seed);
}

/* The places of a batch are found first, so that they are on their way to the cache together. */
static void move_own(const void *context, size_t mover)
{
    const shuffling s = *(const shuffling *)context;
    numbering *numberings = numbering_of(&s, (uint32_t)mover);
    int shift = ea_lowest_bit(s.movers);
    for (uint32_t from = 0; from < s.rows; from += BATCH_ROWS) {
        uint32_t own[BATCH_ROWS], lasts[BATCH_ROWS], places[BATCH_ROWS], count = 0;
        for (uint32_t i = from; i < ea_min(from + BATCH_ROWS, s.rows); i++) {
            own[count] = i;
            count += (s.classes[i] & (s.movers - 1)) == mover;
        }
        for (uint32_t k = 0; k < count; k++) {
            numbering *class = &numberings[s.classes[own[k]] >> shift];
            lasts[k] = class->first + class->count++;
            places[k] = class->first + ea_below(s.words[own[k]], class->count);
            __builtin_prefetch(&s.order[places[k]], 1, 2);
        }
        for (uint32_t k = 0; k < count; k++) {
            s.order[lasts[k]] = places[k] < lasts[k] ? s.order[places[k]] : 0;
            s.order[places[k]] = s.first + own[k];
        }
    }
}

static void count_classes(const shuffling *s, uint32_t *totals)
{
    for (size_t first = 0; first < s->labels->rows; first += TASK_ROWS) {
        size_t rows = ea_min(TASK_ROWS, s->labels->rows - first);
        read_classes(s, first, rows, s->classes);
        for (size_t i = 0; i < rows; i++)
            totals[s->classes[i]]++;
    }
    for (uint32_t c = 0, first = 0; c < s->class_count; first += totals[c++])
        *numbering_of(s, c) = (numbering){first, 0};
}

ea_status ea_shuffle_rows(const ea_table *table, uint64_t seed, int threads, uint32_t *order,
                          uint32_t *class_totals, ea_error *err)
{
    const ea_column *target = ea_table_target(table);
    size_t room = ea_round_up(ea_min(table->rows, STRETCH_ROWS), 4);
    shuffling s = {&target->cells, seed, (uint32_t)target->values.count, 1, .order = order};
    threads = table->rows < FEW_ROWS ? 1 : threads;
    while (s.movers < s.class_count && 2 * s.movers <= (uint32_t)threads)
        s.movers *= 2;
    s.classes = ea_alloc(room, sizeof *s.classes);
    s.words = ea_alloc(room, sizeof *s.words);
    s.numberings = ea_alloc(s.movers * mover_classes(&s), sizeof *s.numberings);
    ea_status status = s.classes && s.words && s.numberings ? EA_OK : ea_no_memory(err, "the rows");
    if (status == EA_OK)
        count_classes(&s, class_totals);
    for (; status == EA_OK && s.first < table->rows; s.first += STRETCH_ROWS) {
        s.rows = (uint32_t)ea_min(STRETCH_ROWS, table->rows - s.first);
        ea_parallel(threads, ea_ceil_div(s.rows, TASK_ROWS), draw_some, &s);
        ea_parallel(threads, s.movers, move_own, &s);
    }
    free(s.classes);
    free(s.words);
    free(s.numberings);
    return status;
}
