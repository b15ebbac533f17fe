/* Runs the jobs on expression trees, on either kind of device. */
#include "optim/trees.h"

#include "base/context.h"
#include "base/memory.h"
#include "compute/primitives.h"
#include "compute/program.h"
#include "device/cuda.h"
#include "device/native.h"
#include "tree_variation.h"

enum {
    THREADS_A_BLOCK = 64, /* where a thread takes a tree */
    MOST_WARPS = 8,
    ROWS_A_WARP = 1024,    /* at least, where several evaluate a tree */
    EVALUATION_TILE = 256, /* as in trees.cu */
    FIT_TILE = 128,        /* as in tree_fit.cu */
    CHILDREN_A_TASK = 64
};

typedef void tree_loop(const ea_tree_job *job, uint32_t first, uint32_t count);
tree_loop ea_run_trees_portable, ea_run_trees_avx2, ea_run_trees_avx512;

/* Opens the arrays that are given. `result` must overlap none of the others. */
static ea_status open_arrays(ea_array *result, ea_array *const given[4], ea_error *err)
{
    ea_array *inputs[5] = {NULL};
    for (int k = 0, count = 0; k < 4; k++)
        if (given[k]) {
            EA_TRY(ea_array_open(given[k], true, err));
            inputs[count++] = given[k];
        }
    return ea_array_open_result(result, inputs, false, err);
}

/* `rows` is 0 if there may be any number. A missing array passes. */
static ea_status take(const ea_array *array, ea_element element, uint32_t rows, uint32_t columns,
                      const char *name, ea_matrix *matrix, ea_error *err)
{
    if (!array)
        return EA_OK;
    *matrix = array->matrix;
    if (array->kind || matrix->element != element)
        return ea_fail(err, EA_INVALID, "%s: expected a plain array of the type %s", name,
                       element == EA_OF_FP32 ? "fp32" : "integer");
    return ea_expect_shape(matrix, rows ? rows : matrix->rows, columns, name, err);
}

static ea_status take_trees(const ea_array *array, ea_grammar grammar, const char *name,
                            ea_matrix *matrix, ea_error *err)
{
    return take(array, EA_OF_FP32, 0, 4 + 2 * grammar.max_size, name, matrix, err);
}

static ea_status take_list(const ea_array *array, uint32_t rows, const char *name,
                           ea_per_tree *list, ea_error *err)
{
    ea_matrix matrix = {0};
    EA_TRY(take(array, EA_OF_INTEGERS, rows, 1, name, &matrix, err));
    list->list = matrix.at;
    return EA_OK;
}

static ea_status take_arrays(ea_tree_job *job, const ea_tree_arrays *a, ea_error *err)
{
    ea_matrix ranges = {0};
    uint32_t variables = job->grammar.variables;
    uint32_t padded = (uint32_t)ea_round_up(job->rows, EA_PADDED_TO);
    EA_TRY(take_trees(a->trees, job->grammar, "trees", &job->trees, err));
    EA_TRY(take(a->data, EA_OF_FP32, variables + 2, padded, "data", &job->data, err));
    EA_TRY(take(a->ranges, EA_OF_FP32, variables, 2, "ranges", &ranges, err));
    EA_TRY(take_list(a->where, job->trees.rows, "where", &job->where, err));
    job->ranges = ranges.at;
    if (!a->into)
        return EA_OK;
    job->into = a->into->matrix;
    return ea_expect_shape(&job->into, job->trees.rows, job->task == EA_BOUND_TREES ? 2 : job->rows,
                           "the result", err);
}

static ea_source source_of(const char *file, const char *own)
{
    const char *settings = own ? "#define EA_OWN_OPERATORS 1\n" : "#define EA_OWN_OPERATORS 0\n";
    return (ea_source){file, settings, own, EA_FUSED};
}

typedef struct {
    const ea_tree_job *job;
    tree_loop *loop;
    uint32_t trees_a_task;
} cpu_work;

static void tree_task(const void *context, size_t number)
{
    const cpu_work *work = context;
    uint32_t first = (uint32_t)number * work->trees_a_task;
    if (ea_current->interrupted)
        return;
    work->loop(work->job, first,
               (uint32_t)ea_min(work->trees_a_task, work->job->trees.rows - first));
}

static ea_status run_on_cpu(const ea_tree_job *job, ea_device *dev, const char *own, ea_error *err)
{
    double each = 500 + job->rows * (1 + 5.0 * job->fit_steps);
    cpu_work work = {job, EA_FOR_SIMD(dev->simd, ea_run_trees), 1 + (uint32_t)(1e4 / each)};
    if (own) {
        ea_source source = source_of("trees.c", own);
        EA_TRY(ea_native_entry(dev, &source, (void (**)(void)) & work.loop, err));
    }
    ea_parallel(ea_threads_for(dev->threads, each * job->trees.rows),
                ea_ceil_div(job->trees.rows, work.trees_a_task), tree_task, &work);
    return ea_poll_interrupt(err);
}

static ea_grid thread_per_tree(size_t trees)
{
    return (ea_grid){.blocks = ea_ceil_div(trees, THREADS_A_BLOCK), .threads = THREADS_A_BLOCK};
}

/* The warps of a block depend only on the data, so a tree's result does not depend on its company.
 */
static ea_grid plan_block(ea_tree_job *job)
{
    size_t size = job->grammar.max_size, step_bytes = size * sizeof(ea_step);
    if (job->task == EA_FIT_TREES) {
        unsigned warps = job->rows <= FIT_TILE ? 1 : job->rows < 2 * ROWS_A_WARP ? 2 : 4;
        job->slots = EA_TAPE_SLOT + (uint32_t)size;
        return (ea_grid){.threads = 32 * warps, .shared_bytes = step_bytes};
    }
    size_t warps = ea_max(1, ea_min(job->rows / ROWS_A_WARP, MOST_WARPS));
    job->slots = 1;
    for (size_t least = 5; least <= size; least = 2 * least + 1)
        job->slots++; /* for the smallest tree in which one more value waits */
    size_t slot_bytes = warps * EVALUATION_TILE * sizeof(float);
    return (ea_grid){.threads = 32 * (unsigned)warps,
                     .shared_bytes = step_bytes + job->slots * slot_bytes};
}

static ea_status reserve_programs(ea_tree_job *job, ea_array *trees, ea_grid grid, ea_error *err)
{
    size_t rows = job->trees.rows, bytes = 0, warps = grid.blocks * grid.threads / 32;
    size_t floats = job->task == EA_FIT_TREES ? warps * job->slots * FIT_TILE : 0;
    size_t work = ea_place(&bytes, floats, sizeof *job->work);
    size_t programs = ea_place(&bytes, rows * job->grammar.max_size, sizeof *job->programs);
    size_t lengths = ea_place(&bytes, rows + 1, sizeof *job->lengths);
    void *scratch;
    EA_TRY(ea_array_scratch(trees, bytes, "the programs of trees", &scratch, err));
    job->work = floats ? (float *)((char *)scratch + work) : NULL;
    job->programs = (ea_step *)((char *)scratch + programs);
    job->lengths = (uint32_t *)((char *)scratch + lengths), job->taken = job->lengths + rows;
    return EA_OK;
}

static ea_status run_on_card(ea_tree_job job, const ea_tree_arrays *a, ea_error *err)
{
    static const char *const names[] = {"evaluate", "fit", "predict"};
    ea_cuda *cuda = a->trees->dev->cuda;
    ea_source common = source_of("trees.cu", a->own), fit = source_of("tree_fit.cu", a->own);
    ea_kernel *prepare, *run = NULL;
    ea_grid grid = plan_block(&job);
    EA_TRY(ea_cuda_kernel(cuda, &common, "prepare", &prepare, err));
    if (job.task != EA_BOUND_TREES) {
        const ea_source *source = job.task == EA_FIT_TREES ? &fit : &common;
        EA_TRY(ea_cuda_kernel(cuda, source, names[job.task], &run, err));
        EA_TRY(ea_cuda_capacity(cuda, run, grid, &grid.blocks, err));
        grid.blocks = ea_max(1, ea_min(grid.blocks, job.trees.rows));
    }
    EA_TRY(reserve_programs(&job, a->trees, grid, err));
    EA_TRY(ea_cuda_run(cuda, prepare, thread_per_tree(job.trees.rows), &job, err));
    return run ? ea_cuda_run(cuda, run, grid, &job, err) : EA_OK;
}

ea_status ea_trees_run(ea_tree_job job, const ea_tree_arrays *a, ea_error *err)
{
    ea_array *result = a->into ? a->into : a->trees;
    ea_device *dev = result->dev;
    if (!a->into != (job.task <= EA_FIT_TREES))
        return ea_fail(err, EA_INVALID, "only predictions and bounds go into an array");
    EA_TRY(open_arrays(
        result, (ea_array *[]){a->data, a->ranges, a->where, a->into ? a->trees : NULL}, err));
    EA_TRY(take_arrays(&job, a, err));
    EA_TRY(ea_fault_words(dev, &job.faults, err));
    EA_TRY(dev->cuda ? run_on_card(job, a, err) : run_on_cpu(&job, dev, a->own, err));
    ea_array_wrote(result);
    return EA_OK;
}

static void child_task(const void *context, size_t number)
{
    const ea_variation_job *job = context;
    size_t end = ea_min((number + 1) * CHILDREN_A_TASK, job->children.rows);
    for (size_t row = number * CHILDREN_A_TASK; row < end; row++)
        ea_make_child(job, (uint32_t)row);
}

ea_status ea_trees_vary(ea_variation_job job, const ea_variation_arrays *a, ea_error *err)
{
    ea_device *dev = a->children->dev;
    uint32_t rows = a->children->matrix.rows;
    if (!a->parents != !a->mates || (!a->mates && (a->how || job.how.number != EA_NEW_TREE)))
        return ea_fail(err, EA_INVALID, "a variation needs parents and mates");
    EA_TRY(take_trees(a->children, job.grammar, "children", &job.children, err));
    EA_TRY(open_arrays(a->children, (ea_array *[]){a->parents, a->mates, a->how, a->limits}, err));
    EA_TRY(take_trees(a->parents, job.grammar, "parents", &job.parents, err));
    EA_TRY(take(a->mates, EA_OF_INTEGERS, rows, 2, "mates", &job.mates, err));
    EA_TRY(take_list(a->how, rows, "the list of variations", &job.how, err));
    EA_TRY(take_list(a->limits, rows, "limits", &job.limit, err));
    EA_TRY(ea_fault_words(dev, &job.faults, err));
    ea_grid grid = thread_per_tree(rows);
    if (dev->cuda)
        EA_TRY(ea_cuda_launch(dev->cuda, "tree_variation.cu", "thread_per_child", grid, &job, err));
    else
        ea_parallel(ea_threads_for(dev->threads, 500.0 * rows), ea_ceil_div(rows, CHILDREN_A_TASK),
                    child_task, &job);
    ea_array_wrote(a->children);
    return EA_OK;
}
