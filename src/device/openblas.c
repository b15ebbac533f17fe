#include "device/openblas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMN_MAJOR = 102, AS_STORED = 111, TRANSPOSED = 112 };

enum { SERIAL_BUILD, PTHREADS_BUILD }; /* what openblas_get_parallel says */

#define GEMM(real)                                                                                 \
    (int, int, int, int, int, int, real, const real *, int, const real *, int, real, real *, int)

/* X(result, field, symbol, parameters) */
#define CALLS(X)                                                                                   \
    X(void, sgemm, "cblas_sgemm", GEMM(float))                                                     \
    X(void, dgemm, "cblas_dgemm", GEMM(double))                                                    \
    X(int, threading, "openblas_get_parallel", (void))                                             \
    X(char *, configuration, "openblas_get_config", (void))                                        \
    X(int, get_threads, "openblas_get_num_threads", (void))                                        \
    X(void, set_threads, "openblas_set_num_threads", (int))

struct ea_openblas {
#define DECLARE(result, field, symbol, parameters) result(*field) parameters;
    CALLS(DECLARE)
};

/* The library's number of threads belongs to the process, so all contexts share this. */
static struct {
    pthread_mutex_t lock;
    ea_openblas calls;
    bool tried, usable;
    int borrowers, threads_before;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A serial build is safe for several callers only if it locks. An OpenMP build would start a team
 * for each of our threads, as its OpenMP need not be ours. On a processor that is newer than
 * itself it falls back to its code for Prescott, which has no AVX and is slower than our loops. */
static bool load(ea_openblas *calls)
{
    const char *chosen = getenv("GPUEA_OPENBLAS");
    void *library = dlopen(chosen && *chosen ? chosen : "libopenblas.so.0", RTLD_LAZY);
#define FIND(result, field, symbol, parameters)                                                    \
    if (!library || !(*(void **)&calls->field = dlsym(library, symbol)))                           \
        return false;
    CALLS(FIND)
    const char *configuration = calls->configuration();
    if (strstr(configuration, "USE64BITINT") || strstr(configuration, "Prescott"))
        return false;
    return calls->threading() == PTHREADS_BUILD ||
           (calls->threading() == SERIAL_BUILD && strstr(configuration, "USE_LOCKING"));
}

const ea_openblas *ea_openblas_borrow(void)
{
    pthread_mutex_lock(&shared.lock);
    if (!shared.tried)
        shared.usable = load(&shared.calls);
    shared.tried = true;
    if (shared.usable && !shared.borrowers++) {
        shared.threads_before = shared.calls.get_threads();
        shared.calls.set_threads(1);
    }
    pthread_mutex_unlock(&shared.lock);
    return shared.usable ? &shared.calls : NULL;
}

void ea_openblas_return(const ea_openblas *library)
{
    if (!library)
        return;
    pthread_mutex_lock(&shared.lock);
    if (!--shared.borrowers)
        library->set_threads(shared.threads_before);
    pthread_mutex_unlock(&shared.lock);
}

void ea_openblas_gemm(const ea_openblas *library, ea_gemm g)
{
    int form_a = g.a.transposed ? TRANSPOSED : AS_STORED;
    int form_b = g.b.transposed ? TRANSPOSED : AS_STORED;
    if (g.fp64)
        library->dgemm(COLUMN_MAJOR, form_a, form_b, g.m, g.n, g.k, g.alpha, g.a.at, g.a.leading,
                       g.b.at, g.b.leading, g.beta, g.c.at, g.c.leading);
    else
        library->sgemm(COLUMN_MAJOR, form_a, form_b, g.m, g.n, g.k, (float)g.alpha, g.a.at,
                       g.a.leading, g.b.at, g.b.leading, (float)g.beta, g.c.at, g.c.leading);
}
