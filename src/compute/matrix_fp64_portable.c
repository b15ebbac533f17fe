#define EA_FP64 1
#define LOOPS ea_fp64_matrix_portable
#include "compute/matrix_vector.h"
