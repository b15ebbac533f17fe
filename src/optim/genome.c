/* Runs the operators on discrete genomes, on either kind of device. */
#include "optim/genome.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "compute/primitives.h"
#include "device/cuda.h"
#include "genome_rows.h"

enum { SHARED_BYTES = 48 << 10, MOST_TEAMS_IN_MEMORY = 1024, CPU_GENES_A_TEAM = 1 << 13 };

/* `rows` is 0 if there may be any number. A missing array passes. */
static ea_status take_integers(const ea_array *array, uint32_t rows, uint32_t columns,
                               const char *name, ea_matrix *matrix, ea_error *err)
{
    if (!array)
        return EA_OK;
    *matrix = array->matrix;
    if (matrix->element != EA_OF_INTEGERS)
        return ea_fail(err, EA_INVALID, "%s: expected an array of the type integer", name);
    return ea_expect_shape(matrix, rows ? rows : matrix->rows, columns, name, err);
}

static ea_status open_arrays(const ea_genome_arrays *a, ea_error *err)
{
    ea_array *given[] = {a->from, a->others, a->choices, a->counts, a->ranges, a->neighbours};
    ea_array *inputs[sizeof given / sizeof(ea_array *) + 1] = {NULL};
    for (size_t k = 0, count = 0; k < sizeof given / sizeof(ea_array *); k++)
        if (given[k]) {
            EA_TRY(ea_array_open(given[k], true, err));
            inputs[count++] = given[k];
        }
    return ea_array_open_result(a->to, inputs, true, err);
}

static ea_status take_for_measuring(ea_genome_job *job, const ea_genome_arrays *a, uint32_t columns,
                                    ea_error *err)
{
    EA_TRY(take_integers(a->others, 0, columns, "others", &job->others, err));
    uint32_t size = job->to.columns, groups = job->others.rows / size;
    if (job->others.rows % size == 0 && job->to.rows % groups == 0)
        return EA_OK;
    return ea_fail(err, EA_INVALID,
                   "%u others in groups of %u, the columns of the result, cannot be shared "
                   "equally among %u genomes",
                   job->others.rows, size, job->to.rows);
}

static ea_status take_arrays(ea_genome_job *job, const ea_genome_arrays *a, ea_error *err)
{
    uint32_t n = job->length, rows = a->to->matrix.rows;
    uint32_t columns = job->kind == EA_BIT_STRINGS ? (n + 31) / 32 : n;
    uint32_t near =
        a->neighbours ? (uint32_t)ea_min(a->neighbours->matrix.columns, EA_MAX_NEAR) : 0;
    bool crosses = job->operation == EA_CROSS;
    job->to = a->to->matrix;
    EA_TRY(take_integers(a->ranges, n, 2, "ranges", &job->ranges, err));
    EA_TRY(take_integers(a->neighbours, n, near, "neighbours", &job->neighbours, err));
    EA_TRY(take_integers(a->choices, rows, 1, "the list of operators", &job->choices, err));
    EA_TRY(take_integers(a->counts, rows, 1, "count", &job->counts, err));
    EA_TRY(take_integers(a->from, 0, columns, crosses ? "parents" : "genomes", &job->from, err));
    if (job->operation == EA_MEASURE || job->operation == EA_UNPACK) {
        uint32_t width = job->operation == EA_UNPACK ? n : job->to.columns;
        EA_TRY(ea_expect_shape(&job->to, job->from.rows, width, "the result", err));
        return a->others ? take_for_measuring(job, a, columns, err) : EA_OK;
    }
    EA_TRY(take_integers(a->others, rows, 2, "mates", &job->others, err));
    return take_integers(a->to, 0, columns, crosses ? "children" : "genomes", &job->to, err);
}

static uint32_t work_words(const ea_genome_job *job)
{
    uint32_t n = job->length;
    if (job->kind != EA_PERMUTATIONS)
        return job->operation == EA_CROSS ? (n + 31) / 32 : 0;
    return job->operation == EA_CROSS     ? 2 * n + ea_ring_words(n)
           : job->operation == EA_MEASURE ? n
                                          : 0;
}

static void team_task(const void *context, size_t number)
{
    const ea_genome_job job = *(const ea_genome_job *)context;
    ea_run_genome_team(&job, (uint32_t)number, job.work + number * job.work_words);
}

static ea_status reserve_work(ea_genome_job *job, ea_array *to, size_t teams, ea_error *err)
{
    void *work;
    size_t bytes = (teams * job->work_words + 1) * sizeof *job->work;
    EA_TRY(ea_array_scratch(to, bytes, "the operators of genomes", &work, err));
    job->work = work, job->teams = (uint32_t)teams;
    return EA_OK;
}

static ea_status run_on_cpu(ea_genome_job job, ea_array *to, ea_error *err)
{
    size_t passes = job.operation == EA_MEASURE ? job.to.columns : 1;
    size_t wanted = ea_ceil_div(passes * job.to.rows * job.length, CPU_GENES_A_TEAM);
    size_t teams = ea_min(ea_min(wanted, job.to.rows), (size_t)to->dev->threads);
    EA_TRY(reserve_work(&job, to, teams, err));
    ea_parallel((int)teams, teams, team_task, &job);
    return EA_OK;
}

static ea_status run_on_card(ea_genome_job job, ea_array *to, ea_error *err)
{
    ea_grid grid = {.threads = 32, .shared_bytes = job.work_words * sizeof *job.work};
    job.teams = job.to.rows;
    if (grid.shared_bytes > SHARED_BYTES) {
        grid.shared_bytes = 0;
        EA_TRY(reserve_work(&job, to, ea_min(job.to.rows, MOST_TEAMS_IN_MEMORY), err));
    }
    grid.blocks = job.teams;
    return ea_cuda_launch(to->dev->cuda, "genome.cu", "warp_per_genome", grid, &job, err);
}

ea_status ea_genome_operate(ea_genome_job job, const ea_genome_arrays *arrays, ea_error *err)
{
    ea_array *to = arrays->to;
    EA_TRY(open_arrays(arrays, err));
    EA_TRY(take_arrays(&job, arrays, err));
    EA_TRY(ea_fault_words(to->dev, &job.faults, err));
    job.work_words = work_words(&job);
    EA_TRY(to->dev->cuda ? run_on_card(job, to, err) : run_on_cpu(job, to, err));
    ea_array_wrote(to);
    return EA_OK;
}
