/* The CPU's loop over trees. It is built for each instruction set, and at run time for a user's own
 * operators. The file that includes it defines EA_RUN_TREES, the function's name. */
#include "tree_fit.h"

#ifdef __x86_64__ /* Subnormal numbers are common in random formulas, and very slow. */
#define ea_float_mode __builtin_ia32_stmxcsr
#define ea_set_float_mode __builtin_ia32_ldmxcsr
#else
#define ea_float_mode() 0
#define ea_set_float_mode(mode) ((void)(mode))
#endif

enum { EA_FLUSH_TO_ZERO = 0x8040 };

static __attribute__((noinline)) void run_tree(const ea_tree_job *job, uint32_t row)
{
    ea_step steps[EA_MAX_NODES];
    int count = ea_prepare_tree(job, row, steps);
    if (!count)
        return;
    ea_wide work[(EA_TAPE_SLOT + EA_MAX_WAITING + count) * EA_WIDES];
    ea_machine m = {job, steps, count, (float *)work};
    ea_normal_equations equations;
    ea_start_machine(&m);
    if (job->task == EA_FIT_TREES)
        ea_fit_tree(&m, row, &equations);
    else if (job->task == EA_EVALUATE_TREES)
        ea_evaluate_tree(&m, row);
    else
        ea_predict_tree(&m, row);
}

void EA_RUN_TREES(const ea_tree_job *job, uint32_t first, uint32_t count)
{
    unsigned mode = ea_float_mode();
    ea_set_float_mode(mode | EA_FLUSH_TO_ZERO);
    for (uint32_t row = first; row < first + count; row++)
        run_tree(job, row);
    ea_set_float_mode(mode);
}
