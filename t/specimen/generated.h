/* An objective and a kernel, for the linter and for t/10-compute-nvrtc.t. */
#include "compiled.h"

#ifdef EA_KERNEL
EA_KERNEL(ea_kernel_body)
{
    ((real *)x->arguments[0].at)[x->individual] = ea_real_draw(EA_DRAW(0, 0), 0);
}
#ifdef __CUDACC__
namespace member_0
{
using ::ea_kernel_body;
}
#define EA_MEMBERS(X) X(0, 0, false)
#endif
#else
#include "objectives.h"
#define EA_CHOSEN griewank
#endif
