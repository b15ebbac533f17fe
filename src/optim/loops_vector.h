/* Defines LOOPS (see loops.h) for the precision and instruction set of the including file. */
#include "optim/loops.h"
#include "population_ops.h"

#define EA_OBJECTIVES "objectives.h"
#include "batch_modes.h"
#undef EA_GENES

#define DEFINE(name) static EA_BATCH_FUNCTION(name)
#define LIST(name) name##_batch,

EA_BUILT_IN(DEFINE)
static ea_batch_function *const built_in[] = {EA_BUILT_IN(LIST)};

/* Vector loops run over whole blocks of this many. With no scalar remainder, a result cannot depend
 * on where in a list it was computed. */
enum { BLOCK = 16 };

typedef real vec4 __attribute__((vector_size(4 * sizeof(real)), aligned(16), may_alias));
typedef real loose_vector __attribute__((vector_size(EA_VECTOR_BYTES), aligned(16), may_alias));

/* No vector instruction divides integers. */
EA_INLINE uint32_t quotient(int32_t number, uint32_t divisor)
{
    return (uint32_t)(int32_t)((number + 0.5) * (1.0 / divisor));
}

#include "optim/draws_vector.h"

#include "optim/de_vector.h"
#include "optim/ga_vector.h"
#include "optim/pso_vector.h"
#if EA_FP64
#include "optim/cmaes_vector.h"
#endif

static void unpack(const ea_pso_job *job, uint32_t particle, bool evaluated)
{
    ea_memory *memory = ea_memory_in(job, job->pop.generation) + particle;
    *memory = ea_unpack_particle(&job->pop, particle, *memory, evaluated, 0, 1);
}

static void run_op(ea_pop_op op, const void *job, uint32_t item)
{
    const ea_ga_job *islands = job;
    if (op == EA_INITIALISE)
        ea_initialise(job, item, 0, 1);
    else if (op == EA_UPDATE_RECORD)
        update_record(job, item);
    else if (op == EA_SEND)
        ea_send(&islands->pop, &islands->migration, item, 0, 1);
    else if (op == EA_RECEIVE)
        ea_receive(&islands->pop, &islands->migration, item, 0, 1);
    else
        unpack(job, item, op == EA_UPDATE_MEMORY);
}

const ea_optim_loops LOOPS = {.run_op = run_op,
                              .breed = breed,
                              .find_elite = find_elite,
                              .move_particles = move_particles,
                              .run_trials = run_trials,
#if EA_FP64
                              .sample = sample,
                              .update = update,
#endif
                              .built_in = built_in};
