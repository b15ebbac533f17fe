#include "bind/program.h"

#include "compute/bundled.h"
#include "compute/replay.h"

static const char *const roundings[] = {"exact", "fused", "fast", NULL};

#define QUOTED(name) #name,
static const char *const built_in[] = {EA_BUILT_IN(QUOTED) NULL};

ea_program ea_check_program(lua_State *L, int table)
{
    ea_program program = {.work = {ea_number_field(L, table, "cost", 1, 1e18),
                                   ea_number_field(L, table, "parallelism", 0, 1e18)},
                          .rounding = (ea_rounding)ea_choice_field(L, table, "rounding", roundings),
                          .fp64 = ea_flag_field(L, table, "fp64"),
                          .checks = ea_flag_field(L, table, "checks"),
                          .branches = ea_flag_field(L, table, "branches"),
                          .serial = ea_flag_field(L, table, "serial")};
    ea_push_field(L, table, "source");
    program.source = ea_check_text(L, -1, "source");
    if (ea_push_field(L, table, "data") && lua_type(L, -1) == LUA_TSTRING)
        program.data = lua_tolstring(L, -1, &program.data_bytes);
    lua_pop(L, 2);
    return program;
}

ea_problem ea_check_problem(lua_State *L, int table)
{
    ea_problem problem = {.program = ea_check_program(L, table),
                          .built_in = EA_COMPILED,
                          .native = ea_flag_field(L, table, "native"),
                          .gene_count = ea_integer_field(L, table, "dim", 1, EA_MAX_GENES),
                          .maximize = ea_flag_field(L, table, "maximize")};
    problem.lower = ea_numbers_field(L, table, "lower", problem.gene_count);
    problem.upper = ea_numbers_field(L, table, "upper", problem.gene_count);
    if (ea_flag_field(L, table, "built_in"))
        problem.built_in = ea_choice_field(L, table, "built_in", built_in);
    return problem;
}

const double *ea_check_rows(lua_State *L, int index, size_t length, size_t *count)
{
    *count = ea_check_length(L, index);
    double *rows = ea_push_scratch(L, *count, length * sizeof *rows);
    for (size_t i = 0; i < *count; i++) {
        lua_rawgeti(L, index, (int)i + 1);
        ea_check_numbers(L, lua_gettop(L), "genes", rows + i * length, length);
        lua_pop(L, 1);
    }
    return rows;
}

void ea_push_device_bytes(lua_State *L, ea_device *dev, const void *d_at, size_t size)
{
    void *copy = dev->cuda && size ? ea_push_scratch(L, size, 1) : NULL;
    if (copy)
        EA_CALL(L, ea_device_read(dev, copy, d_at, size, err));
    lua_pushlstring(L, copy ? copy : size ? d_at : "", size);
    if (copy)
        lua_remove(L, -2);
}

static uint32_t power_of_two_field(lua_State *L, int table, const char *key, uint32_t least,
                                   uint32_t most)
{
    uint32_t value =
        ea_flag_field(L, table, key) ? ea_integer_field(L, table, key, least, most) : 0;
    if (value & (value - 1))
        ea_raise(L, "%s: expected a power of two", key);
    return value;
}

ea_layout_options ea_check_overrides(lua_State *L, int table)
{
    return (ea_layout_options){.team = power_of_two_field(L, table, "team", 1, 512),
                               .threads = power_of_two_field(L, table, "threads", 32, 1024),
                               .per_thread = power_of_two_field(L, table, "per_thread", 1, 2),
                               .never_resident = ea_flag_field(L, table, "never_resident"),
                               .never_staged = ea_flag_field(L, table, "never_staged")};
}

int ea_push_fault(lua_State *L, ea_device *dev, const ea_inputs *inputs)
{
    ea_fault fault;
    EA_CALL(L, ea_read_fault(dev, inputs, true, &fault, err));
    if (!fault.happened)
        return 0;
    lua_pushnumber(L, fault.code);
    if (fault.code == EA_FAULT_AT_POINT)
        ea_push_device_bytes(L, dev, inputs->data, (size_t)fault.value * sizeof(double));
    else
        lua_pushnumber(L, fault.value);
    return 2;
}

/* Gives nothing if the CPU can run the program, and else why not. */
static int try_native(lua_State *L)
{
    ea_device *dev = ea_check_handle(L, 1, EA_DEVICE_HANDLE);
    ea_program program = ea_check_program(L, 2);
    void (*entry)(void);
    ea_error err;
    ea_status status = ea_program_build(dev, &program, ea_check_text(L, 3, "file"), &entry, &err);
    if (status != EA_DEVICE && status != EA_INVALID) {
        ea_raise_if_failed(L, status, &err);
        return 0;
    }
    lua_pushstring(L, err.message);
    return 1;
}

EA_DEFINE_RELEASE(release_kernel, ea_user_kernel_free)

static int new_kernel(lua_State *L)
{
    ea_device *dev = ea_check_handle(L, 1, EA_DEVICE_HANDLE);
    ea_user_kernel_options options = {.program = ea_check_program(L, 2),
                                      .count =
                                          ea_integer_field(L, 3, "count", 1, EA_MAX_INDIVIDUALS),
                                      .columns = ea_integer_field(L, 3, "columns", 1, EA_MAX_GENES),
                                      .reads = ea_integer_field(L, 3, "reads", 0, UINT32_MAX),
                                      .writes = ea_integer_field(L, 3, "writes", 0, UINT32_MAX),
                                      .seed = ea_integer_field(L, 3, "seed", 0, EA_MAX_EXACT),
                                      .stream = ea_integer_field(L, 3, "stream", 0, UINT32_MAX),
                                      .layout = ea_check_overrides(L, 4),
                                      .fused = ea_flag_field(L, 3, "team")};
    if (options.fused)
        options.layout.team = power_of_two_field(L, 3, "team", 1, 1024);
    ea_user_kernel **slot = ea_push_handle(L, EA_KERNEL_HANDLE, release_kernel);
    EA_CALL(L, ea_user_kernel_new(dev, &options, slot, err));
    ea_note_memory(L, (*slot)->captured.bytes);
    lua_pushnumber(L, (*slot)->team);
    return 2;
}

static int bundled_kernel(lua_State *L)
{
    ea_device *dev = ea_check_handle(L, 1, EA_DEVICE_HANDLE);
    const char *name = ea_check_text(L, 2, "name");
    bool fp64 = lua_toboolean(L, 3);
    ea_user_kernel **slot = ea_push_handle(L, EA_KERNEL_HANDLE, release_kernel);
    EA_CALL(L, ea_bundled_kernel_new(dev, name, fp64, slot, err));
    lua_pushnumber(L, (*slot)->cost);
    return 2;
}

/* The kernel's own arguments are those from the index `first` to the top. */
static void check_arguments(lua_State *L, int first, ea_kernel_call *call)
{
    call->argument_count = lua_gettop(L) + 1 - first;
    if (call->argument_count > EA_MAX_ARGUMENTS)
        ea_raise(L, "a kernel takes at most %d arguments", EA_MAX_ARGUMENTS);
    for (int i = 0; i < call->argument_count; i++)
        call->given[i] = lua_isuserdata(L, first + i)
                             ? (ea_given){.array = ea_check_handle(L, first + i, EA_ARRAY_HANDLE)}
                             : (ea_given){.number = lua_tonumber(L, first + i)};
}

/* A call is a list of a kernel, its round, its rounds a replay and its arguments. */
static void check_call(lua_State *L, int index, ea_kernel_call *call)
{
    int top = lua_gettop(L), length = (int)ea_check_length(L, index);
    luaL_checkstack(L, length, "a kernel's arguments");
    for (int i = 1; i <= length; i++)
        lua_rawgeti(L, index, i);
    call->kernel = ea_check_handle(L, top + 1, EA_KERNEL_HANDLE);
    call->round = (uint32_t)ea_check_integer(L, top + 2, "round", 0, EA_MAX_EXACT);
    call->rounds_a_replay = (uint32_t)ea_check_integer(L, top + 3, "rounds", 0, UINT32_MAX);
    check_arguments(L, top + 4, call);
    lua_settop(L, top);
}

static int run_kernels(lua_State *L)
{
    ea_kernel_call calls[EA_MAX_FUSED];
    ea_user_kernel *fused = lua_toboolean(L, 1) ? ea_check_handle(L, 1, EA_KERNEL_HANDLE) : NULL;
    int count = lua_gettop(L) - 1;
    if (count < 1 || count > EA_MAX_FUSED)
        ea_raise(L, "expected 1 to %d calls of kernels", EA_MAX_FUSED);
    for (int c = 0; c < count; c++) {
        check_call(L, c + 2, calls + c);
        const ea_user_kernel *k = calls[c].kernel, *like = fused ? fused : calls->kernel;
        if (k->dev != like->dev || k->job.count != like->job.count)
            ea_raise(L, "only kernels with one device and one count can be fused");
    }
    EA_CALL(L, ea_user_kernels_run(calls, count, fused, err));
    return 0;
}

/* Runs a kernel that was built for any count, and that many searches share. */
static int launch_kernel(lua_State *L)
{
    ea_user_kernel *k = ea_check_handle(L, 1, EA_KERNEL_HANDLE);
    k->job.count = (uint32_t)ea_check_integer(L, 2, "count", 1, EA_MAX_INDIVIDUALS);
    k->cost = ea_check_number(L, 3, "cost", 0, 1e30);
    ea_user_kernel_seed(k, ea_check_integer(L, 4, "seed", 0, EA_MAX_EXACT),
                        (uint32_t)ea_check_integer(L, 5, "stream", 0, UINT32_MAX));
    ea_kernel_call call = {.kernel = k,
                           .round = (uint32_t)ea_check_integer(L, 6, "round", 0, EA_MAX_EXACT)};
    check_arguments(L, 7, &call);
    EA_CALL(L, ea_user_kernels_run(&call, 1, NULL, err));
    return 0;
}

static int kernel_fault(lua_State *L)
{
    ea_user_kernel *k = ea_check_handle(L, 1, EA_KERNEL_HANDLE);
    return ea_push_fault(L, k->dev, &k->job.inputs);
}

/* Calls a function whose launches are noted, and then queues those `replays` times. */
static int replay(lua_State *L)
{
    ea_device *dev = ea_check_handle(L, 1, EA_DEVICE_HANDLE);
    luaL_checktype(L, 2, LUA_TFUNCTION);
    ea_replay_options options = {ea_check_integer(L, 3, "replays", 1, EA_MAX_EXACT),
                                 lua_toboolean(L, 4)};
    EA_CALL(L, ea_replay_begin(dev, options, err));
    lua_settop(L, 2);
    /* A finaliser would free memory in the middle of the graph. */
    lua_gc(L, LUA_GCSTOP, 0);
    ea_set_busy(L, 1, true);
    int failed = lua_pcall(L, 0, 0, 0);
    ea_set_busy(L, 1, false);
    ea_error err;
    ea_status status = ea_replay_end(dev, options, !failed, &err);
    lua_gc(L, LUA_GCRESTART, -1);
    if (failed)
        return lua_error(L);
    ea_raise_if_failed(L, status, &err);
    return 0;
}

static int end_pass(lua_State *L)
{
    ea_array *flag = ea_check_handle(L, 1, EA_ARRAY_HANDLE);
    EA_CALL(L, ea_replay_pass(flag, err));
    return 0;
}

static int replay_progress(lua_State *L)
{
    ea_device *dev = ea_check_handle(L, 1, EA_DEVICE_HANDLE);
    ea_progress progress;
    EA_CALL(L, ea_replay_progress(dev, &progress, err));
    lua_pushnumber(L, progress.graphs);
    lua_pushnumber(L, (double)progress.passes);
    lua_pushboolean(L, (int)progress.stopped);
    return 3;
}

const luaL_Reg ea_program_functions[] = {{"replay", replay},
                                         {"end_pass", end_pass},
                                         {"replay_progress", replay_progress},
                                         {"try_native", try_native},
                                         {"kernel", new_kernel},
                                         {"bundled_kernel", bundled_kernel},
                                         {"launch_kernel", launch_kernel},
                                         {"run_kernels", run_kernels},
                                         {"kernel_fault", kernel_fault},
                                         {NULL, NULL}};
