#include "device/nvrtc.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "device/cache.h"

enum { MAX_OPTIONS = 8 };

/* X(field, symbol, parameters) */
#define CALLS(X)                                                                                   \
    X(create, "nvrtcCreateProgram",                                                                \
      (void **, const char *, const char *, int, const char *const *, const char *const *))        \
    X(destroy, "nvrtcDestroyProgram", (void **))                                                   \
    X(compile, "nvrtcCompileProgram", (void *, int, const char *const *))                          \
    X(log_size, "nvrtcGetProgramLogSize", (void *, size_t *))                                      \
    X(log, "nvrtcGetProgramLog", (void *, char *))                                                 \
    X(cubin_size, "nvrtcGetCUBINSize", (void *, size_t *))                                         \
    X(cubin, "nvrtcGetCUBIN", (void *, char *))

typedef struct {
#define DECLARE(field, symbol, parameters) int(*field) parameters;
    CALLS(DECLARE)
} calls;

/* Everything that decides what the compiler produces. */
typedef struct {
    ea_source_files files;
    const char *options[MAX_OPTIONS];
    int option_count;
    char architecture[32];
} recipe;

static void *open_in(const char *root, const char *folder)
{
    for (int major = 13; major >= 12; major--) {
        char path[4096];
        snprintf(path, sizeof path, "%s%slibnvrtc.so.%d", root, folder, major);
        void *library = dlopen(path, RTLD_LAZY);
        if (library)
            return library;
    }
    return NULL;
}

static void *find_library(void)
{
    const char *chosen = getenv("GPUEA_NVRTC"), *home = getenv("CUDA_HOME");
    if (chosen && *chosen)
        return dlopen(chosen, RTLD_LAZY);
    void *library = open_in("", "");
    if (!library && home)
        library = open_in(home, "/lib64/");
    return library ? library : open_in("/usr/local/cuda", "/lib64/");
}

bool ea_nvrtc_in_sight(void)
{
    const char *chosen = getenv("GPUEA_NVRTC"), *home = getenv("CUDA_HOME");
    const char *roots[] = {home ? home : "", "/usr/local/cuda", "/usr", "/usr"};
    const char *folders[] = {"lib64", "lib64", "lib64", "lib/x86_64-linux-gnu"};
    if (chosen && *chosen)
        return !access(chosen, R_OK);
    for (int i = 0; i < 8; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%s/libnvrtc.so.%d", roots[i / 2], folders[i / 2],
                 13 - i % 2);
        if (!access(path, R_OK))
            return true;
    }
    return false;
}

ea_status ea_nvrtc_open(ea_nvrtc *nvrtc, ea_error *err)
{
    int (*version)(int *, int *) = NULL;
    nvrtc->library = find_library();
    if (nvrtc->library)
        *(void **)&version = dlsym(nvrtc->library, "nvrtcVersion");
    if (version && !version(&nvrtc->major, &nvrtc->minor))
        return EA_OK;
    return ea_fail(err, EA_DEVICE,
                   "NVRTC (libnvrtc.so.13 or .12), which compiles the GPU kernels, is missing: "
                   "install the CUDA Toolkit or just its NVRTC package (libnvrtc12 on Debian and "
                   "Ubuntu, cuda-nvrtc from NVIDIA), or set GPUEA_NVRTC to the library's path");
}

static ea_status write_recipe(const ea_nvrtc *nvrtc, const ea_source *source, int capability,
                              recipe *r, ea_error *err)
{
    r->option_count = 0;
    snprintf(r->architecture, sizeof r->architecture, "--gpu-architecture=sm_%d", capability);
    r->options[r->option_count++] = r->architecture;
    r->options[r->option_count++] = "--std=c++17";
    r->options[r->option_count++] = "--device-as-default-execution-space"; /* for users' C */
    /* From 12.9 on NVRTC has a cache of its own, which can mix up builds with and without fast
     * math. */
    if (nvrtc->major * 100 + nvrtc->minor >= 1209)
        r->options[r->option_count++] = "--no-cache";
    if (source->rounding != EA_FUSED)
        r->options[r->option_count++] =
            source->rounding == EA_FAST ? "--use_fast_math" : "--fmad=false";
    return ea_source_gather(source, &r->files, err);
}

static ea_cache_key key_of(const ea_nvrtc *nvrtc, const recipe *r)
{
    char version[32];
    snprintf(version, sizeof version, "%d.%d", nvrtc->major, nvrtc->minor);
    ea_cache_key key = ea_cache_key_add(ea_source_key(&r->files), version);
    for (int i = 0; i < r->option_count; i++)
        key = ea_cache_key_add(key, r->options[i]);
    return key;
}

static ea_status explain(const calls *call, void *program, const recipe *r, ea_error *err)
{
    size_t size = 0;
    call->log_size(program, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        call->log(program, log);
    ea_error_set(err, "NVRTC cannot compile %s with %s: %s", r->files.names[0], r->architecture,
                 log ? ea_first_complaint(log) : "");
    free(log);
    return EA_DEVICE;
}

static ea_status run_compiler(const calls *call, void *program, const recipe *r, ea_image *image,
                              ea_error *err)
{
    if (call->compile(program, r->option_count, r->options) ||
        call->cubin_size(program, &image->size))
        return explain(call, program, r, err);
    image->bytes = malloc(image->size);
    if (!image->bytes)
        return ea_no_memory(err, "compiled kernels");
    call->cubin(program, image->bytes);
    return EA_OK;
}

static ea_status compile(const ea_nvrtc *nvrtc, const recipe *r, ea_image *image, ea_error *err)
{
    calls call;
#define FIND(field, symbol, parameters)                                                            \
    if (!(*(void **)&call.field = dlsym(nvrtc->library, symbol)))                                  \
        return ea_fail(err, EA_DEVICE, "NVRTC is too old: it lacks %s", symbol);
    CALLS(FIND)
    void *program;
    const ea_source_files *f = &r->files;
    if (call.create(&program, f->texts[0], f->names[0], f->count - 1, f->texts + 1, f->names + 1))
        return ea_fail(err, EA_DEVICE, "NVRTC cannot start on %s", f->names[0]);
    ea_status status = run_compiler(&call, program, r, image, err);
    call.destroy(&program);
    return status;
}

ea_status ea_nvrtc_build(const ea_nvrtc *nvrtc, const ea_source *source, int capability,
                         ea_image *image, ea_error *err)
{
    recipe r;
    EA_TRY(write_recipe(nvrtc, source, capability, &r, err));
    ea_cache_key key = key_of(nvrtc, &r);
    if (ea_cache_read(key, &image->bytes, &image->size))
        return EA_OK;
    EA_TRY(compile(nvrtc, &r, image, err));
    ea_cache_write(key, image->bytes, image->size);
    return EA_OK;
}
