/* Runs trees with a user's own operators on the CPU. The system's compiler builds this once. */
#include "settings.h"

#include "tree_job.h"

#define EA_RUN_TREES ea_entry
__attribute__((visibility("default"))) void ea_entry(const ea_tree_job *, uint32_t, uint32_t);

#include "tree_cpu.h"
