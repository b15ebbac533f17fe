/* Runs a user's kernel on the CPU. The system's compiler builds this at run time. */
#include "settings.h"

#include "kernel_job.h"
#include "parallel_cpu.h"

#define ea_value real
#define EA_NAME(name) name
#define EA_VALUE(r) ((real)(r))
#define EA_SIMD_FOR EA_OMP_SIMD_FOR

#include "generated.h"

__attribute__((visibility("default"))) void ea_entry(const ea_kernel_job *job, uint32_t first,
                                                     uint32_t end)
{
    for (uint32_t i = first; i < end; i++)
        ea_kernel_body(&(ea_call){&job->inputs, job->arguments, job->round, i});
}
