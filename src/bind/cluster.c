#include "cluster/cluster.h"

#include <stdlib.h>

#include "bind/bind.h"

static int place(lua_State *L)
{
    lua_newtable(L);
    ea_set_number(L, "rank", ea_cluster.rank);
    ea_set_number(L, "size", ea_cluster.size);
    ea_set_number(L, "local_rank", ea_cluster.local_rank);
    return 1;
}

static int gather(lua_State *L)
{
    size_t size, *sizes = NULL;
    const char *own = luaL_checklstring(L, 1, &size);
    sizes = ea_push_scratch(L, (size_t)ea_cluster.size, sizeof *sizes);
    void **all = ea_push_handle(L, EA_BYTES_HANDLE, free);
    EA_CALL(L, ea_cluster_gather(own, size, all, sizes, err));
    const char *next = *all;
    lua_createtable(L, ea_cluster.size, 0);
    for (int r = 0; r < ea_cluster.size; next += sizes[r++]) {
        lua_pushlstring(L, next, sizes[r]);
        lua_rawseti(L, -2, r + 1);
    }
    ea_close_handle(L, -2);
    return 1;
}

static int broadcast(lua_State *L)
{
    size_t size;
    void *own = (void *)luaL_checklstring(L, 1, &size);
    int root = (int)ea_check_integer(L, 2, "root", 0, ea_cluster.size - 1);
    void **bytes = root == ea_cluster.rank ? &own : ea_push_handle(L, EA_BYTES_HANDLE, free);
    EA_CALL(L, ea_cluster_broadcast(bytes, &size, root, err));
    lua_pushlstring(L, *bytes, size);
    return 1;
}

static int count_ranks(lua_State *L)
{
    uint64_t count = (uint64_t)lua_toboolean(L, 1);
    EA_CALL(L, ea_cluster_sum(&count, 1, err));
    lua_pushnumber(L, (double)count);
    return 1;
}

static int set_alone(lua_State *L)
{
    ea_current->job->alone = lua_toboolean(L, 1);
    return 0;
}

const luaL_Reg ea_cluster_functions[] = {{"place", place},         {"gather", gather},
                                         {"broadcast", broadcast}, {"count_ranks", count_ranks},
                                         {"set_alone", set_alone}, {NULL, NULL}};
