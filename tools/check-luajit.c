/* The build runs this first, as gpuea cannot start on a LuaJIT without GC64. No header tells how
 * the library was built. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

enum { UNFIT = 78 }; /* the Makefile stops on this status */

int main(void)
{
    lua_State *L = luaL_newstate();
    if (!L)
        return 1;
    luaL_openlibs(L);
    int lacks = luaL_dostring(L, "assert(require('ffi').abi('gc64'))");
    lua_close(L);
    if (lacks)
        fputs("gpuea needs a LuaJIT built with GC64, and this one is not. To install one:\n"
              "    git clone https://github.com/LuaJIT/LuaJIT /tmp/LuaJIT\n"
              "    make -C /tmp/LuaJIT XCFLAGS=-DLUAJIT_ENABLE_GC64\n"
              "    sudo make -C /tmp/LuaJIT install && sudo ldconfig\n"
              "Then run make again. docs/install.md has a way without root.\n",
              stderr);
    return lacks ? UNFIT : 0;
}
