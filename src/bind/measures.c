/* The parts of measuring a model that Lua would be slow at. A block is userdata that holds doubles,
 * and a ranking is a string, as lua/gpuea/model/ranking.lua describes it. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "bind/bind.h"
#include "model/ranking.h"
#include "random.h"

typedef struct {
    size_t count;
    ea_ranking each[];
} rankings;

static void release_rankings(void *object)
{
    rankings *all = object;
    for (size_t c = 0; c < all->count; c++)
        ea_ranking_clear(&all->each[c]);
    free(all);
}

static ea_ranking *push_rankings(lua_State *L, size_t count, int capacity_index)
{
    size_t most = ea_check_integer(L, capacity_index, "capacity", EA_FEWEST_SCORES, 1 << 24);
    rankings **slot = ea_push_handle(L, EA_BYTES_HANDLE, release_rankings);
    *slot = ea_alloc_zeroed(1, sizeof **slot + count * sizeof(ea_ranking));
    if (!*slot)
        ea_raise(L, "out of host memory for ranking the rows");
    (*slot)->count = count;
    for (size_t c = 0; c < count; c++)
        (*slot)->each[c].most = most;
    return (*slot)->each;
}

static void push_ranking(lua_State *L, const ea_ranking *ranking)
{
    size_t bytes = sizeof(double) + ranking->count * sizeof(ea_score_count);
    double *numbers = ea_push_scratch(L, bytes, 1);
    numbers[0] = ranking->dropped_bits;
    ea_ranking_list(ranking, (ea_score_count *)(numbers + 1));
    lua_pushlstring(L, (const char *)numbers, bytes);
    lua_remove(L, -2);
}

/* Returns the bytes of a list's item, and how many bits it has dropped. */
static const char *check_ranking(lua_State *L, int list, size_t i, size_t *bytes, double *dropped)
{
    lua_rawgeti(L, list, (int)i + 1);
    const char *text = lua_type(L, -1) == LUA_TSTRING ? lua_tolstring(L, -1, bytes) : NULL;
    lua_pop(L, 1);
    if (!text || *bytes % sizeof(ea_score_count) != sizeof *dropped)
        ea_raise(L, "expected a list of rankings");
    memcpy(dropped, text, sizeof *dropped);
    return text;
}

static int pool_rankings(lua_State *L)
{
    size_t count = ea_check_length(L, 1), bytes;
    ea_ranking *pooled = push_rankings(L, 1, 2);
    double dropped;
    for (size_t i = 0; i < count; i++) {
        check_ranking(L, 1, i, &bytes, &dropped);
        if (dropped > pooled->dropped_bits && dropped <= EA_MOST_DROPPED_BITS)
            pooled->dropped_bits = (unsigned)dropped;
    }
    for (size_t i = 0; i < count; i++) {
        const char *text = check_ranking(L, 1, i, &bytes, &dropped);
        for (size_t at = sizeof dropped; at < bytes; at += sizeof(ea_score_count)) {
            ea_score_count rows;
            memcpy(&rows, text + at, sizeof rows);
            if (!ea_ranking_add(pooled, rows))
                ea_raise(L, "out of host memory for ranking the rows");
        }
    }
    push_ranking(L, pooled);
    ea_close_handle(L, -2);
    return 1;
}

typedef struct {
    const double *labels, *probabilities;
    size_t rows, classes;
    ea_ranking *rankings;
    atomic_bool *failed;
} ranking_job;

static void rank_class(const void *context, size_t c)
{
    const ranking_job *job = context;
    ea_ranking ranking = job->rankings[c]; /* a copy, as its neighbours share its cache line */
    bool ok = true;
    for (size_t row = 0; ok && row < job->rows; row++) {
        bool own = job->labels[row] == (double)c;
        double score = job->probabilities[row * job->classes + c];
        ok = ea_ranking_add(&ranking, (ea_score_count){score, own, !own});
    }
    job->rankings[c] = ranking;
    if (!ok)
        *job->failed = true;
}

static const double *check_block(lua_State *L, int index, size_t count)
{
    if (lua_type(L, index) != LUA_TUSERDATA || lua_objlen(L, index) / sizeof(double) != count)
        ea_raise(L, "expected a block of %zu numbers", count);
    return lua_touserdata(L, index);
}

static int rank_rows(lua_State *L)
{
    atomic_bool failed = false;
    ranking_job job = {.rows = lua_objlen(L, 1) / sizeof(double), .failed = &failed};
    job.classes = ea_check_integer(L, 3, "classes", 1, EA_MAX_ROWS);
    job.labels = check_block(L, 1, job.rows);
    job.probabilities = check_block(L, 2, job.rows * job.classes);
    int threads = (int)ea_check_integer(L, 5, "threads", 1, EA_MAX_THREADS);
    job.rankings = push_rankings(L, job.classes, 4);
    ea_parallel(job.rows < EA_FEWEST_SCORES ? 1 : threads, job.classes, rank_class, &job);
    if (failed)
        ea_raise(L, "out of host memory for ranking the rows");
    lua_createtable(L, (int)job.classes, 0);
    for (size_t c = 0; c < job.classes; c++) {
        push_ranking(L, &job.rankings[c]);
        lua_rawseti(L, -2, (int)c + 1);
    }
    ea_close_handle(L, -2);
    return 1;
}

/* The rest takes rows from a table. */

static int own_rows(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    lua_pushnumber(L, (double)table->rows);
    lua_pushnumber(L, (double)table->first_row);
    return 2;
}

static int target_block(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    size_t first = ea_check_integer(L, 2, "first", 0, (double)table->rows);
    size_t rows = ea_check_integer(L, 3, "rows", 0, (double)(table->rows - first));
    double *block = ea_push_scratch(L, rows, sizeof *block);
    if (table->response)
        memcpy(block, table->response + first, rows * sizeof *block);
    else
        ea_cells_read(&ea_table_target(table)->cells, first, rows, block);
    return 1;
}

static int copy_rows(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    size_t first = ea_integer_field(L, 2, "first", 0, (double)table->rows);
    size_t rows = ea_integer_field(L, 2, "rows", 0, (double)(table->rows - first));
    size_t copies = ea_integer_field(L, 2, "copies", 1, EA_MAX_ROWS), count = ea_check_length(L, 2);
    ea_table **slot = ea_push_table_handle(L);
    EA_CALL(L, ea_table_new(rows * copies, count, slot, err));
    for (size_t c = 0; c <= count; c++, lua_pop(L, 1)) {
        lua_rawgeti(L, 2, (int)c + 1);
        size_t from = c < count
                          ? ea_check_integer(L, -1, "attribute", 1, (double)table->attributes) - 1
                          : table->attributes;
        EA_CALL(L, ea_table_add_like(*slot, table, from, err));
        for (size_t copy = 0; copy < copies; copy++)
            if (!ea_cells_append_part(&(*slot)->columns[c].cells, &table->columns[from].cells,
                                      first, rows, NULL))
                ea_raise(L, "out of host memory for a table");
    }
    ea_note_table(L, *slot);
    return 1;
}

/* Sattolo's shuffle moves every cell, so a few rows do not understate what a column is worth. */
static int shuffle_copies(lua_State *L)
{
    const ea_table *table = ea_check_handle(L, 1, EA_TABLE_HANDLE);
    size_t a = ea_check_integer(L, 2, "attribute", 1, (double)table->attributes) - 1;
    size_t rows = ea_check_integer(L, 3, "rows", 1, (double)table->rows);
    uint64_t seed = ea_check_integer(L, 4, "seed", 0, EA_MAX_EXACT);
    size_t before = ea_check_integer(L, 5, "before", 0, EA_MAX_ROWS);
    size_t count = ea_check_integer(L, 6, "count", 0, EA_MAX_ROWS);
    ea_cells *column = &table->columns[a].cells, fresh = {0};
    double *all = ea_push_scratch(L, table->rows, sizeof *all);
    ea_cells_read(column, 0, table->rows, all);
    for (uint32_t copy = 1; copy < table->rows / rows; copy++) {
        double *cells = all + copy * rows;
        bool shuffled = copy > before && copy <= before + count;
        ea_rng rng = ea_rng_open(seed, 1, (uint32_t)(copy - before), (uint32_t)a, EA_FOR_FOLDS);
        memcpy(cells, all, rows * sizeof *cells);
        for (uint32_t row = 1; shuffled && row < rows; row++) {
            uint32_t other = ea_below(ea_rng_word(&rng), row);
            double cell = cells[row];
            cells[row] = cells[other], cells[other] = cell;
        }
    }
    bool ok = ea_cells_append(&fresh, all, table->rows);
    ea_cells_clear(ok ? column : &fresh);
    if (!ok)
        ea_raise(L, "out of host memory for a table");
    *column = fresh;
    return 0;
}

const luaL_Reg ea_measures_functions[] = {{"pool_rankings", pool_rankings},
                                          {"rank_rows", rank_rows},
                                          {"own_rows", own_rows},
                                          {"target_block", target_block},
                                          {"copy_rows", copy_rows},
                                          {"shuffle_copies", shuffle_copies},
                                          {NULL, NULL}};
