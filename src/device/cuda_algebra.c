#include "device/cuda_algebra.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "device/cuda.h"
#include "device/places.h"

enum { LOWER = 0, UPPER = 1, LEFT = 0, NON_UNIT_DIAGONAL = 0 };

enum { WORK_OFFSET = 256 }; /* cuSOLVER's status comes first in its memory */

/* The calls with two forms have the one for fp32 first. Their scalars are passed by address, so
 * the same type serves for both. */
typedef int gemm_call(void *handle, int transpose_a, int transpose_b, int m, int n, int k,
                      const void *alpha, const void *a, int lda, const void *b, int ldb,
                      const void *beta, void *c, int ldc);
typedef int batched_gemm_call(void *handle, int transpose_a, int transpose_b, int m, int n, int k,
                              const void *alpha, const void *a, int lda, long long stride_a,
                              const void *b, int ldb, long long stride_b, const void *beta, void *c,
                              int ldc, long long stride_c, int batches);
typedef int trsm_call(void *handle, int side, int triangle, int transpose, int diagonal, int m,
                      int n, const void *alpha, const void *a, int lda, void *b, int ldb);
typedef int trsv_call(void *handle, int triangle, int transpose, int diagonal, int n, const void *a,
                      int lda, void *x, int step);
typedef int potrf_size_call(void *handle, int triangle, int n, void *a, int lda, int *items);
typedef int potrf_call(void *handle, int triangle, int n, void *a, int lda, void *work, int items,
                       int *d_status);

typedef struct {
    int (*create)(void **handle), (*destroy)(void *handle), (*set_stream)(void *handle, void *to);
    void *handle;
} session;

struct ea_cuda_algebra {
    session blas, solver;
    gemm_call *gemm[2];
    batched_gemm_call *batched_gemm[2];
    trsm_call *trsm[2];
    trsv_call *trsv[2];
    potrf_size_call *potrf_size[2];
    potrf_call *potrf[2];
    ea_buffer work;
    int work_items;
};

/* X(field, symbol) */
#define CUBLAS_CALLS(X)                                                                            \
    X(blas.create, "cublasCreate_v2")                                                              \
    X(blas.destroy, "cublasDestroy_v2")                                                            \
    X(blas.set_stream, "cublasSetStream_v2")                                                       \
    X(gemm[0], "cublasSgemm_v2")                                                                   \
    X(gemm[1], "cublasDgemm_v2")                                                                   \
    X(batched_gemm[0], "cublasSgemmStridedBatched")                                                \
    X(batched_gemm[1], "cublasDgemmStridedBatched")                                                \
    X(trsm[0], "cublasStrsm_v2")                                                                   \
    X(trsm[1], "cublasDtrsm_v2")                                                                   \
    X(trsv[0], "cublasStrsv_v2")                                                                   \
    X(trsv[1], "cublasDtrsv_v2")

#define CUSOLVER_CALLS(X)                                                                          \
    X(solver.create, "cusolverDnCreate")                                                           \
    X(solver.destroy, "cusolverDnDestroy")                                                         \
    X(solver.set_stream, "cusolverDnSetStream")                                                    \
    X(potrf_size[0], "cusolverDnSpotrf_bufferSize")                                                \
    X(potrf_size[1], "cusolverDnDpotrf_bufferSize")                                                \
    X(potrf[0], "cusolverDnSpotrf")                                                                \
    X(potrf[1], "cusolverDnDpotrf")

static const struct {
    const char *name, *package;
    ea_library_file file;
} libraries[] = {[EA_CUBLAS] = {"cuBLAS", "cublas", {"libcublas", "GPUEA_CUBLAS", 0}},
                 [EA_CUSOLVER] = {"cuSOLVER", "cusolver", {"libcusolver", "GPUEA_CUSOLVER", 1}}};

/* A driver runs the libraries of every CUDA up to its own major version. */
static int newest_cuda(void)
{
    ea_driver driver;
    ea_error ignored;
    int major = ea_driver_open(&driver, &ignored) == EA_OK ? driver.version / 1000 : 0;
    return major >= EA_OLDEST_CUDA && major < EA_NEWEST_CUDA ? major : EA_NEWEST_CUDA;
}

static ea_status missing(ea_cuda_library which, int cuda, ea_error *err)
{
    ea_library_file file = libraries[which].file;
    return ea_fail(err, EA_DEVICE,
                   "%s (%s.so.%d), which a card needs for large matrices, is missing or cannot be "
                   "loaded: install the CUDA Toolkit, or run `pip install nvidia-%s%s`, or set %s "
                   "to the library's path",
                   libraries[which].name, file.stem, cuda - file.versions_behind,
                   libraries[which].package, cuda == 12 ? "-cu12" : "", file.variable);
}

static ea_status find_calls(ea_cuda_library which, ea_cuda_algebra *all, ea_error *err)
{
    int cuda = newest_cuda();
    void *library = ea_library_load(libraries[which].file, cuda);
    bool whole = library != NULL;
#define FIND(field, symbol) whole = whole && (*(void **)&all->field = dlsym(library, symbol));
    if (which == EA_CUBLAS) {
        CUBLAS_CALLS(FIND)
    } else {
        CUSOLVER_CALLS(FIND)
    }
    return whole ? EA_OK : missing(which, cuda, err);
}

/* cuSOLVER calls cuBLAS, which it finds in any folder once that is loaded. */
static ea_status load(ea_cuda_library which, ea_cuda_algebra *all, ea_error *err)
{
    EA_TRY(find_calls(EA_CUBLAS, all, err));
    return which == EA_CUSOLVER ? find_calls(EA_CUSOLVER, all, err) : EA_OK;
}

ea_status ea_cuda_library_check(ea_cuda_library library, ea_error *err)
{
    return library ? load(library, &(ea_cuda_algebra){0}, err) : EA_OK;
}

static ea_status check(ea_cuda_library which, int result, const char *doing, ea_error *err)
{
    if (!result)
        return EA_OK;
    bool no_memory = result == (which == EA_CUBLAS ? 3 : 2);
    return ea_fail(err, EA_DEVICE, "%s failed while %s: status %d%s", libraries[which].name, doing,
                   result, no_memory ? ", out of device memory" : "");
}

/* Makes the card current, and starts the library on it if need be. The defaults of a new handle
 * keep fp32 in full precision and use no atomic additions, so results repeat. */
static ea_status enter(ea_device *dev, ea_cuda_library which, ea_error *err)
{
    void *stream, *handle;
    EA_TRY(ea_cuda_stream(dev->cuda, &stream, err));
    if (!dev->algebra && !(dev->algebra = calloc(1, sizeof *dev->algebra)))
        return ea_no_memory(err, libraries[which].name);
    session *own = which == EA_CUBLAS ? &dev->algebra->blas : &dev->algebra->solver;
    if (own->handle)
        return EA_OK;
    EA_TRY(load(which, dev->algebra, err));
    EA_TRY(check(which, own->create(&handle), "starting", err));
    EA_TRY_OR(check(which, own->set_stream(handle, stream), "starting", err), own->destroy(handle));
    own->handle = handle;
    return EA_OK;
}

void ea_cuda_algebra_free(ea_device *dev)
{
    ea_cuda_algebra *all = dev->algebra;
    ea_error ignored;
    if (!all)
        return;
    ea_cuda_wait(dev->cuda, &ignored);
    if (all->solver.handle)
        all->solver.destroy(all->solver.handle);
    if (all->blas.handle)
        all->blas.destroy(all->blas.handle);
    ea_buffer_free(dev, &all->work);
    free(all);
}

typedef union {
    float fp32;
    double fp64;
} scalar;

static scalar scalar_of(double value, bool fp64)
{
    return fp64 ? (scalar){.fp64 = value} : (scalar){.fp32 = (float)value};
}

ea_status ea_cublas_gemm(ea_device *dev, const ea_gemm *g, ea_error *err)
{
    EA_TRY(enter(dev, EA_CUBLAS, err));
    const ea_cuda_algebra *all = dev->algebra;
    scalar alpha = scalar_of(g->alpha, g->fp64), beta = scalar_of(g->beta, g->fp64);
    ea_blas_matrix a = g->a, b = g->b, c = g->c;
    int result =
        g->batches == 1
            ? all->gemm[g->fp64](all->blas.handle, a.transposed, b.transposed, g->m, g->n, g->k,
                                 &alpha, a.at, a.leading, b.at, b.leading, &beta, c.at, c.leading)
            : all->batched_gemm[g->fp64](all->blas.handle, a.transposed, b.transposed, g->m, g->n,
                                         g->k, &alpha, a.at, a.leading, a.stride, b.at, b.leading,
                                         b.stride, &beta, c.at, c.leading, c.stride, g->batches);
    return check(EA_CUBLAS, result, "multiplying", err);
}

ea_status ea_cublas_solve_upper(ea_device *dev, ea_triangle u, bool transposed, ea_blas_matrix b,
                                int columns, ea_error *err)
{
    EA_TRY(enter(dev, EA_CUBLAS, err));
    const ea_cuda_algebra *all = dev->algebra;
    scalar one = scalar_of(1, u.fp64);
    int result =
        columns == 1
            ? all->trsv[u.fp64](all->blas.handle, UPPER, transposed, NON_UNIT_DIAGONAL, u.size,
                                u.at, u.leading, b.at, 1)
            : all->trsm[u.fp64](all->blas.handle, LEFT, UPPER, transposed, NON_UNIT_DIAGONAL,
                                u.size, columns, &one, u.at, u.leading, b.at, b.leading);
    return check(EA_CUBLAS, result, "solving", err);
}

ea_status ea_cusolver_prepare(ea_device *dev, ea_triangle a, const int32_t **d_status,
                              ea_error *err)
{
    EA_TRY(enter(dev, EA_CUSOLVER, err));
    ea_cuda_algebra *all = dev->algebra;
    int result = all->potrf_size[a.fp64](all->solver.handle, LOWER, a.size, a.at, a.leading,
                                         &all->work_items);
    EA_TRY(check(EA_CUSOLVER, result, "planning a factorisation", err));
    size_t bytes = (size_t)all->work_items * (a.fp64 ? sizeof(double) : sizeof(float));
    EA_TRY(ea_buffer_reserve(dev, &all->work, WORK_OFFSET + bytes, "a factorisation", err));
    *d_status = all->work.at;
    return EA_OK;
}

ea_status ea_cusolver_factor_lower(ea_device *dev, ea_triangle a, ea_error *err)
{
    EA_TRY(enter(dev, EA_CUSOLVER, err));
    const ea_cuda_algebra *all = dev->algebra;
    int result =
        all->potrf[a.fp64](all->solver.handle, LOWER, a.size, a.at, a.leading,
                           ea_buffer_at(all->work, WORK_OFFSET), all->work_items, all->work.at);
    return check(EA_CUSOLVER, result, "factoring", err);
}
