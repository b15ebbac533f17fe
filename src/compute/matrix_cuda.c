/* Launches the kernels of multiply.cu and triangular.cu, and calls NVIDIA's libraries. */
#include "base/memory.h"
#include "compute/matrix_steps.h"
#include "device/cuda.h"
#include "device/cuda_algebra.h"

enum {
    FULL_GRID = 256,     /* about this many blocks keep a card busy */
    MAX_PARTS = 128,     /* of a product's depth */
    SMALL_BLOCK = 64,    /* threads, so that a few teams still spread over the multiprocessors */
    SOLVING_TEAMS = 4096 /* with more rows than this, a team solves for several with one factor */
};

static ea_status launch(ea_algebra on, const char *file, const char *name, ea_grid grid,
                        const void *job, ea_error *err)
{
    ea_source source = {.file = file,
                        .settings = on.fp64 ? "#define EA_FP64 1" : "#define EA_FP64 0",
                        .rounding = EA_FUSED};
    ea_kernel *kernel;
    EA_TRY(ea_cuda_kernel(on.dev->cuda, &source, name, &kernel, err));
    return ea_cuda_run(on.dev->cuda, kernel, grid, job, err);
}

static ea_grid grid_of(size_t threads, unsigned block)
{
    return (ea_grid){.blocks = ea_ceil_div(threads, block), .threads = block, .early = true};
}

typedef struct {
    const char *kernel;
    size_t threads; /* for one product, and one part of its depth */
    size_t parts;   /* that would be best */
    uint32_t team;
} product_layout;

/* The batch has no say in this, or a product's result would depend on how many others there are. */
static size_t parts_for(const ea_product_job *job, size_t threads, size_t least_depth)
{
    size_t filling = ea_ceil_div((size_t)FULL_GRID * EA_MATRIX_THREADS, threads);
    return ea_max(ea_min(ea_min(filling, MAX_PARTS), job->depth / least_depth), 1);
}

static product_layout lay_out_tiles(const ea_product_job *job)
{
    size_t small = ea_ceil_div(job->rows, 32) * ea_ceil_div(job->columns, 32);
    size_t large = ea_ceil_div(job->rows, 64) * ea_ceil_div(job->columns, 64);
    size_t parts = parts_for(job, small * EA_MATRIX_THREADS, 256);
    if (ea_min(job->rows, job->columns) > 32 && large * job->batches * parts >= FULL_GRID)
        return (product_layout){"tiles_of_64", large * EA_MATRIX_THREADS, parts, 0};
    return (product_layout){"tiles_of_32", small * EA_MATRIX_THREADS, parts, 0};
}

static product_layout lay_out_thin(ea_algebra on, const ea_product_job *job)
{
    size_t item = ea_real_bytes(on.fp64);
    bool by_rows = job->b.column_step == 1 && job->columns > 2;
    bool aligned = ((uintptr_t)job->b.at | (size_t)job->b.row_step * item) % 16 == 0;
    if (by_rows && aligned && job->depth >= 32) {
        size_t threads = ea_ceil_div(job->columns * item, EA_STRIP_BYTES) * EA_MATRIX_THREADS;
        return (product_layout){job->rows == 1 ? "add_rows_once" : "add_rows", threads,
                                parts_for(job, threads, 512), 0};
    }
    uint32_t team =
        by_rows ? 1 : (uint32_t)ea_power_of_two_from(ea_min(ea_ceil_div(job->depth, 8), 32));
    size_t threads = (size_t)job->columns * team;
    /* Its loads are narrow, so it takes four times as many threads to use the bandwidth. */
    return (product_layout){job->rows == 1 ? "dot_columns_once" : "dot_columns", threads,
                            parts_for(job, ea_ceil_div(threads, 4), 1024), team};
}

static ea_status multiply(ea_algebra on, ea_product_job job, ea_error *err)
{
    product_layout layout = job.rows <= EA_THIN ? lay_out_thin(on, &job) : lay_out_tiles(&job);
    size_t items = (size_t)job.batches * job.rows * job.columns;
    job.part_depth = (uint32_t)ea_round_up(ea_ceil_div(job.depth, layout.parts), 32);
    job.parts = (uint32_t)ea_ceil_div(job.depth, job.part_depth);
    job.team = layout.team;
    if (job.parts > 1)
        EA_TRY(ea_buffer_reserve(on.dev, &on.dev->matrix_scratch,
                                 ea_times(items, job.parts * ea_real_bytes(on.fp64)),
                                 "a matrix product", err));
    job.partials = on.dev->matrix_scratch.at;
    ea_grid grid = grid_of(layout.threads * job.batches, EA_MATRIX_THREADS);
    grid.block_rows = job.parts;
    EA_TRY(launch(on, "multiply.cu", layout.kernel, grid, &job, err));
    if (job.parts == 1)
        return EA_OK;
    return launch(on, "multiply.cu", "add_parts", grid_of(items, EA_MATRIX_THREADS), &job, err);
}

ea_status ea_copy_into_rows(ea_array *genes, ea_error *err)
{
    const ea_matrix *from = &genes->matrix;
    ea_algebra on = {genes->dev, from->element == EA_OF_FP64, false};
    size_t items = (size_t)from->rows * from->pitch;
    EA_TRY(ea_buffer_reserve(on.dev, &genes->scratch, items * ea_real_bytes(on.fp64),
                             "a copy of the genes", err));
    ea_rows_job job = {*from, genes->scratch.at};
    return launch(on, "multiply.cu", "copy_into_rows", grid_of(items, EA_MATRIX_THREADS), &job,
                  err);
}

static ea_status copy_lower(ea_algebra on, ea_factor_job job, ea_error *err)
{
    ea_grid grid = grid_of((size_t)job.batches * job.size * 32, EA_MATRIX_THREADS);
    return launch(on, "triangular.cu", "copy_lower", grid, &job, err);
}

static ea_status factor_blocks(ea_algebra on, ea_factor_job job, ea_error *err)
{
    ea_grid grid = grid_of((size_t)job.batches * ea_panel_team(job.size), SMALL_BLOCK);
    return launch(on, "triangular.cu", "factor_blocks", grid, &job, err);
}

static ea_status solve_blocks(ea_algebra on, ea_solve_job job, ea_error *err)
{
    job.teams = (uint32_t)ea_min(job.rows, ea_ceil_div(SOLVING_TEAMS, job.batches));
    ea_grid grid = grid_of((size_t)job.batches * job.teams * ea_panel_team(job.size), SMALL_BLOCK);
    return launch(on, "triangular.cu", "solve_blocks", grid, &job, err);
}

const ea_matrix_steps ea_matrix_steps_cuda = {multiply, copy_lower, factor_blocks, solve_blocks};

ea_status ea_multiply_by_cublas(ea_algebra on, ea_product_job job, ea_error *err)
{
    ea_gemm gemm = ea_gemm_of(on, &job);
    return ea_cublas_gemm(on.dev, &gemm, err);
}

static ea_triangle triangle_of(ea_algebra on, ea_operand of, uint32_t size)
{
    return (ea_triangle){of.at, on.fp64, (int)size, (int)of.row_step};
}

ea_status ea_factor_by_cusolver(ea_algebra on, ea_factor_job job, ea_error *err)
{
    size_t tiles = ea_ceil_div(job.size, EA_PANEL);
    ea_grid grid = {.blocks = tiles, .block_rows = tiles, .threads = EA_MATRIX_THREADS};
    ea_triangle triangle = triangle_of(on, job.into, job.size);
    EA_TRY(ea_cusolver_prepare(on.dev, triangle, &job.library_status, err));
    EA_TRY(launch(on, "triangular.cu", "lower_to_upper", grid, &job, err));
    EA_TRY(ea_cusolver_factor_lower(on.dev, triangle, err));
    return launch(on, "triangular.cu", "upper_to_lower", grid, &job, err);
}

/* To cuBLAS the factor is an upper triangle, its own transpose, and the rows of b are columns. */
ea_status ea_solve_by_cublas(ea_algebra on, ea_solve_job job, bool transpose, ea_error *err)
{
    return ea_cublas_solve_upper(on.dev, triangle_of(on, job.factor, job.size), !transpose,
                                 ea_for_blas(job.b), (int)job.rows, err);
}
