#define EA_RUN_TREES ea_run_trees_portable
#include "tree_cpu.h"
