#define EA_FP64 0
#define LOOPS ea_fp32_loops_avx512
#include "optim/loops_vector.h"
