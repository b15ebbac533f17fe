#define VECTOR_BYTES 64
#include "rules/sum_vector.h"

const ea_sum_loops ea_sum_loops_avx512 = {add, multiply, dot, loss};
