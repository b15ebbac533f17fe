/* This header has what the source of a kernel needs around it on the CPU. */
#ifndef EA_KERNELS_KERNEL_CPU_H
#define EA_KERNELS_KERNEL_CPU_H

#include "kernel_job.h"
#include "parallel_cpu.h"
#include "strips_cpu.h"

#define ea_value real
#define EA_NAME(name) name
#define EA_VALUE(r) ((real)(r))
#define EA_SIMD_FOR EA_OMP_SIMD_FOR

/* Defines an ea_kernel_entry. */
#define EA_KERNEL_ENTRY(name, body)                                                                \
    void name(const ea_kernel_job *job, uint32_t first, uint32_t end)                              \
    {                                                                                              \
        for (uint32_t i = first; i < end; i++)                                                     \
            body(&(ea_call){&job->inputs, job->arguments, job->round, i});                         \
    }

#endif
