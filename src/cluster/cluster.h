/* The ranks of an MPI job. A lone process is a job of one, for which every call here is trivial.
 *
 * All ranks must make the same exchanges in the same order. Each begins by checking that, so that
 * ranks which make different calls get an error instead of a deadlock. */
#ifndef EA_CLUSTER_CLUSTER_H
#define EA_CLUSTER_CLUSTER_H

#include <stdbool.h>
#include <stddef.h>

#include "base/context.h"
#include "base/error.h"
#include "cluster/plugin.h"

typedef struct ea_job {
    ea_place_in_job place;
    bool alone;        /* this rank refuses every exchange, as the others are at their own work */
    const ea_mpi *mpi; /* NULL in a job of one */
    struct ea_intent *intents; /* one for each rank, as are the next two */
    int *counts, *offsets;
} ea_job;

/* A process can start MPI only once, so only the command line does. */
ea_status ea_job_start(ea_job *job, const ea_mpi *mpi, ea_error *err);
/* Waits for the other ranks. */
ea_status ea_job_finish(ea_job *job, ea_error *err);
/* Ends all ranks, unless this is the only one. */
void ea_job_abort(ea_job *job, int status);

/* The place of the current context in its job, which is also the job of the calls below. */
#define ea_cluster (ea_current->job->place)

/* Replaces each word by its sum over the ranks. */
ea_status ea_cluster_sum(uint64_t *words, size_t count, ea_error *err);

/* Gives every rank all ranks' bytes, in order, for free(). `sizes` gets each one's, unless NULL. */
ea_status ea_cluster_gather(const void *own, size_t size, void **all, size_t *sizes, ea_error *err);
/* Gathers in place: each rank's own bytes must already be at their position in `all`. */
ea_status ea_cluster_complete(void *all, size_t size, ea_error *err);

/* Gives only the root all ranks' numbers, in order. There must be fewer than 2^31. */
ea_status ea_cluster_collect(const double *own, size_t count, double *all, int root, ea_error *err);

/* Sends the root's *size bytes to the other ranks, which get them in *bytes and must free them. */
ea_status ea_cluster_broadcast(void **bytes, size_t *size, int root, ea_error *err);

/* The index at which a rank's share begins, when `count` things are split evenly. */
static inline size_t ea_share_start(size_t count, int rank)
{
    return count * (size_t)rank / (size_t)ea_cluster.size;
}

#endif
