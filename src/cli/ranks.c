/* Joining and leaving the job that an MPI launcher has started. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"

static ea_job job = {.place.size = 1};

/* The variables in which Open MPI, MPICH and Slurm give the number of ranks. */
static const char *const size_names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                         "SLURM_STEP_NUM_TASKS"};
enum { SIZE_NAMES = sizeof size_names / sizeof *size_names };

/* How many processes a launcher says that it has started together. */
static long launched(void)
{
    for (size_t i = 0; i < SIZE_NAMES; i++) {
        const char *size = getenv(size_names[i]);
        if (size) /* srun without PMIx starts processes that have nothing to do with each other */
            return i + 1 < SIZE_NAMES || getenv("PMIX_RANK") ? strtol(size, NULL, 10) : 1;
    }
    return 1;
}

/* The plug-in lies beside the program in a build folder, and in ../lib/gpuea once installed. */
static void *open_plugin(void)
{
    char program[PATH_MAX] = "", path[PATH_MAX + 64];
    int how = RTLD_NOW | RTLD_GLOBAL;
    if (getenv("GPUEA_MPI"))
        return dlopen(getenv("GPUEA_MPI"), how);
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0)
        *strrchr(program, '/') = '\0';
    snprintf(path, sizeof path, "%s/" EA_PLUGIN_FILE, program);
    if (access(path, F_OK))
        snprintf(path, sizeof path, "%s/../lib/gpuea/" EA_PLUGIN_FILE, program);
    return dlopen(path, how);
}

static ea_status start_mpi(long expected, ea_error *err)
{
    void *plugin = open_plugin();
    const ea_mpi *mpi = plugin ? dlsym(plugin, EA_PLUGIN_SYMBOL) : NULL;
    if (!mpi)
        return ea_fail(err, EA_DEVICE,
                       "several ranks need " EA_PLUGIN_FILE ", which `make` builds if it finds "
                       "mpicc: %s",
                       dlerror());
    EA_TRY(ea_job_start(&job, mpi, err));
    if (job.place.size == 1) /* or each process would do the whole job */
        return ea_fail(err, EA_DEVICE,
                       "%ld ranks were started, but MPI sees only this one: use the mpirun that "
                       "belongs to the mpicc that built " EA_PLUGIN_FILE,
                       expected);
    for (size_t i = 0; i < SIZE_NAMES; i++) /* a program that we start is not a rank */
        unsetenv(size_names[i]);
    return EA_OK;
}

/* A rank that fails ends the job, as the others may be waiting for it. One whose script ran to its
 * end waits for them whatever its status, as rank 0 may still be writing the results. */
int ea_leave_ranks(int status, bool whole)
{
    ea_error err;
    if ((whole || !status) && ea_job_finish(&job, &err) != EA_OK) {
        sleep(job.place.rank > 0); /* rank 0 is about to say the same */
        fprintf(stderr, "gpuea: %s\n", err.message);
        status = EA_EXIT_FAILED;
    }
    if (status)
        ea_job_abort(&job, status);
    return status;
}

/* For a script that calls os.exit. */
static void leave_at_exit(int status, void *unused)
{
    (void)unused;
    ea_leave_ranks(fflush(stdout) && !status ? EA_EXIT_FAILED : status, false);
}

ea_job *ea_join_ranks(void)
{
    ea_error err;
    long expected = launched();
    if (expected <= 1)
        return &job;
    if (start_mpi(expected, &err) != EA_OK) {
        fprintf(stderr, "gpuea: %s\n", err.message);
        return NULL;
    }
    on_exit(leave_at_exit, NULL);
    bool prints = job.place.rank == 0;
    return prints || freopen("/dev/null", "w", stdout) ? &job : NULL;
}
