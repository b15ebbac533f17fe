#include "model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "base/memory.h"
#include "data/lattice.h"

enum { WORDS = EA_BATCH_WORDS, BATCH_ROWS = EA_BATCH_ROWS };
enum { MOST_POINTS = 1 << 16 };
enum { NO_ROWS = 0 }; /* the number of a set that stays empty */

typedef ea_batch_set row_set;

/* These are the tests on one attribute. Its sets are the missing rows, then one for each test. */
typedef struct {
    ea_dictionary distinct; /* the bytes of each cut, or of each set of nominal values */
    double *cuts;           /* if numeric: ascending from -infinity, each for the test x >= cut */
    size_t first_set;
    ea_lattice lattice;
    uint32_t *of_point; /* the level of each of its points; NULL if the cells lie on none */
} attribute_tests;

/* A row passes a clause if it is in the set `inside` and not in `outside`, or is in `also`. */
typedef struct {
    uint32_t inside, outside, also;
} term;

struct ea_matcher {
    const ea_table *table;
    ea_rule_lists lists;
    size_t attributes, set_count, workers;
    attribute_tests *tests; /* by attribute */
    term *terms;            /* of all clauses, in their order */
    size_t *first_terms;    /* by rule, and then their end */
    row_set *sets;          /* set_count for each worker */
};

/* The first functions plan the tests. */

/* The least number that an upper bound shuts out. */
static double past(double high)
{
    return nextafter(high, INFINITY);
}

static size_t bits_bytes(const ea_column *column)
{
    return (column->values.count / 32 + 1) * sizeof(uint32_t);
}

static bool add_test(attribute_tests *tests, const void *bytes, size_t size)
{
    return ea_dictionary_add(&tests->distinct, bytes, size) != EA_ABSENT;
}

static bool add_tests(ea_matcher *m, const ea_clause *clause)
{
    attribute_tests *tests = &m->tests[clause->attribute];
    if (clause->bits)
        return add_test(tests, clause->bits, bits_bytes(&m->table->columns[clause->attribute]));
    double lowest = -INFINITY, beyond = past(clause->bounds.high);
    return (tests->distinct.count || add_test(tests, &lowest, sizeof lowest)) &&
           add_test(tests, &clause->bounds.low, sizeof(double)) &&
           add_test(tests, &beyond, sizeof beyond);
}

static bool sort_cuts(attribute_tests *tests)
{
    tests->cuts = ea_alloc(tests->distinct.count, sizeof *tests->cuts);
    if (!tests->cuts)
        return false;
    for (size_t k = 0; k < tests->distinct.count; k++)
        memcpy(&tests->cuts[k], tests->distinct.words[k].text, sizeof *tests->cuts);
    qsort(tests->cuts, tests->distinct.count, sizeof *tests->cuts, ea_compare_doubles);
    return true;
}

/* How many cuts are at most x: at least 1, but 0 for NaN. */
static inline size_t level_of(const attribute_tests *tests, double x)
{
    size_t level = 0;
    for (size_t left = tests->distinct.count; left > 1; left -= left / 2)
        level += tests->cuts[level + left / 2] <= x ? left / 2 : 0;
    return level + (tests->cuts[level] <= x);
}

/* This only saves time, so a lack of memory is no fault. */
static void tabulate_levels(attribute_tests *tests, const ea_cells *cells)
{
    if (!ea_lattice_find(cells, &tests->lattice) || tests->lattice.points > MOST_POINTS)
        return;
    tests->of_point = ea_alloc(tests->lattice.points + 1, sizeof *tests->of_point);
    for (uint32_t point = 0; tests->of_point && point <= tests->lattice.points; point++)
        tests->of_point[point] =
            (uint32_t)level_of(tests, ea_lattice_value(&tests->lattice, point));
}

static term term_of(const ea_matcher *m, const ea_clause *clause)
{
    const attribute_tests *tests = &m->tests[clause->attribute];
    size_t first = tests->first_set, inside, outside = NO_ROWS;
    if (clause->bits) {
        size_t size = bits_bytes(&m->table->columns[clause->attribute]);
        inside = first + 1 + ea_dictionary_find(&tests->distinct, (const char *)clause->bits, size);
    } else {
        inside = first + level_of(tests, clause->bounds.low);
        outside = first + level_of(tests, past(clause->bounds.high));
    }
    return (term){(uint32_t)inside, (uint32_t)outside, clause->missing ? (uint32_t)first : NO_ROWS};
}

static bool find_tests(ea_matcher *m, size_t rules)
{
    for (size_t r = 0; r < rules; r++) {
        const ea_plain_rule *rule = &m->lists.rules[r];
        m->first_terms[r + 1] = m->first_terms[r] + rule->clause_count;
        for (size_t i = 0; i < rule->clause_count; i++)
            if (!add_tests(m, &rule->clauses[i]))
                return false;
    }
    m->set_count = NO_ROWS + 1;
    for (size_t a = 0; a < m->attributes; a++) {
        attribute_tests *tests = &m->tests[a];
        if (!tests->distinct.count)
            continue;
        if (!m->table->columns[a].nominal && !sort_cuts(tests))
            return false;
        if (tests->cuts)
            tabulate_levels(tests, &m->table->columns[a].cells);
        tests->first_set = m->set_count;
        m->set_count += 1 + tests->distinct.count;
    }
    return m->set_count <= UINT32_MAX;
}

static bool plan(ea_matcher *m)
{
    size_t rules = m->lists.starts[m->lists.count];
    m->tests = ea_alloc_zeroed(m->attributes, sizeof *m->tests);
    m->first_terms = ea_alloc_zeroed(rules + 1, sizeof *m->first_terms);
    if (!m->tests || !m->first_terms || !find_tests(m, rules))
        return false;
    m->terms = ea_alloc(m->first_terms[rules], sizeof *m->terms);
    m->sets = ea_alloc(ea_times(m->workers, m->set_count), sizeof *m->sets);
    if (!m->terms || !m->sets)
        return false;
    for (size_t r = 0; r < rules; r++)
        for (size_t i = 0; i < m->lists.rules[r].clause_count; i++)
            m->terms[m->first_terms[r] + i] = term_of(m, &m->lists.rules[r].clauses[i]);
    return true;
}

ea_status ea_matcher_new(const ea_table *table, ea_rule_lists lists, int threads, ea_matcher **out,
                         ea_error *err)
{
    ea_matcher *m = calloc(1, sizeof *m);
    if (!m)
        return ea_no_memory(err, "rules");
    *m = (ea_matcher){.table = table,
                      .lists = lists,
                      .attributes = table->attributes,
                      .workers = ea_min((size_t)threads, table->rows / BATCH_ROWS + 1)};
    if (!plan(m)) {
        ea_matcher_free(m);
        return ea_no_memory(err, "rules");
    }
    *out = m;
    return EA_OK;
}

/* The table may be gone by now, if both were left to a collector. */
void ea_matcher_free(ea_matcher *matcher)
{
    if (!matcher)
        return;
    for (size_t a = 0; matcher->tests && a < matcher->attributes; a++) {
        ea_dictionary_clear(&matcher->tests[a].distinct);
        free(matcher->tests[a].cuts);
        free(matcher->tests[a].of_point);
    }
    free(matcher->tests);
    free(matcher->terms);
    free(matcher->first_terms);
    free(matcher->sets);
    free(matcher);
}

/* The next functions fill the sets of a batch. */

static inline void add_row(row_set *set, size_t i)
{
    set->words[i / 64] |= (uint64_t)1 << i % 64;
}

static inline void add_set(row_set *restrict to, const row_set *restrict from)
{
    for (size_t w = 0; w < WORDS; w++)
        to->words[w] |= from->words[w];
}

/* A row goes in the set of the highest cut that it reaches, and from there to those below. */
static void fill_numeric(const attribute_tests *tests, const ea_cells *column, ea_slice batch,
                         row_set *sets)
{
    if (tests->of_point) {
        uint32_t points[BATCH_ROWS];
        ea_lattice_read(&tests->lattice, column, batch.first, batch.count, points);
        for (size_t i = 0; i < batch.count; i++)
            add_row(&sets[tests->of_point[points[i]]], i);
    } else {
        double cells[BATCH_ROWS];
        ea_cells_read(column, batch.first, batch.count, cells);
        for (size_t i = 0; i < batch.count; i++)
            add_row(&sets[level_of(tests, cells[i])], i);
    }
    for (size_t level = tests->distinct.count; level > 1; level--)
        add_set(&sets[level - 1], &sets[level]);
}

/* Rows are first grouped by value. Values that share a slot may get several groups, harmlessly. */
static void fill_nominal(const attribute_tests *tests, const ea_cells *column, ea_slice batch,
                         row_set *sets)
{
    double cells[BATCH_ROWS];
    row_set groups[BATCH_ROWS];
    uint32_t values[BATCH_ROWS];
    uint16_t slots[BATCH_ROWS] = {0}, count = 0;
    ea_cells_read(column, batch.first, batch.count, cells);
    for (size_t i = 0; i < batch.count; i++) {
        if (isnan(cells[i])) {
            add_row(&sets[0], i);
            continue;
        }
        uint32_t value = (uint32_t)cells[i];
        uint16_t *slot = &slots[value % BATCH_ROWS];
        if (*slot >= count || values[*slot] != value) {
            *slot = count++;
            values[*slot] = value;
            groups[*slot] = (row_set){0};
        }
        add_row(&groups[*slot], i);
    }
    for (size_t k = 0; k < tests->distinct.count; k++)
        for (size_t g = 0; g < count; g++)
            if (ea_bit((const uint32_t *)tests->distinct.words[k].text, values[g]))
                add_set(&sets[1 + k], &groups[g]);
}

static void fill_sets(const ea_matcher *m, ea_slice batch, row_set *sets)
{
    memset(sets, 0, m->set_count * sizeof *sets);
    for (size_t a = 0; a < m->attributes; a++) {
        const attribute_tests *tests = &m->tests[a];
        if (tests->distinct.count)
            (tests->cuts ? fill_numeric : fill_nominal)(tests, &m->table->columns[a].cells, batch,
                                                        sets + tests->first_set);
    }
}

/* The last functions decide the rows. */

static inline row_set passing(const ea_matcher *m, size_t rule, const row_set *sets, row_set rows)
{
    for (size_t t = m->first_terms[rule]; t < m->first_terms[rule + 1]; t++) {
        const row_set *inside = &sets[m->terms[t].inside], *outside = &sets[m->terms[t].outside],
                      *also = &sets[m->terms[t].also];
#pragma omp simd
        for (size_t w = 0; w < WORDS; w++)
            rows.words[w] &= (inside->words[w] & ~outside->words[w]) | also->words[w];
    }
    return rows;
}

static row_set first_rows(size_t count)
{
    row_set rows = {0};
    for (size_t w = 0; w * 64 < count; w++)
        rows.words[w] = UINT64_MAX >> (64 - ea_min(count - w * 64, 64));
    return rows;
}

ea_batch_set ea_batch_matches(const ea_match_batch *batch, size_t rule)
{
    return passing(batch->matcher, rule, batch->sets, first_rows(batch->rows.count));
}

void ea_matcher_visit(ea_matcher *matcher, ea_slice rows,
                      void (*visit)(const ea_match_batch *batch, const void *state),
                      const void *state)
{
    size_t workers = matcher->workers, batches = ea_ceil_div(rows.count, BATCH_ROWS);
#pragma omp parallel for copyin(ea_current) num_threads((int)workers)
    for (size_t worker = 0; worker < workers; worker++) {
        row_set *sets = matcher->sets + worker * matcher->set_count;
        size_t end = batches * (worker + 1) / workers * BATCH_ROWS;
        for (size_t i = batches * worker / workers * BATCH_ROWS; i < end; i += BATCH_ROWS) {
            ea_slice batch = {rows.first + i, ea_min(BATCH_ROWS, rows.count - i)};
            fill_sets(matcher, batch, sets);
            visit(&(ea_match_batch){matcher, batch, sets, worker}, state);
        }
    }
}

/* The list's `else` takes whatever is left, and so ends the loop. */
static void decide_list(const ea_match_batch *batch, size_t list, uint32_t *decided)
{
    const ea_matcher *m = batch->matcher;
    row_set open = first_rows(batch->rows.count);
    for (size_t r = m->lists.starts[list], left = batch->rows.count; left; r++) {
        row_set taken = passing(m, r, batch->sets, open);
        for (size_t w = 0; w < WORDS; w++) {
            open.words[w] &= ~taken.words[w];
            for (uint64_t bits = taken.words[w]; bits; bits &= bits - 1, left--)
                decided[w * 64 + (size_t)__builtin_ctzll(bits)] = (uint32_t)r;
        }
    }
}

typedef struct {
    ea_slice lists, rows;
    uint32_t *decided;
} deciding;

static void decide_batch(const ea_match_batch *batch, const void *state)
{
    const deciding *d = state;
    uint32_t *decided = d->decided + (batch->rows.first - d->rows.first);
    for (size_t l = 0; l < d->lists.count; l++)
        decide_list(batch, d->lists.first + l, decided + l * d->rows.count);
}

void ea_matcher_decide(ea_matcher *matcher, ea_slice lists, ea_slice rows, uint32_t *decided)
{
    ea_matcher_visit(matcher, rows, decide_batch, &(deciding){lists, rows, decided});
}

static size_t count_size(const ea_matcher *m)
{
    return m->lists.starts[m->lists.count] * ea_table_target(m->table)->values.count;
}

typedef struct {
    const char *part;
    uint32_t *counts;
} counting;

static void count_batch(const ea_match_batch *batch, const void *state)
{
    const ea_matcher *m = batch->matcher;
    const ea_column *target = ea_table_target(m->table);
    const counting *c = state;
    uint32_t *counts = c->counts + batch->worker * count_size(m), decided[BATCH_ROWS];
    double classes[BATCH_ROWS];
    ea_cells_read(&target->cells, batch->rows.first, batch->rows.count, classes);
    for (size_t l = 0; l < m->lists.count; l++) {
        decide_list(batch, l, decided);
        for (size_t i = 0; i < batch->rows.count; i++)
            counts[decided[i] * target->values.count + (uint32_t)classes[i]] +=
                ea_has_row(c->part, batch->rows.first + i);
    }
}

void ea_matcher_count(ea_matcher *matcher, const char *part, uint32_t *counts)
{
    size_t size = count_size(matcher);
    ea_matcher_visit(matcher, (ea_slice){0, matcher->table->rows}, count_batch,
                     &(counting){part, counts});
    for (size_t worker = 1; worker < matcher->workers; worker++)
        for (size_t i = 0; i < size; i++)
            counts[i] += counts[worker * size + i];
}
