#define EA_RUN_TREES ea_run_trees_avx2
#include "tree_cpu.h"
