#include "cluster/cluster.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

typedef enum { SUMMING, GATHERING, BROADCASTING, FINISHING } step;

/* What a rank is about to do. */
struct ea_intent {
    uint64_t step, size;
};

ea_status ea_job_start(ea_job *job, const ea_mpi *mpi, ea_error *err)
{
    job->mpi = mpi;
    mpi->start(&job->place);
    size_t ranks = (size_t)job->place.size;
    job->intents = calloc(ranks, sizeof *job->intents);
    job->counts = calloc(ranks, sizeof *job->counts);
    job->offsets = calloc(ranks, sizeof *job->offsets);
    return job->intents && job->counts && job->offsets ? EA_OK : ea_no_memory(err, "the ranks");
}

/* Fills the job's intents, and fails unless all ranks are at the same step. */
static ea_status agree(ea_job *job, step own, size_t size, ea_error *err)
{
    static const char *const doing[] = {"summing", "gathering", "broadcasting", "ending"};
    if (job->alone && own != FINISHING)
        return ea_fail(err, EA_INVALID,
                       "this needs the other ranks, so it cannot be done in ea.cluster.alone: "
                       "load data sets and make islands inside that");
    for (int r = 0; r < job->place.size; r++)
        job->counts[r] = 2, job->offsets[r] = 2 * r;
    job->intents[job->place.rank] = (struct ea_intent){own, size};
    job->mpi->gather(job->intents, job->counts, job->offsets, sizeof(uint64_t));
    for (int r = 1; r < job->place.size; r++)
        if (job->intents[r].step != job->intents->step)
            return ea_fail(err, EA_INVALID,
                           "rank 0 is %s while rank %d is %s: all ranks must make the same calls",
                           doing[job->intents->step], r, doing[job->intents[r].step]);
    for (int r = 1; r < job->place.size && own == SUMMING; r++)
        if (job->intents[r].size != job->intents->size)
            return ea_fail(err, EA_INVALID,
                           "ranks 0 and %d are summing different things: all ranks must make the "
                           "same calls",
                           r);
    return EA_OK;
}

ea_status ea_job_finish(ea_job *job, ea_error *err)
{
    if (!job->mpi)
        return EA_OK;
    EA_TRY(agree(job, FINISHING, 0, err));
    job->mpi->finish();
    job->mpi = NULL;
    return EA_OK;
}

void ea_job_abort(ea_job *job, int status)
{
    const ea_mpi *ending = job->mpi;
    job->mpi = NULL; /* as the library may call exit */
    if (ending)
        ending->abort(status);
}

ea_status ea_cluster_sum(uint64_t *words, size_t count, ea_error *err)
{
    ea_job *job = ea_current->job;
    if (!job->mpi)
        return EA_OK;
    EA_TRY(agree(job, SUMMING, count, err));
    for (size_t first = 0; first < count; first += INT_MAX)
        job->mpi->sum(words + first, (int)ea_min(count - first, INT_MAX));
    return EA_OK;
}

/* Gathers parts of the sizes that the job's intents give. */
static ea_status exchange(ea_job *job, void *all, ea_error *err)
{
    size_t unit = sizeof(uint64_t), total = 0;
    for (int r = 0; r < job->place.size; r++)
        unit = job->intents[r].size % sizeof(uint64_t) ? 1 : unit;
    for (int r = 0; r < job->place.size; r++) {
        job->counts[r] = (int)(job->intents[r].size / unit), job->offsets[r] = (int)total;
        total += job->intents[r].size / unit;
    }
    if (total > INT_MAX)
        return ea_fail(err, EA_INVALID, "that is too much to gather from the ranks at once");
    job->mpi->gather(all, job->counts, job->offsets, (int)unit);
    return EA_OK;
}

ea_status ea_cluster_complete(void *all, size_t size, ea_error *err)
{
    ea_job *job = ea_current->job;
    if (!job->mpi)
        return EA_OK;
    EA_TRY(agree(job, GATHERING, size, err));
    return exchange(job, all, err);
}

ea_status ea_cluster_collect(const double *own, size_t count, double *all, int root, ea_error *err)
{
    ea_job *job = ea_current->job;
    if (!job->mpi) {
        memcpy(all, own, count * sizeof *own);
        return EA_OK;
    }
    EA_TRY(agree(job, GATHERING, count, err));
    for (int r = 0, total = 0; r < job->place.size; total += job->counts[r++])
        job->counts[r] = (int)job->intents[r].size, job->offsets[r] = total;
    job->mpi->collect(own, (int)count, all, job->counts, job->offsets, root);
    return EA_OK;
}

ea_status ea_cluster_gather(const void *own, size_t size, void **all, size_t *sizes, ea_error *err)
{
    ea_job *job = ea_current->job;
    size_t total = 0, before = 0;
    if (job->mpi)
        EA_TRY(agree(job, GATHERING, size, err));
    for (int r = 0; r < job->place.size; r++) {
        size_t part = job->mpi ? job->intents[r].size : size;
        before += r < job->place.rank ? part : 0;
        total += part;
        if (sizes)
            sizes[r] = part;
    }
    char *joined = ea_alloc(total, 1);
    if (!joined)
        return ea_no_memory_final(err, "what the ranks send");
    if (size)
        memcpy(joined + before, own, size);
    EA_TRY_OR(job->mpi ? exchange(job, joined, err) : EA_OK, free(joined));
    *all = joined;
    return EA_OK;
}

ea_status ea_cluster_broadcast(void **bytes, size_t *size, int root, ea_error *err)
{
    ea_job *job = ea_current->job;
    if (!job->mpi)
        return EA_OK;
    EA_TRY(agree(job, BROADCASTING, job->place.rank == root ? *size : SIZE_MAX, err));
    int roots = 0;
    for (int r = 0; r < job->place.size; r++)
        roots += job->intents[r].size != SIZE_MAX;
    if (roots != 1 || job->intents[root].size > INT_MAX)
        return ea_fail(err, EA_INVALID, "a broadcast needs one root, and at most 2 GB");
    *size = job->intents[root].size;
    if (job->place.rank != root && !(*bytes = ea_alloc(*size, 1)))
        return ea_no_memory_final(err, "what the ranks send");
    job->mpi->broadcast(*bytes, (int)*size, root);
    return EA_OK;
}
