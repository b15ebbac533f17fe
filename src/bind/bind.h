/* The border between C and Lua: the private module gpuea.core, which lua/gpuea/ wraps. The wrappers
 * give the friendly errors; here, arguments are checked so that nothing can crash. */
#ifndef EA_BIND_BIND_H
#define EA_BIND_BIND_H

#include <lauxlib.h>
#include <lua.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/context.h"
#include "data/file.h"
#include "rules/clause.h"

#define EA_MAX_EXACT 9007199254740992.0 /* 2^53 */

/* Opens Lua's own libraries, and lets `require` find ours. */
int ea_open_libraries(lua_State *L);
/* Makes a module of the functions in a list of tables that ends with NULL. */
void ea_add_module(lua_State *L, const char *name, const luaL_Reg *const *parts);
void ea_require(lua_State *L, const char *module); /* pushes it */

/* Handles. */

typedef enum {
    EA_EDITOR_HANDLE,
    EA_DEVICE_HANDLE,
    EA_TABLE_HANDLE,
    EA_RULES_HANDLE,
    EA_ROWS_HANDLE,
    EA_RULE_POPULATION_HANDLE,
    EA_DOCUMENT_HANDLE,
    EA_MATCHER_HANDLE,
    EA_POPULATION_HANDLE,
    EA_ARRAY_HANDLE,
    EA_KERNEL_HANDLE,
    EA_FILE_HANDLE,
    EA_CMAES_HANDLE,
    EA_WORKERS_HANDLE,
    EA_BYTES_HANDLE,
    EA_SUMS_HANDLE,
    EA_SOLVER_HANDLE,
    EA_GP_HANDLE
} ea_handle_type;

/* Defines a handle's `release`, as C cannot call a typed destructor through a generic pointer. */
#define EA_DEFINE_RELEASE(name, destructor)                                                        \
    static void name(void *object)                                                                 \
    {                                                                                              \
        destructor(object);                                                                        \
    }

/* Pushes an empty handle and returns where its object goes. The collector will release that. */
void *ea_push_handle(lua_State *L, ea_handle_type type, void (*release)(void *));
/* The object of an open handle. */
void *ea_check_handle(lua_State *L, int index, ea_handle_type type);
void ea_close_handle(lua_State *L, int index);
/* While the core calls back into Lua, the handle can be neither used nor freed. */
void ea_set_busy(lua_State *L, int index, bool busy);
void *ea_push_array_handle(lua_State *L); /* in array.c */
/* Tells the collector of memory that it cannot see. */
void ea_note_memory(lua_State *L, size_t bytes);

/* Calls into the core. */

__attribute__((noreturn, format(printf, 2, 3))) void ea_raise(lua_State *L, const char *format,
                                                              ...);
void ea_raise_if_failed(lua_State *L, ea_status status, const ea_error *err);

/* Runs a core call that reports to `err`. Dead handles may be holding the memory that it lacks, so
 * it gets a second try after a collection. */
#define EA_CALL(L, call)                                                                           \
    do {                                                                                           \
        ea_error failure, *err = &failure;                                                         \
        ea_status call_status = (call);                                                            \
        if (call_status == EA_NOMEM) {                                                             \
            lua_gc(L, LUA_GCCOLLECT, 0);                                                           \
            call_status = (call);                                                                  \
        }                                                                                          \
        ea_raise_if_failed(L, call_status, err);                                                   \
    } while (0)

/* Arguments. No metamethod is ever called, so no Lua code runs in the middle of a binding. */

double ea_check_number(lua_State *L, int index, const char *name, double min, double max);
uint64_t ea_check_integer(lua_State *L, int index, const char *name, double min, double max);
const char *ea_check_text(lua_State *L, int index, const char *name); /* a string with no NUL */
size_t ea_check_length(lua_State *L, int index);                      /* of a table */

/* Pushes a field of a table, and says whether it is set. */
bool ea_push_field(lua_State *L, int table, const char *key);
double ea_number_field(lua_State *L, int table, const char *key, double min, double max);
uint64_t ea_integer_field(lua_State *L, int table, const char *key, double min, double max);
bool ea_flag_field(lua_State *L, int table, const char *key);
/* The position of the field's text in a list that ends with NULL. */
int ea_choice_field(lua_State *L, int table, const char *key, const char *const *choices);

/* Pushes cleared memory that the collector owns. */
void *ea_push_scratch(lua_State *L, size_t count, size_t size);

/* Copies a list of exactly `count` numbers. `name` is for messages. */
void ea_check_numbers(lua_State *L, int index, const char *name, double *to, size_t count);
/* Reads such a list from a field. What it pushes must stay while the result is in use. */
const double *ea_numbers_field(lua_State *L, int table, const char *key, size_t count);
void ea_push_numbers(lua_State *L, const double *numbers, size_t count);

/* Results: these set a field of the table on top. */

void ea_set_number(lua_State *L, const char *key, double value);
void ea_set_flag(lua_State *L, const char *key, bool value);
void ea_set_text(lua_State *L, const char *key, const char *text);
void ea_push_counts(lua_State *L, const uint32_t *counts, size_t size);

/* Tables, in table.c. */

ea_table **ea_push_table_handle(lua_State *L);
/* Pushes a handle with the cells of a whole column, which all ranks must call for if they share it.
 */
double *ea_push_whole_column(lua_State *L, const ea_table *table, size_t column);
void ea_note_table(lua_State *L, const ea_table *table);
/* Pushes a list of all the words, or of `most` that are evenly spread. */
void ea_push_words(lua_State *L, const ea_dictionary *words, size_t most);

ea_file **ea_push_file_handle(lua_State *L); /* in file.c */

/* Applies rule lists to a table, as gpuea_predict does. The stack has the three results of
 * `prepare` in lua/gpuea/api/model.lua, from the index `first` on. In model.c. */
void ea_predict_into(lua_State *L, int first, double *values, size_t count);

/* Rules, in rule.c. */

/* Reads a list of rules, and pushes a handle that owns the result. Classes and nominal values that
 * the table lacks are an error if `strict`. */
ea_rule_list *ea_check_rules(lua_State *L, int index, const ea_table *table, bool strict);
/* Reads a list of rule lists, never strictly, and pushes two values that own the result. */
ea_rule_lists ea_check_rule_lists(lua_State *L, int index, const ea_table *table);
/* These two are for the rules of a sum, which need no class. In C they have the class 0. */
ea_rule_list *ea_check_conditions(lua_State *L, int index, const ea_table *table, bool strict);
void ea_push_conditions(lua_State *L, const ea_plain_rule *rule, const ea_table *table);
ea_rule_list *ea_push_rule_list(lua_State *L, size_t count);
void ea_push_rule(lua_State *L, const ea_plain_rule *rule, const ea_table *table);

/* Returns the bytes of a part, or NULL for false or nil, which mean all rows. In part.c. */
const char *ea_check_part(lua_State *L, int index, const ea_table *table);

/* A stratum's number from 1, or nil for all rows. In rows.c. */
size_t ea_check_stratum(lua_State *L, int index);

extern const luaL_Reg ea_handle_functions[], ea_system_functions[], ea_device_functions[],
    ea_table_functions[], ea_rows_functions[], ea_rule_population_functions[], ea_yaml_functions[],
    ea_population_functions[], ea_array_functions[], ea_pareto_functions[], ea_matrix_functions[],
    ea_program_functions[], ea_json_functions[], ea_model_functions[], ea_part_functions[],
    ea_file_functions[], ea_survey_functions[], ea_cmaes_functions[], ea_snapshot_functions[],
    ea_minimize_functions[], ea_interrupt_functions[], ea_cluster_functions[],
    ea_generated_functions[], ea_unicode_functions[], ea_measures_functions[], ea_sums_functions[],
    ea_solver_functions[], ea_gp_functions[], ea_genome_functions[], ea_tree_functions[];

/* Makes the context's Lua code raise an error, which after a second call no pcall can catch. A
 * signal handler or another thread may call it. In interrupt.c. */
void ea_interrupt(ea_context *context);
void ea_clear_interrupt(ea_context *context);

#endif
