#define EA_FP64 1
#define LOOPS ea_fp64_matrix_avx512
#include "compute/matrix_vector.h"
