#include "device/nvrtc.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/cache.h"
#include "device/driver.h"
#include "device/host_signals.h"
#include "device/places.h"

enum { MAX_OPTIONS = 8, MAX_TARGETS = 128 };

enum { OLDEST_CARD = 70 }; /* the kernels use __grid_constant__, and loads that acquire */

/* X(field, symbol, parameters), where `r` is the recipe */
#define CALLS(X)                                                                                   \
    X(create, "nvrtcCreateProgram",                                                                \
      (void **, const char *, const char *, int, const char *const *, const char *const *))        \
    X(destroy, "nvrtcDestroyProgram", (void **))                                                   \
    X(compile, "nvrtcCompileProgram", (void *, int, const char *const *))                          \
    X(log_size, "nvrtcGetProgramLogSize", (void *, size_t *))                                      \
    X(log, "nvrtcGetProgramLog", (void *, char *))                                                 \
    X(code_size, r->ptx ? "nvrtcGetPTXSize" : "nvrtcGetCUBINSize", (void *, size_t *))             \
    X(code, r->ptx ? "nvrtcGetPTX" : "nvrtcGetCUBIN", (void *, char *))

typedef struct {
#define DECLARE(field, symbol, parameters) int(*field) parameters;
    CALLS(DECLARE)
} calls;

/* Everything that decides what the compiler produces. */
typedef struct {
    ea_source_files files;
    const char *options[MAX_OPTIONS];
    int option_count;
    char architecture[48];
    bool ptx;
} recipe;

static const ea_library_file library_file = {"libnvrtc", "GPUEA_NVRTC", 0};

bool ea_nvrtc_in_sight(void)
{
    return ea_library_in_sight(library_file);
}

/* A driver loads the code of every NVRTC up to its own major version. */
ea_status ea_nvrtc_open_for(int driver_version, ea_nvrtc *nvrtc, ea_error *err)
{
    int (*version)(int *, int *) = NULL;
    int cuda = driver_version / 1000;
    nvrtc->library = cuda && cuda < EA_NEWEST_CUDA ? ea_library_load(library_file, cuda) : NULL;
    if (!nvrtc->library)
        nvrtc->library = ea_library_load(library_file, EA_NEWEST_CUDA);
    if (nvrtc->library)
        *(void **)&version = dlsym(nvrtc->library, "nvrtcVersion");
    if (!version || version(&nvrtc->major, &nvrtc->minor) || nvrtc->major < EA_OLDEST_CUDA)
        return ea_fail(
            err, EA_DEVICE,
            "NVRTC (libnvrtc.so.13 or .12), which compiles the GPU kernels, is missing: "
            "install the CUDA Toolkit or just its NVRTC package (libnvrtc12 on Debian and "
            "Ubuntu, cuda-nvrtc from NVIDIA), or set GPUEA_NVRTC to the library's path");
    if (cuda && cuda < nvrtc->major)
        return ea_fail(err, EA_DEVICE,
                       "NVRTC %d.%d is too new for the NVIDIA driver, which is for CUDA %d.%d: "
                       "update the driver%s",
                       nvrtc->major, nvrtc->minor, cuda, driver_version % 1000 / 10,
                       cuda < EA_OLDEST_CUDA ? "" : ", or install the NVRTC of its CUDA version");
    return EA_OK;
}

ea_status ea_nvrtc_open(ea_nvrtc *nvrtc, ea_error *err)
{
    ea_driver driver;
    return ea_nvrtc_open_for(ea_driver_open(&driver, err) == EA_OK ? driver.version : 0, nvrtc,
                             err);
}

ea_status ea_nvrtc_target(const ea_nvrtc *nvrtc, int capability, int *target, ea_error *err)
{
    int (*count_targets)(int *), (*list_targets)(int *), count, known[MAX_TARGETS];
    *(void **)&count_targets = dlsym(nvrtc->library, "nvrtcGetNumSupportedArchs");
    *(void **)&list_targets = dlsym(nvrtc->library, "nvrtcGetSupportedArchs");
    if (!count_targets || !list_targets || count_targets(&count) || count > MAX_TARGETS ||
        list_targets(known))
        return ea_fail(err, EA_DEVICE, "NVRTC does not say which cards it knows");
    *target = 0;
    for (int i = 0; i < count && known[i] <= capability; i++) /* they ascend */
        *target = known[i];
    if (*target < OLDEST_CARD)
        return ea_fail(err, EA_DEVICE,
                       "the card is too old: it has compute capability %d.%d, and the kernels need "
                       "7.5, or 7.0 with NVRTC 12",
                       capability / 10, capability % 10);
    return EA_OK;
}

static ea_status write_recipe(const ea_nvrtc *nvrtc, const ea_source *source, int capability,
                              recipe *r, ea_error *err)
{
    int target;
    EA_TRY(ea_nvrtc_target(nvrtc, capability, &target, err));
    r->ptx = target != capability;
    r->option_count = 0;
    snprintf(r->architecture, sizeof r->architecture, "--gpu-architecture=%s_%d",
             r->ptx ? "compute" : "sm", target);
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
                 log ? ea_first_error(log) : "");
    free(log);
    return EA_DEVICE;
}

static ea_status run_compiler(const calls *call, void *program, const recipe *r, ea_image *image,
                              ea_error *err)
{
    if (call->compile(program, r->option_count, r->options) ||
        call->code_size(program, &image->size))
        return explain(call, program, r, err);
    image->bytes = malloc(image->size);
    if (!image->bytes)
        return ea_no_memory(err, "compiled kernels");
    call->code(program, image->bytes);
    return EA_OK;
}

/* NVRTC opens libnvrtc-builtins by name alone, and some builds of it do not look beside themselves.
 * The loader then settles for a library of that name which is already open. */
static void load_builtins(const ea_nvrtc *nvrtc)
{
    Dl_info about;
    char path[4096];
    const char *name = dladdr(dlsym(nvrtc->library, "nvrtcVersion"), &about)
                           ? strrchr(about.dli_fname, '/')
                           : NULL;
    if (!name)
        return;
    snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(name - about.dli_fname),
             about.dli_fname, nvrtc->major, nvrtc->minor);
    dlopen(path, RTLD_LAZY);
}

static ea_status compile(const ea_nvrtc *nvrtc, const recipe *r, ea_image *image, ea_error *err)
{
    calls call;
#define FIND(field, symbol, parameters)                                                            \
    if (!(*(void **)&call.field = dlsym(nvrtc->library, symbol)))                                  \
        return ea_fail(err, EA_DEVICE, "NVRTC is too old: it lacks %s", symbol);
    CALLS(FIND)
    load_builtins(nvrtc);
    void *program;
    const ea_source_files *f = &r->files;
    if (call.create(&program, f->texts[0], f->names[0], f->count - 1, f->texts + 1, f->names + 1))
        return ea_fail(err, EA_DEVICE, "NVRTC cannot start on %s", f->names[0]);
    ea_note_host_signals();
    ea_status status = run_compiler(&call, program, r, image, err);
    ea_repair_host_signals();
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
