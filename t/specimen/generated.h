/* An objective and a kernel, for the linter and for t/10-compute-nvrtc.t. */
#include "compiled.h"

#ifdef EA_KERNEL
EA_KERNEL(ea_kernel_body)
{
    ((real *)x->arguments[0].at)[x->individual] = ea_real_draw(EA_DRAW(0, 0), 0);
}
#else
#include "objectives.h"
#define EA_CHOSEN griewank
#endif
