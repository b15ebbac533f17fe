#include "device/places.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WHEELS "/lib/python3*/site-packages/nvidia/cu*/lib/"

static const char own_folder[] = "";

typedef struct {
    const char *variable; /* names the folder that the pattern starts in; or own_folder, or NULL */
    const char *pattern;
} place;

static const place places[] = {
    {NULL, ""}, /* wherever the loader looks */
    {"CUDA_HOME", "/lib64/"},
    {"CUDA_HOME", "/lib/"},
    {NULL, "/usr/local/cuda/lib64/"},
    {NULL, "/usr/lib64/"},
    {NULL, "/usr/lib/x86_64-linux-gnu/"},
    {NULL, "/usr/lib/aarch64-linux-gnu/"},
    {own_folder, "/../nvidia/cu*/lib/"}, /* from the library in the Python package */
    {own_folder, "/.." WHEELS},          /* from the program that pip has installed */
    {"VIRTUAL_ENV", WHEELS},
    {"CONDA_PREFIX", "/lib/"},
    {"CONDA_PREFIX", WHEELS},
    {"PYTHONUSERBASE", WHEELS}, /* pip install --user */
    {"HOME", "/.local" WHEELS},
    {NULL, "/usr/local/lib/python3*/*-packages/nvidia/cu*/lib/"}, /* pip as root */
    {NULL, "/usr/local/cuda-*/lib64/"},
};

/* Gives NULL to go on to the next path. */
typedef void *attempt(const char *path);

/* The folder of the file that this code was loaded from, which is the library or the program. */
static const char *find_own_folder(char path[PATH_MAX])
{
    Dl_info about;
    struct link_map *file;
    if (dladdr1(places, &about, (void **)&file, RTLD_DL_LINKMAP) && *file->l_name)
        snprintf(path, PATH_MAX, "%s", file->l_name);
    else if (!realpath("/proc/self/exe", path))
        return NULL;
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    return slash ? path : NULL;
}

/* Writes the place's first folder so that glob takes it literally. False if there is none. */
static bool quote_root(place where, char quoted[2 * PATH_MAX])
{
    char path[PATH_MAX];
    const char *root = where.variable == own_folder ? find_own_folder(path)
                       : where.variable             ? getenv(where.variable)
                                                    : "";
    if (!root || strlen(root) >= PATH_MAX)
        return false;
    for (; *root; *quoted++ = *root++)
        if (strchr("*?[\\", *root))
            *quoted++ = '\\';
    *quoted = '\0';
    return true;
}

static void *try_place(place where, ea_library_file file, int major, attempt *try_path)
{
    char root[2 * PATH_MAX], pattern[3 * PATH_MAX];
    glob_t paths;
    if (!quote_root(where, root))
        return NULL;
    snprintf(pattern, sizeof pattern, "%s%s%s.so.%d", root, where.pattern, file.stem,
             major - file.versions_behind);
    if (glob(pattern, GLOB_NOCHECK, NULL, &paths))
        return NULL;
    void *found = NULL;
    for (size_t i = paths.gl_pathc; i && !found; i--) /* later versions sort last */
        found = try_path(paths.gl_pathv[i - 1]);
    globfree(&paths);
    return found;
}

static void *search(ea_library_file file, int newest, attempt *try_path)
{
    const char *chosen = getenv(file.variable);
    if (chosen && *chosen)
        return try_path(chosen);
    void *found = NULL;
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        for (int major = newest; major >= EA_OLDEST_CUDA && !found; major--)
            found = try_place(places[i], file, major, try_path);
    return found;
}

static void *look(const char *path)
{
    return access(path, R_OK) ? NULL : "found";
}

static void *load(const char *path)
{
    return dlopen(path, RTLD_LAZY);
}

bool ea_library_in_sight(ea_library_file file)
{
    return search(file, EA_NEWEST_CUDA, look) != NULL;
}

void *ea_library_load(ea_library_file file, int newest)
{
    return search(file, newest, load);
}

void *ea_library_load_carried(const char *name)
{
    static const char *const folders[] = {"gpuea-libs", "../lib/gpuea-libs"};
    char own[PATH_MAX], path[2 * PATH_MAX];
    void *found = NULL;
    for (size_t i = 0; i < sizeof folders / sizeof *folders && !found && find_own_folder(own);
         i++) {
        snprintf(path, sizeof path, "%s/%s/%s", own, folders[i], name);
        found = load(path);
    }
    return found ? found : load(name);
}
