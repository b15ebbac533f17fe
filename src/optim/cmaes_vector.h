/* This part of loops_vector.h, in fp64 only, samples and updates CMA-ES on the CPU. */
#include "cmaes_steps.h"

static void sample(const ea_cma_job *job, size_t instance)
{
    const ea_cma_head *head = &job->heads[instance];
    ea_cma c = ea_cma_of(job, instance);
    uint32_t vec4s = job->stride / 4;
    for (size_t first = 0; first < (size_t)head->size * vec4s; first += BLOCK) {
        ea_draws d;
        float normals[4][BLOCK];
        uint32_t row = (uint32_t)(first / vec4s), start = (uint32_t)(first % vec4s);
        EA_VECTORISE
        for (int i = 0; i < BLOCK; i++) {
            uint32_t rows = quotient((int32_t)start + i, vec4s);
            ea_set_counter(&d, i, ea_sample_counter(head, row + rows, start + i - rows * vec4s));
        }
        draw(&d, &job->inputs.keys);
#pragma omp simd
        for (int i = 0; i < BLOCK; i++) {
            normals[0][i] = ea_gaussian(d.x[i], d.y[i], 0);
            normals[1][i] = ea_gaussian(d.x[i], d.y[i], EA_QUARTER_TURN);
            normals[2][i] = ea_gaussian(d.z[i], d.w[i], 0);
            normals[3][i] = ea_gaussian(d.z[i], d.w[i], EA_QUARTER_TURN);
        }
        for (size_t i = 0; i < BLOCK; i++)
            for (size_t k = 0; k < 4; k++)
                c.draws[4 * (first + i) + k] = normals[k][i];
    }
    ea_cma_make_points(job, head, &c);
}

static void update(const ea_cma_job *job, size_t instance)
{
    ea_cma c = ea_cma_of(job, instance);
    ea_cma_head head = job->heads[instance];
    ea_cma_update(job, &head, &c, job->best_genes + instance * job->stride);
    job->heads[instance] = head;
}
