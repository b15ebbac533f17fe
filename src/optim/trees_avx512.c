#define EA_RUN_TREES ea_run_trees_avx512
#include "tree_cpu.h"
