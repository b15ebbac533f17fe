#include <stdlib.h>

#include "base/memory.h"
#include "bind/bind.h"
#include "device/cuda.h"

static const char *const simd_names[] = {"portable", "avx2", "avx512", NULL};

EA_DEFINE_RELEASE(release_device, ea_device_free)

static int open_device(lua_State *L)
{
    ea_device_options options = {.card = (int)ea_integer_field(L, 1, "card", 0, 1 << 20) - 1,
                                 .threads =
                                     (int)ea_integer_field(L, 1, "threads", 1, EA_MAX_THREADS),
                                 .simd = (ea_simd)ea_choice_field(L, 1, "simd", simd_names),
                                 .limit_bytes = ea_integer_field(L, 1, "memory", 0, EA_MAX_EXACT)};
    ea_device **slot = ea_push_handle(L, EA_DEVICE_HANDLE, release_device);
    EA_CALL(L, ea_device_new(&options, slot, err));
    return 1;
}

static int wait_device(lua_State *L)
{
    ea_device *dev = ea_check_handle(L, 1, EA_DEVICE_HANDLE);
    EA_CALL(L, ea_device_wait(dev, err));
    return 0;
}

static int used_bytes(lua_State *L)
{
    const ea_device *dev = ea_check_handle(L, 1, EA_DEVICE_HANDLE);
    lua_pushnumber(L, (double)dev->used_bytes);
    return 1;
}

static int pinned_bytes(lua_State *L)
{
    const ea_device *dev = ea_check_handle(L, 1, EA_DEVICE_HANDLE);
    lua_pushnumber(L, (double)dev->pinned_bytes);
    return 1;
}

static int free_bytes(lua_State *L)
{
    size_t bytes;
    EA_CALL(L, ea_device_free_bytes(ea_check_handle(L, 1, EA_DEVICE_HANDLE), &bytes, err));
    lua_pushnumber(L, (double)bytes);
    return 1;
}

static ea_status copy_to_card(ea_device *dev, ea_buffer *from, ea_buffer *to, size_t bytes,
                              double *seconds, ea_error *err)
{
    EA_TRY(ea_buffer_pin(dev, from, bytes, "a copy", err));
    EA_TRY(ea_buffer_reserve(dev, to, bytes, "a copy", err));
    EA_TRY(ea_device_write(dev, to->at, from->at, bytes, err));
    double start = ea_now();
    EA_TRY(ea_device_write(dev, to->at, from->at, bytes, err));
    *seconds = ea_now() - start;
    return EA_OK;
}

static int time_copy(lua_State *L)
{
    ea_device *dev = ea_check_handle(L, 1, EA_DEVICE_HANDLE);
    size_t bytes = ea_check_integer(L, 2, "bytes", 1, 1 << 28);
    if (!dev->cuda)
        ea_raise(L, "expected a card");
    ea_buffer from = {0}, to = {0};
    ea_error err;
    double seconds = 0;
    ea_status status = copy_to_card(dev, &from, &to, bytes, &seconds, &err);
    ea_buffer_free(dev, &from);
    ea_buffer_free(dev, &to);
    ea_raise_if_failed(L, status, &err);
    lua_pushnumber(L, seconds);
    return 1;
}

static int describe_cpu(lua_State *L)
{
    lua_newtable(L);
    ea_set_text(L, "simd", simd_names[ea_best_simd()]);
    ea_set_number(L, "threads", ea_default_threads());
    ea_set_number(L, "memory", (double)ea_physical_memory());
    return 1;
}

static int probe_failed(lua_State *L, const ea_error *err)
{
    lua_pushnil(L);
    lua_pushstring(L, err->message);
    return 2;
}

static int has_driver(lua_State *L)
{
    ea_driver driver;
    ea_error err;
    lua_pushboolean(L, ea_driver_open(&driver, &err) == EA_OK);
    return 1;
}

static int describe_cards(lua_State *L)
{
    ea_driver driver;
    ea_error err;
    int count;
    if (ea_driver_open(&driver, &err) != EA_OK || ea_driver_start(&driver, &count, &err) != EA_OK)
        return probe_failed(L, &err);
    lua_newtable(L);
    for (int i = 0; i < count; i++) {
        ea_card card;
        if (ea_driver_describe(&driver, i, &card, &err) != EA_OK)
            return probe_failed(L, &err);
        lua_newtable(L);
        ea_set_text(L, "name", card.name);
        ea_set_number(L, "memory", (double)card.memory_bytes);
        ea_set_number(L, "capability", card.capability);
        ea_set_number(L, "multiprocessors", card.multiprocessors);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int nvrtc_in_sight(lua_State *L)
{
    lua_pushboolean(L, ea_nvrtc_in_sight());
    return 1;
}

static int nvrtc_version(lua_State *L)
{
    ea_nvrtc nvrtc;
    ea_error err;
    if (ea_nvrtc_open(&nvrtc, &err) != EA_OK)
        return probe_failed(L, &err);
    lua_pushfstring(L, "%d.%d", nvrtc.major, nvrtc.minor);
    return 1;
}

static int compile(lua_State *L)
{
    ea_source source = {.file = ea_check_text(L, 1, "file"),
                        .settings = lua_isnoneornil(L, 3) ? NULL : ea_check_text(L, 3, "settings"),
                        .generated =
                            lua_isnoneornil(L, 4) ? NULL : ea_check_text(L, 4, "generated"),
                        .rounding = lua_isnoneornil(L, 3) ? EA_EXACT : EA_FUSED};
    int capability = (int)ea_check_integer(L, 2, "capability", 10, 10000);
    ea_nvrtc nvrtc;
    ea_image image;
    EA_CALL(L, ea_nvrtc_open(&nvrtc, err));
    EA_CALL(L, ea_nvrtc_build(&nvrtc, &source, capability, &image, err));
    free(image.bytes);
    lua_pushnumber(L, (double)image.size);
    return 1;
}

const luaL_Reg ea_device_functions[] = {{"open_device", open_device},
                                        {"wait", wait_device},
                                        {"used_bytes", used_bytes},
                                        {"pinned_bytes", pinned_bytes},
                                        {"free_bytes", free_bytes},
                                        {"time_copy", time_copy},
                                        {"describe_cpu", describe_cpu},
                                        {"has_driver", has_driver},
                                        {"describe_cards", describe_cards},
                                        {"nvrtc_in_sight", nvrtc_in_sight},
                                        {"nvrtc_version", nvrtc_version},
                                        {"compile", compile},
                                        {NULL, NULL}};
