/* Plays cuBLAS and cuSOLVER, as their manuals define them, for an emulated card whose memory the
 * host can reach. It is built once for each precision, with REAL and LETTER defined. */
#include <math.h>
#include <stdlib.h>

#define PASTE(a, b, c) a##b##c
#define JOIN(a, b, c) PASTE(a, b, c)
#define BLAS(name) JOIN(cublas, LETTER, name)
#define SOLVER(name) JOIN(cusolverDn, LETTER, name)

enum { REFUSED = 7, WORK_ITEMS = 100 };

typedef struct {
    void *stream;
} session;

#define SESSION_CALLS(create, destroy, set_stream)                                                 \
    __attribute__((weak)) int create(session **out)                                                \
    {                                                                                              \
        return !(*out = calloc(1, sizeof **out));                                                  \
    }                                                                                              \
    __attribute__((weak)) int destroy(session *s)                                                  \
    {                                                                                              \
        return free(s), 0;                                                                         \
    }                                                                                              \
    __attribute__((weak)) int set_stream(session *s, void *stream)                                 \
    {                                                                                              \
        return s->stream = stream, 0;                                                              \
    }

SESSION_CALLS(cublasCreate_v2, cublasDestroy_v2, cublasSetStream_v2)
SESSION_CALLS(cusolverDnCreate, cusolverDnDestroy, cusolverDnSetStream)

static REAL item(const REAL *a, int leading, int transposed, int row, int column)
{
    return transposed ? a[row * leading + column] : a[column * leading + row];
}

int BLAS(gemm_v2)(session *s, int ta, int tb, int m, int n, int k, const REAL *alpha, const REAL *a,
                  int lda, const REAL *b, int ldb, const REAL *beta, REAL *c, int ldc)
{
    if (!s->stream || lda < (ta ? k : m) || ldb < (tb ? n : k) || ldc < m)
        return REFUSED;
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) {
            REAL sum = 0;
            for (int l = 0; l < k; l++)
                sum += item(a, lda, ta, i, l) * item(b, ldb, tb, l, j);
            c[j * ldc + i] = *alpha * sum + (*beta ? *beta * c[j * ldc + i] : 0);
        }
    return 0;
}

int BLAS(gemmStridedBatched)(session *s, int ta, int tb, int m, int n, int k, const REAL *alpha,
                             const REAL *a, int lda, long long stride_a, const REAL *b, int ldb,
                             long long stride_b, const REAL *beta, REAL *c, int ldc,
                             long long stride_c, int batches)
{
    int status = 0;
    for (int i = 0; i < batches && !status; i++)
        status = BLAS(gemm_v2)(s, ta, tb, m, n, k, alpha, a + i * stride_a, lda, b + i * stride_b,
                               ldb, beta, c + i * stride_c, ldc);
    return status;
}

int BLAS(trsv_v2)(session *s, int upper, int transposed, int unit, int n, const REAL *a, int lda,
                  REAL *x, int step)
{
    if (!s->stream || unit || lda < n || step != 1)
        return REFUSED;
    for (int done = 0; done < n; done++) {
        int forwards = upper == transposed, i = forwards ? done : n - 1 - done;
        for (int j = forwards ? 0 : i + 1; j < (forwards ? i : n); j++)
            x[i] -= item(a, lda, transposed, i, j) * x[j];
        x[i] /= a[i * lda + i];
    }
    return 0;
}

int BLAS(trsm_v2)(session *s, int right, int upper, int transposed, int unit, int m, int n,
                  const REAL *alpha, const REAL *a, int lda, REAL *b, int ldb)
{
    int status = right || *alpha != 1 || ldb < m ? REFUSED : 0;
    for (int j = 0; j < n && !status; j++)
        status = BLAS(trsv_v2)(s, upper, transposed, unit, m, a, lda, b + j * ldb, 1);
    return status;
}

int SOLVER(potrf_bufferSize)(session *s, int upper, int n, REAL *a, int lda, int *items)
{
    *items = WORK_ITEMS;
    return !s->stream || upper || !a || lda < n ? REFUSED : 0;
}

/* It overlooks NaN, leaves a bad pivot positive, and spoils the other triangle. The manual rules
 * none of these out. */
int SOLVER(potrf)(session *s, int upper, int n, REAL *a, int lda, REAL *work, int items, int *info)
{
    if (!s->stream || upper || lda < n || items < WORK_ITEMS)
        return REFUSED;
    work[0] = work[WORK_ITEMS - 1] = 1;
    *info = 0;
    for (int j = 0; j < n; j++)
        for (int i = j; i < n; i++) {
            REAL sum = a[j * lda + i];
            for (int k = 0; k < j; k++)
                sum -= a[k * lda + i] * a[k * lda + j];
            if (i == j && sum <= 0)
                *info = j + 1, sum = 1;
            a[i * lda + j] = -1;
            a[j * lda + i] = i == j ? (REAL)sqrt(sum) : sum / a[j * lda + j];
        }
    return 0;
}
