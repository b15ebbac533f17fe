/* Defines LOOPS (see matrix_loops.h) for the precision and instruction set of the including file.
 * The order of the additions does not depend on the width of a vector. */
#include <string.h>

#include "base/memory.h"
#include "compute/matrix_loops.h"
#include "real.h"

/* The build fuses a multiplication and an addition only where it is asked to. */
#ifdef __AVX2__
#include <immintrin.h>
#define multiply_add EA_MATH(fma)
#else
#define multiply_add(a, b, c) ((a) * (b) + (c))
#endif

#ifdef __AVX512F__
#define VECTOR_BYTES 64
#define multiply_add_vectors PICK(_mm512_fmadd_ps, _mm512_fmadd_pd)
#elif defined __AVX2__
#define VECTOR_BYTES 32
#define multiply_add_vectors PICK(_mm256_fmadd_ps, _mm256_fmadd_pd)
#else
#define VECTOR_BYTES 16
#define multiply_add_vectors multiply_add
#endif

#if EA_FP64
#define PICK(for_fp32, for_fp64) for_fp64
#else
#define PICK(for_fp32, for_fp64) for_fp32
#endif

typedef real vector __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef real loose_vector
    __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real)), may_alias));

enum { LANES = VECTOR_BYTES / sizeof(real) };

EA_INLINE vector spread(real value)
{
    return value - (vector){0};
}

/* Sets neighbouring items of a row of the result to scale * sums + keep * themselves. */
EA_INLINE void conclude(const ea_product_job *job, size_t row, size_t first, const real *sums,
                        size_t count, real keep)
{
    real *to = &EA_ITEM(job->into, 0, row, first), scale = (real)job->scale;
    long long step = job->into.column_step;
    if (step == 1 && count % LANES == 0) {
        for (size_t j = 0; j < count; j += LANES) {
            vector kept = spread(0);
            if (keep != 0)
                kept = keep * *(loose_vector *)(to + j);
            *(loose_vector *)(to + j) = scale * *(const loose_vector *)(sums + j) + kept;
        }
        return;
    }
    for (size_t j = 0; j < count; j++, to += step)
        *to = scale * sums[j] + (keep != 0 ? keep * *to : 0);
}

/* The sums of PATCH_ROWS x PATCH_COLUMNS items stay in registers, over a stretch of the depth. */
enum { PATCH_ROWS = 6, PATCH_COLUMNS = 2 * LANES, STRETCH = 128 };

/* Copies `lines` rows of `a` or columns of `b` to [depth][width], and pads them with zeros. */
EA_INLINE void pack(real *restrict to, const real *from, long long line_step, long long depth_step,
                    size_t lines, size_t width, size_t depth)
{
    if (lines >= width && line_step == 1) {
        for (size_t k = 0; k < depth; k++, from += depth_step)
            memcpy(to + k * width, from, width * sizeof *to);
    } else if (lines >= width) {
        for (size_t k = 0; k < depth; k++, from += depth_step) {
            EA_UNROLL
            for (size_t line = 0; line < width; line++)
                to[k * width + line] = from[(long long)line * line_step];
        }
    } else {
        memset(to, 0, depth * width * sizeof *to);
        for (size_t k = 0; k < depth; k++, from += depth_step)
            for (size_t line = 0; line < lines; line++)
                to[k * width + line] = from[(long long)line * line_step];
    }
}

static void multiply_patch(const real *a, const vector *b, size_t depth, vector *out)
{
    vector sums[2 * PATCH_ROWS];
    EA_UNROLL
    for (int n = 0; n < 2 * PATCH_ROWS; n++)
        sums[n] = spread(0);
    for (size_t k = 0; k < depth; k++, a += PATCH_ROWS, b += 2) {
        EA_UNROLL
        for (int n = 0; n < 2 * PATCH_ROWS; n++)
            sums[n] = multiply_add_vectors(spread(a[n / 2]), b[n % 2], sums[n]);
    }
    EA_UNROLL
    for (int n = 0; n < 2 * PATCH_ROWS; n++)
        out[n] = sums[n];
}

static void multiply_stretch(const ea_product_job *job, size_t start, size_t depth, real keep)
{
    real of_a[EA_TILE_ROWS * STRETCH];
    vector of_b[2 * STRETCH], sums[2 * PATCH_ROWS];
    for (size_t top = 0; top < job->rows; top += PATCH_ROWS)
        pack(of_a + top * depth, &EA_ITEM(job->a, 0, top, start), job->a.row_step,
             job->a.column_step, job->rows - top, PATCH_ROWS, depth);
    for (size_t left = 0; left < job->columns; left += PATCH_COLUMNS) {
        size_t columns = ea_min(job->columns - left, PATCH_COLUMNS);
        pack((real *)of_b, &EA_ITEM(job->b, 0, start, left), job->b.column_step, job->b.row_step,
             columns, PATCH_COLUMNS, depth);
        for (size_t top = 0; top < job->rows; top += PATCH_ROWS) {
            multiply_patch(of_a + top * depth, of_b, depth, sums);
            for (size_t row = 0; row < ea_min(job->rows - top, PATCH_ROWS); row++)
                conclude(job, top + row, left, (const real *)&sums[2 * row], columns, keep);
        }
    }
}

static void multiply_tile(const ea_product_job *job)
{
    for (size_t start = 0; start < job->depth; start += STRETCH)
        multiply_stretch(job, start, ea_min(job->depth - start, STRETCH),
                         start ? 1 : (real)job->keep);
}

/* Adds `count` rows of `b`, each times its weight, to the sums of each row of the result. */
EA_INLINE void add_rows(const ea_product_job *job, size_t first, size_t count,
                        real sums[][EA_THIN_COLUMNS])
{
    const real *items = &EA_ITEM(job->b, 0, first, 0);
    size_t pitch = (size_t)job->b.row_step;
    for (size_t row = 0; row < job->rows; row++) {
        real weights[count], *restrict own = sums[row];
        for (size_t k = 0; k < count; k++)
            weights[k] = EA_ITEM(job->a, 0, row, first + k);
        for (size_t j = 0; j < job->columns; j++) {
            EA_UNROLL
            for (size_t k = 0; k < count; k++)
                own[j] = multiply_add(weights[k], items[k * pitch + j], own[j]);
        }
    }
}

static void add_weighted_rows(const ea_product_job *job)
{
    enum { AT_ONCE = 8 };
    real sums[EA_THIN][EA_THIN_COLUMNS];
    size_t k = 0;
    for (size_t row = 0; row < job->rows; row++)
        memset(sums[row], 0, job->columns * sizeof(real));
    for (; k + AT_ONCE <= job->depth; k += AT_ONCE)
        add_rows(job, k, AT_ONCE, sums);
    for (; k < job->depth; k++)
        add_rows(job, k, 1, sums);
    for (size_t row = 0; row < job->rows; row++)
        conclude(job, row, 0, sums[row], job->columns, (real)job->keep);
}

static real dot(const real *a, long long a_step, const real *b, long long b_step, long long depth)
{
    enum { VECTORS = 128 / VECTOR_BYTES, SUMS = VECTORS * LANES };
    long long k = 0;
    real sum = 0;
    if (a_step == 1 && b_step == 1 && depth >= SUMS) {
        vector sums[VECTORS] = {0};
        for (; k + SUMS <= depth; k += SUMS) {
            EA_UNROLL
            for (int n = 0; n < VECTORS; n++)
                sums[n] = multiply_add_vectors(((const loose_vector *)(a + k))[n],
                                               ((const loose_vector *)(b + k))[n], sums[n]);
        }
        real lanes[SUMS];
        memcpy(lanes, sums, sizeof lanes);
        EA_UNROLL
        for (int half = SUMS / 2; half; half /= 2)
            for (int n = 0; n < half; n++)
                lanes[n] += lanes[n + half];
        sum = lanes[0];
    }
    for (; k < depth; k++)
        sum = multiply_add(a[k * a_step], b[k * b_step], sum);
    return sum;
}

static void multiply_thin(const ea_product_job *job)
{
    if (job->b.column_step == 1) {
        add_weighted_rows(job);
        return;
    }
    for (size_t column = 0; column < job->columns; column++)
        for (size_t row = 0; row < job->rows; row++) {
            real sum = dot(&EA_ITEM(job->a, 0, row, 0), job->a.column_step,
                           &EA_ITEM(job->b, 0, 0, column), job->b.row_step, job->depth);
            conclude(job, row, column, &sum, 1, (real)job->keep);
        }
}

/* A triangle is stored row after row, without the zeros. */
EA_INLINE size_t row_start(size_t row)
{
    return row * (row + 1) / 2;
}

/* Factors a matrix in each lane, by Crout's method. Returns a bit for each lane that failed. */
static uint32_t factor_lanes(vector *triangle, size_t size)
{
    uint32_t failures = 0;
    for (size_t column = 0; column < size; column++) {
        vector *pivot_row = triangle + row_start(column);
        for (size_t row = column; row < size; row++) {
            vector *own = triangle + row_start(row), sum = own[column];
            for (size_t k = 0; k < column; k++)
                sum = multiply_add_vectors(-own[k], pivot_row[k], sum);
            own[column] = sum;
        }
        vector pivot = pivot_row[column];
        for (int lane = 0; lane < LANES; lane++)
            failures |= (uint32_t)(!(pivot[lane] > 0) | (pivot[lane] == (real)EA_INFINITY)) << lane;
        for (int lane = 0; lane < LANES; lane++)
            pivot_row[column][lane] = EA_MATH(sqrt)(pivot[lane]);
        vector inverse = 1 / pivot_row[column];
        for (size_t row = column + 1; row < size; row++)
            triangle[row_start(row) + column] *= inverse;
    }
    return failures;
}

static uint32_t factor_blocks(const ea_factor_job *job)
{
    vector triangle[EA_PANEL * (EA_PANEL + 1) / 2];
    uint32_t failures = 0;
    for (size_t first = 0; first < job->batches; first += LANES) {
        size_t lanes = ea_min(job->batches - first, LANES), size = job->size;
        if (lanes < LANES)
            memset(triangle, 0, row_start(size) * sizeof *triangle);
        for (size_t lane = 0; lane < lanes; lane++)
            for (size_t row = 0; row < size; row++) {
                const real *from = &EA_ITEM(job->from, first + lane, row, 0);
                for (size_t column = 0; column <= row; column++)
                    triangle[row_start(row) + column][lane] = from[column];
            }
        failures |= (factor_lanes(triangle, size) & ((1u << lanes) - 1)) << first;
        for (size_t lane = 0; lane < lanes; lane++)
            for (size_t row = 0; row < size; row++) {
                real *to = &EA_ITEM(job->into, first + lane, row, 0);
                for (size_t column = 0; column < size; column++)
                    to[column] = column <= row ? triangle[row_start(row) + column][lane] : 0;
            }
    }
    return failures;
}

/* Each lane solves for one row of `b`. */
static void solve_block(const ea_solve_job *given)
{
    const ea_solve_job job = *given;
    vector x[EA_PANEL];
    for (size_t first = 0; first < job.rows; first += LANES) {
        size_t lanes = ea_min(job.rows - first, LANES);
        memset(x, 0, job.size * sizeof *x);
        for (size_t lane = 0; lane < lanes; lane++)
            for (size_t k = 0; k < job.size; k++)
                x[k][lane] = EA_ITEM(job.b, 0, first + lane, k);
        for (size_t k = 0; k < job.size; k++) {
            vector known = x[k] *= 1 / EA_ITEM(job.factor, 0, k, k);
            for (size_t later = k + 1; later < job.size; later++)
                x[later] = multiply_add_vectors(spread(EA_ITEM(job.factor, 0, later, k)), -known,
                                                x[later]);
        }
        for (size_t lane = 0; lane < lanes; lane++)
            for (size_t k = 0; k < job.size; k++)
                EA_ITEM(job.b, 0, first + lane, k) = x[k][lane];
    }
}

const ea_matrix_loops LOOPS = {multiply_tile, multiply_thin, factor_blocks, solve_block};
