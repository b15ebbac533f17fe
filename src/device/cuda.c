#include "device/cuda.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_KERNELS_IN_FILE = 8, MAX_GRID_X = 0x7fffffff, MAX_GRID_Y = 65535 };

typedef struct program {
    struct program *next;
    const char *file;
    void *module;
    struct {
        const char *name;
        void *function;
    } kernels[MAX_KERNELS_IN_FILE];
} program;

struct ea_cuda {
    ea_driver driver;
    ea_nvrtc nvrtc;
    ea_card card;
    int number;
    void *context, *stream;
    program *programs;

    pthread_t starter; /* owns the card, context, stream and the two results until joined */
    bool starting;
    ea_status start_status;
    ea_error start_error;
};

#define CALL(cuda, doing, err, call, ...)                                                          \
    ea_driver_check(&(cuda)->driver, (cuda)->driver.call(__VA_ARGS__), doing, err)

static ea_status start(ea_cuda *cuda, ea_error *err)
{
    int count;
    EA_TRY(ea_driver_start(&cuda->driver, &count, err));
    if (cuda->number >= count)
        return ea_fail(err, EA_DEVICE, "no CUDA device %d: the last one is cuda:%d", cuda->number,
                       count - 1);
    EA_TRY(ea_driver_describe(&cuda->driver, cuda->number, &cuda->card, err));
    const char *doing = "opening the card";
    EA_TRY(CALL(cuda, doing, err, context_retain, &cuda->context, cuda->card.handle));
    EA_TRY(CALL(cuda, doing, err, context_set, cuda->context));
    return CALL(cuda, doing, err, stream_create, &cuda->stream, EA_CU_STREAM_NON_BLOCKING);
}

static void *run_starter(void *argument)
{
    ea_cuda *cuda = argument;
    cuda->start_status = start(cuda, &cuda->start_error);
    return NULL;
}

/* Waits for the start, and makes this card the calling thread's current one. */
static ea_status enter(ea_cuda *cuda, ea_error *err)
{
    if (cuda->starting)
        pthread_join(cuda->starter, NULL);
    cuda->starting = false;
    if (cuda->start_status != EA_OK) {
        *err = cuda->start_error;
        return cuda->start_status;
    }
    return CALL(cuda, "selecting the card", err, context_set, cuda->context);
}

static ea_status begin(ea_cuda *cuda, ea_error *err)
{
    EA_TRY(ea_driver_open(&cuda->driver, err));
    cuda->starting = !pthread_create(&cuda->starter, NULL, run_starter, cuda);
    if (!cuda->starting)
        run_starter(cuda);
    if (ea_nvrtc_open(&cuda->nvrtc, err) == EA_OK)
        return EA_OK;
    EA_TRY(enter(cuda, err)); /* a missing card is the better explanation */
    return EA_DEVICE;
}

ea_status ea_cuda_new(int number, ea_cuda **out, ea_error *err)
{
    ea_cuda *cuda = calloc(1, sizeof *cuda);
    if (!cuda)
        return ea_no_memory(err, "a device");
    cuda->number = number;
    cuda->start_status = EA_DEVICE;
    ea_status status = begin(cuda, err);
    if (status == EA_OK)
        *out = cuda;
    else
        ea_cuda_free(cuda);
    return status;
}

void ea_cuda_free(ea_cuda *cuda)
{
    ea_error ignored;
    if (!cuda)
        return;
    ea_cuda_wait(cuda, &ignored);
    while (cuda->programs) {
        program *first = cuda->programs;
        cuda->programs = first->next;
        cuda->driver.module_unload(first->module);
        free(first);
    }
    if (cuda->stream)
        cuda->driver.stream_destroy(cuda->stream);
    if (cuda->context)
        cuda->driver.context_release(cuda->card.handle);
    free(cuda);
}

ea_status ea_cuda_card(ea_cuda *cuda, const ea_card **card, ea_error *err)
{
    *card = &cuda->card;
    return enter(cuda, err);
}

static ea_status load_module(ea_cuda *cuda, const char *file, void **module, ea_error *err)
{
    ea_image image;
    EA_TRY(ea_nvrtc_build(&cuda->nvrtc, &(ea_source){file}, cuda->card.capability, &image, err));
    ea_status status = CALL(cuda, "loading kernels", err, module_load, module, image.bytes);
    free(image.bytes);
    return status;
}

static ea_status find_program(ea_cuda *cuda, const char *file, program **out, ea_error *err)
{
    for (*out = cuda->programs; *out; *out = (*out)->next)
        if (!strcmp((*out)->file, file))
            return EA_OK;
    program *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return ea_no_memory(err, "kernels");
    ea_status status = load_module(cuda, file, &fresh->module, err);
    if (status != EA_OK) {
        free(fresh);
        return status;
    }
    fresh->file = file;
    fresh->next = cuda->programs;
    *out = cuda->programs = fresh;
    return EA_OK;
}

static ea_status find_kernel(ea_cuda *cuda, program *p, const char *name, void **function,
                             ea_error *err)
{
    int i = 0;
    while (i < MAX_KERNELS_IN_FILE - 1 && p->kernels[i].name &&
           strcmp(p->kernels[i].name, name) != 0)
        i++;
    if (!p->kernels[i].name || strcmp(p->kernels[i].name, name) != 0) {
        EA_TRY(CALL(cuda, name, err, module_function, &p->kernels[i].function, p->module, name));
        p->kernels[i].name = name;
    }
    *function = p->kernels[i].function;
    return EA_OK;
}

ea_status ea_cuda_launch(ea_cuda *cuda, const char *file, const char *kernel, ea_grid grid,
                         const void *job, ea_error *err)
{
    program *p;
    void *function, *parameters[] = {(void *)job};
    if (!grid.blocks)
        return EA_OK;
    if (grid.blocks > MAX_GRID_X || grid.block_rows > MAX_GRID_Y)
        return ea_fail(err, EA_INVALID, "too much work for one launch of %s", kernel);
    EA_TRY(enter(cuda, err));
    EA_TRY(find_program(cuda, file, &p, err));
    EA_TRY(find_kernel(cuda, p, kernel, &function, err));
    return CALL(cuda, "launching a kernel", err, launch, function, (unsigned)grid.blocks,
                grid.block_rows ? (unsigned)grid.block_rows : 1, 1, grid.threads, 1, 1, 0,
                cuda->stream, parameters, NULL);
}

ea_status ea_cuda_wait(ea_cuda *cuda, ea_error *err)
{
    EA_TRY(enter(cuda, err));
    return CALL(cuda, "running kernels", err, stream_wait, cuda->stream);
}

ea_status ea_cuda_free_bytes(ea_cuda *cuda, size_t *bytes, ea_error *err)
{
    size_t total;
    EA_TRY(enter(cuda, err));
    return CALL(cuda, "measuring memory", err, memory_info, bytes, &total);
}

ea_status ea_cuda_alloc(ea_cuda *cuda, size_t bytes, void **d_at, ea_error *err)
{
    *d_at = NULL;
    EA_TRY(enter(cuda, err));
    if (bytes > cuda->card.memory_bytes)
        return EA_OK;
    ea_status status = CALL(cuda, "allocating memory", err, alloc, d_at, bytes);
    return status == EA_NOMEM ? EA_OK : status;
}

void ea_cuda_release(ea_cuda *cuda, void *d_at)
{
    ea_error ignored;
    ea_cuda_wait(cuda, &ignored); /* queued kernels may still use it */
    cuda->driver.release(d_at);
}

ea_status ea_cuda_write(ea_cuda *cuda, void *d_to, const void *from, size_t bytes, ea_error *err)
{
    EA_TRY(enter(cuda, err));
    /* The driver stages pageable memory before it returns, so `from` need not outlive the call. */
    return CALL(cuda, "copying to the card", err, write, d_to, from, bytes, cuda->stream);
}

ea_status ea_cuda_read(ea_cuda *cuda, void *to, const void *d_from, size_t bytes, ea_error *err)
{
    EA_TRY(enter(cuda, err));
    EA_TRY(CALL(cuda, "copying from the card", err, read, to, d_from, bytes, cuda->stream));
    return ea_cuda_wait(cuda, err);
}

ea_status ea_cuda_clear(ea_cuda *cuda, void *d_at, size_t bytes, ea_error *err)
{
    EA_TRY(enter(cuda, err));
    return CALL(cuda, "clearing memory", err, fill, d_at, 0, bytes, cuda->stream);
}
