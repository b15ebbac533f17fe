/* One choice of settings, with which tests and clang-tidy compile the kernels that need some. */
#ifndef EA_FP64
#define EA_FP64 0
#endif
#define EA_GENES 10
#define EA_TEAM 1
#define EA_STAGE 12
#define EA_MAX_BLOCK 256
#define EA_MIN_BLOCKS 1
#define EA_PER_THREAD 2
#define EA_SIZE 33
#define EA_PLAIN 0
#define EA_RESIDENT 0
#define EA_PARETO_OBJECTIVES 3
