#include "base/context.h"

#include <time.h>

_Thread_local ea_context *ea_current;

double ea_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}
