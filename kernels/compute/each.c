/* Runs a user's kernel on the CPU. The system's compiler builds this at run time. */
#include "settings.h"

#include "each.h"
#include "solo.h"

#define ea_value real
#define EA_NAME(name) name
#define EA_VALUE(r) ((real)(r))
#define EA_SPREAD EA_IN_VECTORS

#include "generated.h"

__attribute__((visibility("default"))) void ea_entry(const ea_each_job *job, uint32_t first,
                                                     uint32_t end)
{
    for (uint32_t i = first; i < end; i++)
        ea_each(&(ea_call){&job->inputs, job->arguments, job->round, i});
}
