#define EA_FP64 0
#define LOOPS ea_fp32_matrix_avx512
#include "compute/matrix_vector.h"
