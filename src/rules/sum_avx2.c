#define VECTOR_BYTES 32
#include "rules/sum_vector.h"

const ea_sum_loops ea_sum_loops_avx2 = {add, multiply, dot, loss};
