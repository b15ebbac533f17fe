#define EA_FP64 0
#define LOOPS ea_fp32_matrix_portable
#include "compute/matrix_vector.h"
