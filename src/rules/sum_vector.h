/* The loops of sum_loops.h, for vectors of VECTOR_BYTES. */
#include <stdbool.h>

#include "rules/sum_loops.h"

typedef float floats __attribute__((vector_size(VECTOR_BYTES), may_alias, aligned(4)));
typedef int32_t ints __attribute__((vector_size(VECTOR_BYTES), may_alias, aligned(4)));

enum { WIDTH = VECTOR_BYTES / 4, PARTS = EA_SUM_LANES / WIDTH };

#define INLINE static inline __attribute__((always_inline))
#define AT(array, row) (*(floats *)((array) + (row)))
#define FOUR_BITS(from) 1u << (from), 2u << (from), 4u << (from), 8u << (from)

static const uint32_t lane_bits[EA_SUM_LANES] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),
                                                 FOUR_BITS(12), FOUR_BITS(16), FOUR_BITS(20),
                                                 FOUR_BITS(24), FOUR_BITS(28)};

INLINE floats all(float x)
{
    return x - (floats){0};
}

INLINE floats only(ints where, floats x)
{
    return (floats)(where & (ints)x);
}

INLINE floats either(ints where, floats x, floats otherwise)
{
    return (floats)((where & (ints)x) | (~where & (ints)otherwise));
}

INLINE ints are_set(const uint32_t *bits, size_t row)
{
    return (*(const ints *)(lane_bits + row % EA_SUM_LANES) & (int32_t)bits[row / EA_SUM_LANES]) !=
           0;
}

/* The feature times `by`, in a part of the 32 rows from `first` on. */
INLINE floats times(const ea_feature *f, bool linear, size_t first, size_t part, floats by)
{
    ints set = (((const ints *)lane_bits)[part] & (int32_t)f->bits[first / EA_SUM_LANES]) != 0;
    if (!linear)
        return only(set, by);
    floats x = AT(f->cells, first + part * WIDTH), min = all(f->min), max = all(f->max);
    ints below = x < min;
    floats clamped = either(x > max, max, either(below, min, x));
    return only(set & (x == x), (clamped - f->centre) * by); // NOLINT(misc-redundant-expression)
}

#define EACH_PART(tile)                                                                            \
    for (size_t row = 0; row < (tile).rows; row += EA_SUM_LANES)                                   \
    _Pragma("GCC unroll 8") for (size_t part = 0; part < PARTS; part++)

INLINE void add_as(ea_feature f, bool linear, ea_sum_tile tile, float weight, float *to)
{
    EACH_PART(tile)
    AT(to, row + part * WIDTH) += times(&f, linear, tile.first + row, part, all(weight));
}

static void add(const ea_feature *f, ea_sum_tile tile, float weight, float *to)
{
    if (f->cells)
        add_as(*f, true, tile, weight, to);
    else
        add_as(*f, false, tile, weight, to);
}

static void multiply(const ea_feature *f, ea_sum_tile tile, const float *by, float *to)
{
    ea_feature own = *f;
    EACH_PART(tile)
    AT(to, row + part * WIDTH) =
        times(&own, own.cells, tile.first + row, part, AT(by, row + part * WIDTH));
}

INLINE float dot_as(const ea_feature *f, bool linear, ea_sum_tile tile, const float *by)
{
    typedef float four __attribute__((vector_size(16)));
    union {
        floats parts[PARTS];
        four fours[EA_SUM_LANES / 4];
    } sums = {0};
    EACH_PART(tile)
    sums.parts[part] += times(f, linear, tile.first + row, part, AT(by, row + part * WIDTH));
    const four *s = sums.fours;
    four total = ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
    return (total[0] + total[2]) + (total[1] + total[3]);
}

static float dot(const ea_feature *f, ea_sum_tile tile, const float *by)
{
    return f->cells ? dot_as(f, true, tile, by) : dot_as(f, false, tile, by);
}

#define LN_2 0.693147181f

/* For x <= 0, to about six digits. It stops at e^-30, so that nothing later is subnormal. */
INLINE floats exponential(floats x)
{
    x = either(x > -30, x, all(-30));
    ints halvings = __builtin_convertvector(0.5f - x * (1 / LN_2), ints);
    floats r = x + __builtin_convertvector(halvings, floats) * LN_2, series = all(1.0f / 720);
    series = ((series * r + 1.0f / 120) * r + 1.0f / 24) * r + 1.0f / 6;
    series = ((series * r + 0.5f) * r + 1) * r + 1;
    return series * (floats)((127 - halvings) << 23);
}

/* For x >= 1, by the series of artanh on a fraction between the roots of 1/2 and of 2. */
INLINE floats logarithm(floats x)
{
    ints doublings = ((ints)x - 0x3f3504f3) >> 23;
    floats fraction = (floats)((ints)x - (doublings << 23));
    floats s = (fraction - 1) / (fraction + 1), square = s * s;
    floats series = ((square * (2.0f / 7) + 2.0f / 5) * square + 2.0f / 3) * square + 2;
    return series * s + __builtin_convertvector(doublings, floats) * LN_2;
}

/* Each of the next three takes the weights for training, and returns the unweighted losses. */

INLINE floats squared_error(const ea_loss_job *job, size_t row, const float *scores, floats weight)
{
    floats error = AT(job->targets, row) - AT(scores, 0);
    AT(job->gradients, row) = weight * error;
    AT(job->curvatures, row) = weight;
    return 0.5f * error * error;
}

INLINE floats logistic(const ea_loss_job *job, size_t row, const float *scores, floats weight)
{
    ints positive = AT(job->targets, row) > 0;
    floats margin = either(positive, AT(scores, 0), -AT(scores, 0));
    ints right = margin > 0;
    floats odds = exponential(either(right, -margin, margin));
    floats greater = 1 / (1 + odds), lesser = odds * greater;
    floats error = weight * either(right, lesser, greater);
    AT(job->gradients, row) = either(positive, error, -error);
    AT(job->curvatures, row) = weight * greater * lesser;
    return logarithm(1 + odds) - only(~right, margin);
}

INLINE floats softmax(const ea_loss_job *job, size_t row, float *scores, floats weight)
{
    floats most = AT(scores, 0), total = {0}, own = {0}, target = AT(job->targets, row);
    for (size_t k = 1; k < job->outputs; k++)
        most = either(AT(scores, k * EA_SUM_TILE) > most, AT(scores, k * EA_SUM_TILE), most);
    for (size_t k = 0; k < job->outputs; k++) {
        floats behind = AT(scores, k * EA_SUM_TILE) - most;
        own += only(target == (float)k, behind);
        total += AT(scores, k * EA_SUM_TILE) = exponential(behind);
    }
    floats share = 1 / total;
    for (size_t k = 0; k < job->outputs; k++) {
        floats p = AT(scores, k * EA_SUM_TILE) * share;
        AT(job->gradients, k * job->stride + row) = weight * (only(target == (float)k, all(1)) - p);
        AT(job->curvatures, k * job->stride + row) = weight * p * (1 - p);
    }
    return logarithm(total) - own;
}

static void loss(const ea_loss_job *job, ea_sum_tile tile)
{
    for (size_t i = 0, row = tile.first; i < tile.rows; i += WIDTH, row += WIDTH) {
        floats weight = AT(job->weights, row), trained = only(are_set(job->train, row), weight);
        float *scores = job->scores + i;
        AT(job->losses, i) =
            weight * (job->loss == EA_SQUARED_ERROR ? squared_error(job, row, scores, trained)
                      : job->loss == EA_LOGISTIC    ? logistic(job, row, scores, trained)
                                                    : softmax(job, row, scores, trained));
    }
}
