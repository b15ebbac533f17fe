/* Runs a user's kernel on the CPU. The system's compiler builds this at run time. */
#include "settings.h"

#include "kernel_cpu.h"

#include "generated.h"

__attribute__((visibility("default"))) EA_KERNEL_ENTRY(ea_entry, ea_kernel_body)
