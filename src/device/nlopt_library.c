#include "device/nlopt_library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "device/places.h"

/* A loaded library belongs to the process, so all contexts share this. */
static struct {
    pthread_once_t once;
    ea_nlopt calls;
    bool usable;
} shared = {.once = PTHREAD_ONCE_INIT};

static void *open_library(void)
{
    const char *chosen = getenv("GPUEA_NLOPT");
    if (chosen && *chosen)
        return dlopen(chosen, RTLD_LAZY);
    void *library = ea_library_load_carried("libnlopt.so.0");
    return library ? library : ea_library_load_carried("libnlopt.so.1");
}

static void load(void)
{
    void *library = open_library();
#define FIND(name)                                                                                 \
    if (!library || !(*(void **)&shared.calls.name = dlsym(library, "nlopt_" #name)))              \
        return;
    EA_NLOPT_CALLS(FIND)
    shared.usable = true;
}

const ea_nlopt *ea_nlopt_load(void)
{
    pthread_once(&shared.once, load);
    return shared.usable ? &shared.calls : NULL;
}
