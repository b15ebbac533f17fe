/* This header measures and unpacks discrete genomes, and takes a team through its rows of a job. */
#ifndef EA_KERNELS_GENOME_ROWS_H
#define EA_KERNELS_GENOME_ROWS_H

#include "crossovers.h"
#include "mutations.h"

EA_INLINE uint32_t ea_differing_genes(const ea_genome_job *job, const int32_t *x, const int32_t *y)
{
    uint32_t count = 0;
    if (job->kind == EA_BIT_STRINGS)
        EA_LANE_FOR (k, job->from.columns) {
            count += (uint32_t)ea_popcount((uint32_t)(x[k] ^ y[k]));
        }
    else
        EA_LANE_FOR (k, job->from.columns) {
            count += x[k] != y[k];
        }
    return ea_team_sum(count);
}

EA_INLINE uint32_t ea_differing_edges(ea_order x, const int32_t *y, uint32_t n)
{
    uint32_t count = 0;
    EA_LANE_FOR (k, n) {
        uint32_t u = (uint32_t)y[k] - 1, v = (uint32_t)y[ea_next_place(k, n)] - 1;
        count += u >= n || v >= n || !ea_adjacent(x, n, u, v);
    }
    return ea_team_sum(count);
}

/* The others are in groups of `to.columns`, and an equal run of rows is measured against each. */
EA_INLINE void ea_measure_row(const ea_genome_job *job, uint32_t row, uint32_t measure,
                              uint32_t *work)
{
    uint32_t size = job->to.columns, group = row / (job->to.rows / (job->others.rows / size));
    const int32_t *x = ea_integer_row(&job->from, row);
    ea_order order = {0, 0};
    if (measure & EA_IN_EDGES && !ea_load_order(job, row, work, &order))
        return;
    for (uint32_t k = 0; k < size; k++) {
        const int32_t *y = ea_integer_row(&job->others, group * size + k);
        uint32_t genes = measure & EA_IN_POSITIONS ? ea_differing_genes(job, x, y) : ~0u;
        uint32_t edges = order.items ? ea_differing_edges(order, y, job->length) : ~0u;
        if (EA_LEADER)
            ea_set_item(&job->to, row, k, genes < edges ? genes : edges);
    }
}

EA_INLINE void ea_unpack_row(const ea_genome_job *job, uint32_t row)
{
    const int32_t *x = ea_integer_row(&job->from, row);
    const ea_matrix to = job->to;
    bool packed = job->kind == EA_BIT_STRINGS;
    EA_LANE_FOR (j, to.columns) {
        ea_set_item(&to, row, j, packed ? (int32_t)ea_bit_of((const uint32_t *)x, j) : x[j]);
    }
}

EA_INLINE void ea_run_genome_row(const ea_genome_job *job, uint32_t row, uint32_t *work)
{
    int32_t given = job->choices.at ? *ea_integer_row(&job->choices, row) : job->choice;
    int32_t times = job->counts.at ? *ea_integer_row(&job->counts, row) : job->count;
    uint32_t choice = (uint32_t)given, count = times > 0 ? (uint32_t)times : 0;
    ea_purpose purpose = job->operation == EA_CROSS    ? EA_FOR_CROSSOVER
                         : job->operation == EA_MUTATE ? EA_FOR_MUTATION
                                                       : EA_FOR_GENES;
    ea_rng rng = ea_rng_open(job->seed, job->stream, job->round, row, purpose);
    if (choice > job->most_choice)
        ea_note_fault(job->faults, EA_NO_OPERATOR, job->most_choice, given);
    else if (job->operation == EA_CROSS)
        ea_cross_row(job, row, choice, count, &rng, work);
    else if (job->operation == EA_MUTATE)
        ea_mutate_row(job, ea_integer_row(&job->to, row), choice, count, &rng);
    else if (job->operation == EA_MEASURE)
        ea_measure_row(job, row, choice, work);
    else if (job->operation == EA_UNPACK)
        ea_unpack_row(job, row);
    else if (choice)
        ea_randomize_row(job, ea_integer_row(&job->to, row), &rng);
}

EA_INLINE void ea_run_genome_team(const ea_genome_job *job, uint32_t team, uint32_t *work)
{
    for (uint32_t row = team; row < job->to.rows; row += job->teams) {
        ea_run_genome_row(job, row, work);
        ea_team_sync();
    }
}

#endif
