#define EA_FP64 1
#define LOOPS ea_fp64_loops_avx2
#include "optim/loops_vector.h"
