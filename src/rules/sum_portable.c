#define VECTOR_BYTES 16
#include "rules/sum_vector.h"

const ea_sum_loops ea_sum_loops_portable = {add, multiply, dot, loss};
