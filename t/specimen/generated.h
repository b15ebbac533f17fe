/* The objective that goes with settings.h. */
#include "objectives.h"
#define EA_CHOSEN griewank
