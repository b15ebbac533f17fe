/* Widens a float to the double that a file would hold for it: 0.1f is 0.1, not 0.10000000149.
 * Bounds are rounded midpoints, so the extra digits would now and then give another rule. */
#ifndef EA_DATA_SINGLE_H
#define EA_DATA_SINGLE_H

#include <float.h>
#include <stdio.h>
#include <string.h>

#include "data/number.h"

/* For the floats whose powers of ten a double does not hold exactly. */
static inline double ea_widen_by_text(float x)
{
    char text[32];
    for (int digits = isnormal(x) ? FLT_DIG : 1; digits <= FLT_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, x);
        if (strtof(text, NULL) == x)
            break;
    }
    return strtod(text, NULL);
}

/* Rounds to so many decimal places, which may be negative. */
static inline double ea_round_to_places(double x, int places)
{
    const double rounder = 0x1.8p52; /* adding it leaves no fraction */
    double power = ea_powers_of_ten[abs(places)];
    return places >= 0 ? (x * power + rounder - rounder) / power
                       : (x / power + rounder - rounder) * power;
}

/* Returns the nearest of the shortest decimals that round to x. At most one multiple of the least
 * power of ten above x's spacing does, and failing that, a multiple of the next lower power. This
 * is the argument of Giulietti's Schubfach algorithm. */
static inline double ea_widen(float x)
{
    enum { MOST_PLACES = 21, LOG10_OF_2 = 1233, UNIT_SHIFT = 12 }; /* 1233 / 4096 */
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    int spacing = (int)(bits >> (FLT_MANT_DIG - 1) & 0xff) - (FLT_MAX_EXP + FLT_MANT_DIG - 2);
    int places = -spacing * LOG10_OF_2 >> UNIT_SHIFT;
    if (abs(places) > MOST_PLACES)
        return x == 0 || !isfinite(x) ? x : ea_widen_by_text(x);
    double candidates[] = {ea_round_to_places(x, places), ea_round_to_places(x, places + 1)};
    double wide = candidates[(float)candidates[0] != x];  /* a branch would often be mispredicted */
    return (float)wide == x ? wide : ea_widen_by_text(x); /* the gap below a power of 2 is less */
}

#endif
