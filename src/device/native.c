#include "device/native.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/context.h"
#include "base/pow.h"

enum { PATH_BYTES = 4096, MAX_WORDS = 40 };

struct ea_native {
    ea_native *next;
    ea_cache_key key;
    void *library;
};

/* Results must not depend on the instruction set more than the built-in objectives' do. */
#define FLAGS                                                                                      \
    "-std=gnu11 -O3 -shared -fPIC -fvisibility=hidden -fopenmp-simd -ffp-contract=off "            \
    "-fno-math-errno -fno-trapping-math -fno-strict-aliasing -Werror=incompatible-pointer-types "  \
    "-Werror=implicit-function-declaration -Werror=int-conversion -Wl,-z,defs -o built.so"
#define AVX2 " -mavx2 -mfma -mbmi2 -mpopcnt"
#define AVX512 AVX2 " -mavx512f -mavx512vl -mavx512dq -mavx512bw -mprefer-vector-width=512"

static const char *const flags_for[] = {FLAGS, FLAGS AVX2, FLAGS AVX512};

/* A temporary folder in which the compiler runs. */
typedef struct {
    char path[PATH_BYTES];
    DIR *listing;
} build_folder;

static ea_status open_build_folder(build_folder *folder, ea_error *err)
{
    const char *root = getenv("TMPDIR");
    snprintf(folder->path, sizeof folder->path, "%s/gpuea-XXXXXX", root && *root ? root : "/tmp");
    if (!mkdtemp(folder->path) || !(folder->listing = opendir(folder->path)))
        return ea_fail(err, EA_DEVICE, "cannot make a folder to compile in: %s", strerror(errno));
    return EA_OK;
}

static void close_build_folder(build_folder *folder)
{
    rewinddir(folder->listing);
    for (struct dirent *file; (file = readdir(folder->listing));)
        unlinkat(dirfd(folder->listing), file->d_name, 0);
    closedir(folder->listing);
    rmdir(folder->path);
}

static ea_status write_and_close(int file, const char *text, ea_error *err)
{
    bool whole = file >= 0 && write(file, text, strlen(text)) == (ssize_t)strlen(text);
    if ((file >= 0 && close(file)) || !whole)
        return ea_fail(err, EA_DEVICE, "cannot write a file to compile: %s", strerror(errno));
    return EA_OK;
}

/* The caller frees the result, which is followed by a NUL. */
static char *read_file(const build_folder *folder, const char *name, size_t *size)
{
    struct stat about;
    int file = openat(dirfd(folder->listing), name, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    char *bytes = fstat(file, &about) ? NULL : calloc((size_t)about.st_size + 1, 1);
    ssize_t got = bytes ? read(file, bytes, (size_t)about.st_size) : 0;
    close(file);
    *size = got > 0 ? (size_t)got : 0;
    return bytes;
}

/* There is no shell in between, so nothing in a name is ever run. */
static ea_status run_compiler(const build_folder *folder, ea_simd simd, const char *file,
                              int *outcome, ea_error *err)
{
    char *chosen = getenv("GPUEA_CC"), flags[1024], *rest = flags;
    char *words[MAX_WORDS] = {chosen && *chosen ? chosen : "cc"};
    snprintf(flags, sizeof flags, "%s %s -lm", flags_for[simd], file);
    for (int count = 1; rest; count++)
        words[count] = strsep(&rest, " ");
    posix_spawn_file_actions_t steps;
    pid_t child;
    posix_spawn_file_actions_init(&steps);
    posix_spawn_file_actions_addchdir_np(&steps, folder->path);
    posix_spawn_file_actions_addopen(&steps, STDERR_FILENO, "log", O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_adddup2(&steps, STDERR_FILENO, STDOUT_FILENO);
    int failure = posix_spawnp(&child, words[0], &steps, NULL, words, environ);
    posix_spawn_file_actions_destroy(&steps);
    if (failure)
        return ea_fail(err, EA_DEVICE, "there is no C compiler (%s: %s)", words[0],
                       strerror(failure));
    while (waitpid(child, outcome, 0) < 0 && errno == EINTR)
        ;
    return ea_poll_interrupt(err);
}

static ea_status build(const build_folder *folder, ea_simd simd, const ea_source_files *files,
                       char **bytes, size_t *size, ea_error *err)
{
    int outcome = 0, how = O_WRONLY | O_CREAT | O_CLOEXEC;
    for (int i = 0; i < files->count; i++)
        EA_TRY(write_and_close(openat(dirfd(folder->listing), files->names[i], how, 0600),
                               files->texts[i], err));
    EA_TRY(run_compiler(folder, simd, files->names[0], &outcome, err));
    /* Ctrl-C kills the compiler too, though a search that holds it back must finish its step. */
    if (outcome && ea_current->held_signal)
        EA_TRY(run_compiler(folder, simd, files->names[0], &outcome, err));
    if (!outcome && (*bytes = read_file(folder, "built.so", size)))
        return EA_OK;
    char *log = read_file(folder, "log", size);
    ea_error_set(err, "the C compiler failed: %s", log ? ea_first_error(log) : "");
    free(log);
    return EA_INVALID;
}

/* Loads from memory, as the temporary folder may be mounted noexec. The loader tells libraries
 * apart by name, so each is reached through a link in a folder of its own. */
static ea_status load(const build_folder *folder, const char *bytes, size_t size, void **library,
                      ea_error *err)
{
    char source[64], link[PATH_BYTES + 16];
    int file = memfd_create("gpuea", MFD_CLOEXEC);
    snprintf(source, sizeof source, "/proc/self/fd/%d", file);
    snprintf(link, sizeof link, "%s/loaded.so", folder->path);
    bool ready = file >= 0 && write(file, bytes, size) == (ssize_t)size && !symlink(source, link);
    *library = ready ? dlopen(link, RTLD_NOW) : NULL;
    if (!*library)
        ea_error_set(err, "cannot load compiled code: %s", ready ? dlerror() : strerror(errno));
    if (file >= 0)
        close(file);
    return *library ? EA_OK : EA_DEVICE;
}

static ea_status open_library(const build_folder *folder, ea_simd simd, const ea_source *source,
                              void **library, ea_error *err)
{
    ea_source_files files;
    struct utsname system;
    char *bytes = NULL;
    size_t size;
    EA_TRY(ea_source_gather(source, &files, err));
    ea_cache_key key = ea_cache_key_add(ea_source_key(&files), flags_for[simd]);
    key = ea_cache_key_add(key, uname(&system) ? "" : system.machine);
    /* What was built against another C library may not load, and is then built again. */
    bool cached =
        ea_cache_read(key, &bytes, &size) && load(folder, bytes, size, library, err) == EA_OK;
    free(bytes);
    if (cached)
        return EA_OK;
    unlinkat(dirfd(folder->listing), "loaded.so", 0);
    EA_TRY(build(folder, simd, &files, &bytes, &size, err));
    ea_cache_write(key, bytes, size);
    ea_status status = load(folder, bytes, size, library, err);
    free(bytes);
    return status;
}

static ea_status add_library(ea_device *dev, const ea_source *source, ea_error *err)
{
    build_folder folder;
    ea_native made = {dev->natives, ea_source_identity(source), NULL};
    EA_TRY(open_build_folder(&folder, err));
    ea_status status = open_library(&folder, dev->simd, source, &made.library, err);
    close_build_folder(&folder);
    EA_TRY(status);
    ea_native *kept = malloc(sizeof *kept);
    if (!kept) {
        dlclose(made.library);
        return ea_no_memory(err, "compiled code");
    }
    ea_share_pow(dlsym(made.library, "ea_entry"));
    *kept = made;
    dev->natives = kept;
    return EA_OK;
}

ea_status ea_native_entry(ea_device *dev, const ea_source *source, void (**entry)(void),
                          ea_error *err)
{
    ea_cache_key key = ea_source_identity(source);
    const ea_native *found = dev->natives;
    while (found && (found->key.a != key.a || found->key.b != key.b))
        found = found->next;
    if (!found)
        EA_TRY(add_library(dev, source, err));
    *(void **)entry = dlsym((found ? found : dev->natives)->library, "ea_entry");
    return *entry ? EA_OK : ea_fail(err, EA_INVALID, "the compiled code has no entry");
}

void ea_native_unload(ea_device *dev)
{
    while (dev->natives) {
        ea_native *first = dev->natives;
        dev->natives = first->next;
        dlclose(first->library);
        free(first);
    }
}
