/* Host memory and size arithmetic. */
#ifndef EA_BASE_MEMORY_H
#define EA_BASE_MEMORY_H

#include <stddef.h>
#include <stdint.h>

/* These saturate at SIZE_MAX, which no allocation can satisfy. */
static inline size_t ea_times(size_t a, size_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline size_t ea_plus(size_t a, size_t b)
{
    return a + b < a ? SIZE_MAX : a + b;
}

static inline size_t ea_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t ea_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t ea_ceil_div(size_t a, size_t b)
{
    return a / b + (a % b != 0);
}

static inline size_t ea_round_up(size_t a, size_t unit)
{
    return ea_times(ea_ceil_div(a, unit), unit);
}

/* The least power of two that is at least `a`, which must be below 2^63. */
static inline size_t ea_power_of_two_from(size_t a)
{
    size_t power = 1;
    while (power < a)
        power *= 2;
    return power;
}

/* Compares two doubles, neither of which is NaN, for qsort and bsearch. */
static inline int ea_compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The machine's, or less if a cgroup or `ulimit -v` allows this process less. */
size_t ea_physical_memory(void);

/* An array for free(), aligned to a cache line and not cleared. NULL only if it cannot be had,
 * also when count is 0. Sizes beyond physical memory are refused rather than overcommitted. */
void *ea_alloc(size_t count, size_t size);
void *ea_alloc_zeroed(size_t count, size_t size);

/* Lays several arrays out in one allocation: returns the offset of the next, and grows *total. */
size_t ea_place(size_t *total, size_t count, size_t size);
/* Like ea_place, but returns the address in `base`. Pass NULL at first, to measure the total. */
void *ea_place_in(void *base, size_t *total, size_t count, size_t size);

#endif
