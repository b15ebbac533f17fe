#define EA_FP64 1
#define LOOPS ea_fp64_loops_portable
#include "optim/loops_vector.h"
