/* Runs a user's objective on the CPU. The system's compiler builds this at run time. */
#include "settings.h"

#define EA_OBJECTIVES "generated.h"
#include "batch_modes.h"

static EA_BATCH_FUNCTION(compiled)

    __attribute__((visibility("default"))) void ea_entry(const ea_batch *batch)
{
    compiled_batch(batch);
}
