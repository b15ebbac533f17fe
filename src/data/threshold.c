#include "data/threshold.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double single(double x)
{
    return fabs(x) <= FLT_MAX ? (float)x : copysign(INFINITY, x);
}

static double to_digits(double x, int digits)
{
    char text[40];
    snprintf(text, sizeof text, "%.*e", digits - 1, x);
    return strtod(text, NULL);
}

/* Finds the number with the fewest digits strictly between the two, nearest to the middle, or NaN.
 * With `singles`, it is still between them when all three are rounded, as NumPy compares them. */
static double roundest(double low, double high, bool whole, bool singles)
{
    for (int digits = 0; digits <= DBL_DECIMAL_DIG; digits++) {
        double x = digits ? to_digits(low / 2 + high / 2, digits) : 0;
        if (whole && x != floor(x))
            break;
        if (low < x && x < high &&
            (!singles || (single(low) < single(x) && single(x) < single(high))))
            return x;
    }
    return NAN;
}

/* This needs outside < inside. */
static double lower_bound(double outside, double inside)
{
    bool whole = outside == floor(outside) && inside == floor(inside);
    double low = fmax(outside, single(outside)), high = fmin(inside, single(inside));
    if (single(outside) == single(inside) || low >= high) {
        double bound = roundest(outside, inside, whole, false);
        return isnan(bound) ? inside : bound;
    }
    double bound = roundest(low, high, whole, true);
    return isnan(bound) ? high : bound;
}

/* The start of the year or month that is nearest to a moment. */
static double nearest_start(double moment, bool of_year)
{
    struct tm day;
    gmtime_r(&(time_t){(time_t)moment}, &day);
    struct tm start = {.tm_year = day.tm_year, .tm_mon = of_year ? 0 : day.tm_mon, .tm_mday = 1};
    double before = (double)timegm(&start);
    start.tm_mon += of_year ? 12 : 1;
    double after = (double)timegm(&start);
    return moment - before < after - moment ? before : after;
}

static double date_bound(double outside, double inside)
{
    static const double units[] = {86400, 3600, 60, 1};
    double middle = outside / 2 + inside / 2, low = fmin(outside, inside),
           high = fmax(outside, inside);
    for (int of_year = 1; of_year >= 0; of_year--) {
        double start = nearest_start(middle, of_year);
        if (low < start && start < high)
            return start;
    }
    for (size_t u = 0; u < sizeof units / sizeof *units; u++) {
        double start = round(middle / units[u]) * units[u];
        if (low < start && start < high)
            return start;
        if (fmod(inside, units[u]) == 0)
            break;
    }
    return inside;
}

double ea_threshold(double outside, double inside, bool date)
{
    if (date)
        return date_bound(outside, inside) + 0.0;
    return outside < inside ? lower_bound(outside, inside) + 0.0
                            : 0.0 - lower_bound(-outside, -inside);
}
