#define EA_FP64 0
#define LOOPS ea_fp32_loops_portable
#include "optim/loops_vector.h"
