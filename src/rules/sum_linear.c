/* Proposes linear terms, much as MARS does (Friedman, 1991). Within each of a few rules, one
 * histogram of the sample's gradients scores every attribute between every two of its knots. The
 * scores ignore the other terms, so several are proposed, and sum_select.c finds their true gains.
 */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "rules/sums.h"

enum { MOST_PARENTS = 16, OLD_PARENTS = 2 };
enum { MOST_LINES = 24, MOST_RAMPS = 6, MOST_IF_SAMPLED = 3 }; /* proposals for all rows */

#define RANGE_RIDGE 0.15 /* times a factor's squared range, about its penalty */

/* Within a rule, or where some cells are missing, a factor's variance must be this share of its
 * squared range. One that hardly varies is only a rule in disguise. */
#define LEAST_VARIANCE 0.02

typedef float pair __attribute__((vector_size(8))); /* a gradient and a curvature */

typedef struct {
    ea_linear linear;
    double gain;
} proposal;

/* The best proposals so far, in order. */
typedef struct {
    proposal best[MOST_LINES + 1];
    size_t count, most;
} shortlist;

typedef struct {
    uint32_t rule;
    shortlist ramps, lines; /* a line spans all of the knots */
} parent;

typedef struct {
    const ea_sums *sums;
    const ea_sum *sum;
    const float *gradients, *curvatures;
    double gradient, curvature; /* of the whole sample */
    parent *parents;
    pair *histograms; /* [parent][linear attribute][EA_BINS] */
} search;

/* Totals over rows of the gradient g and the curvature h, also times the scaled cell x. */
typedef struct {
    double g, gx, h, hx, hxx;
} moments;

static void offer(shortlist *list, proposal offered)
{
    size_t place = list->count;
    for (; place && list->best[place - 1].gain < offered.gain; place--)
        list->best[place] = list->best[place - 1];
    list->best[place] = offered;
    list->count += list->count < list->most && offered.gain > 0;
}

static void fill_histogram(const search *s, const uint32_t *bits, pair *histogram)
{
    const ea_sums *sums = s->sums;
    size_t width = sums->linear_count;
    memset(histogram, 0, width * EA_BINS * sizeof *histogram);
    for (size_t i = 0, word = 0; i < sums->sample_words; i++, word += sums->sample_step)
        for (uint32_t left = bits[word] & s->sum->train[word]; left; left &= left - 1) {
            size_t lane = (size_t)__builtin_ctz(left);
            pair row = {s->gradients[word * 32 + lane], s->curvatures[word * 32 + lane]};
            const uint8_t *bins = sums->bins + (i * 32 + lane) * width;
#pragma GCC unroll 4
            for (size_t a = 0; a < width; a++)
                histogram[a * EA_BINS + bins[a]] += row;
        }
}

/* The gain if only the base moves to suit, or 0 if the weight would have the wrong sign. */
static double gain_at(const search *s, moments m, double centre, double ridge, int sign)
{
    double mean = (m.hx - centre * m.h) / s->curvature;
    double gradient = m.gx - centre * m.g - mean * s->gradient;
    double squares = m.hxx - centre * (2 * m.hx - centre * m.h) - mean * mean * s->curvature;
    return sign * gradient < 0 ? 0 : gradient * gradient / (fmax(squares, 0) + ridge);
}

static size_t nearest_knot(const double *at, size_t low, size_t high, moments m)
{
    while (low < high && (at[low] + at[low + 1]) * m.h < 2 * m.hx)
        low++;
    return low;
}

/* One attribute within one rule. */
typedef struct {
    const search *search;
    const ea_knots *knots;
    uint32_t attribute;
    int rule_sign;
    bool centre_matters;              /* it does not if the base can make up for it on every row */
    moments before[EA_MAX_KNOTS + 2]; /* [bin]: of the bins before it */
    double at[EA_MAX_KNOTS];          /* the scaled knots */
} scan;

static moments clamped(const scan *in, size_t low, size_t high)
{
    moments below = in->before[low + 1], up_to = in->before[high + 1];
    moments all = in->before[in->knots->count + 1];
    double min = in->at[low], max = in->at[high], g = all.g - up_to.g, h = all.h - up_to.h;
    return (moments){all.g, min * below.g + (up_to.gx - below.gx) + max * g, all.h,
                     min * below.h + (up_to.hx - below.hx) + max * h,
                     min * min * below.h + (up_to.hxx - below.hxx) + max * max * h};
}

/* Tries the centre at each end, and near the mean. If it does not matter, it goes where it reads
 * best, which for a hinge is at the bend. */
static proposal best_between(const scan *in, size_t low, size_t high)
{
    const ea_knots *knots = in->knots;
    const ea_sum *sum = in->search->sum;
    moments m = clamped(in, low, high);
    bool bends_low = low > 1, bends_high = high + 2 < knots->count;
    size_t centres[] = {low, high, nearest_knot(in->at, low, high, m)};
    size_t first = bends_low ? 0 : bends_high ? 1 : 2;
    double range = in->at[high] - in->at[low];
    double ridge = sum->ridge * sum->dispersion * RANGE_RIDGE * range * range;
    proposal best = {{in->attribute, knots->at[low], knots->at[high], 0}, 0};
    if (in->centre_matters &&
        m.hxx * m.h - m.hx * m.hx <= LEAST_VARIANCE * range * range * m.h * m.h)
        return best;
    for (size_t c = 0; c < 3; c++) {
        int side = centres[c] == low ? 1 : centres[c] == high ? -1 : 0, sign = in->rule_sign * side;
        if ((!in->centre_matters && c != first) || (in->rule_sign && !side) ||
            sign * knots->trend < 0)
            continue;
        double gain = gain_at(in->search, m, in->at[centres[c]], ridge, sign ? sign : knots->trend);
        if (gain > best.gain)
            best.gain = gain, best.linear.centre = knots->at[centres[c]];
    }
    best.gain /= 1 + EA_TEST_DISCOUNT * (bends_low + bends_high);
    return best;
}

static void scan_attribute(const search *s, parent *p, uint32_t attribute, const pair *histogram)
{
    const ea_knots *knots = &s->sums->knots[attribute];
    scan in = {.search = s,
               .knots = knots,
               .attribute = attribute,
               .rule_sign = s->sums->rules[p->rule].sign,
               .centre_matters = p->rule || histogram[EA_MISSING_BIN][1] > 0};
    for (size_t bin = 0; bin <= knots->count; bin++) {
        double g = histogram[bin][0], h = histogram[bin][1], x = knots->means[bin];
        moments m = in.before[bin];
        in.before[bin + 1] =
            (moments){m.g + g, m.gx + g * x, m.h + h, m.hx + h * x, m.hxx + h * x * x};
    }
    for (size_t k = 0; k < knots->count; k++)
        in.at[k] = ea_scaled(knots, knots->at[k]);
    proposal best = best_between(&in, 0, knots->count - 1);
    offer(&p->lines, best);
    for (size_t low = 0; low + 1 < knots->count; low++)
        for (size_t high = low + 1; high < knots->count; high++) {
            proposal here = best_between(&in, low, high);
            best = here.gain > best.gain ? here : best;
        }
    offer(&p->ramps, best);
}

static void scan_parent(const void *context, size_t number)
{
    const search *s = context;
    const ea_sums *sums = s->sums;
    parent *p = &s->parents[number];
    pair *histogram = s->histograms + number * sums->linear_count * EA_BINS;
    fill_histogram(s, sums->rules[p->rule].bits, histogram);
    for (size_t i = 0; i < sums->linear_count; i++) {
        uint32_t a = sums->linear_attributes[i];
        /* A line within a range of its own attribute is harder to read than a ramp and a step. */
        if (sums->knots[a].count && a != sums->rules[p->rule].only)
            scan_attribute(s, p, a, histogram + i * EA_BINS);
    }
}

static size_t add_parent(parent *parents, size_t count, uint32_t rule)
{
    for (size_t i = 0; i < count; i++)
        if (parents[i].rule == rule)
            return count;
    if (count == MOST_PARENTS)
        return count;
    parents[count] = (parent){.rule = rule, .ramps.most = 2, .lines.most = 1};
    return count + 1;
}

/* They are all rows, the candidates' rules, and a few of the terms' rules in turn. */
static size_t choose_parents(const ea_sums *sums, const ea_sum *sum, const ea_output *output,
                             parent *parents)
{
    bool sampled = sums->sample_step > 1; /* a true gain then costs far more than a proposal */
    size_t count = 1;
    parents[0] = (parent){.ramps.most = sampled ? MOST_IF_SAMPLED : MOST_RAMPS,
                          .lines.most = sampled ? MOST_IF_SAMPLED : MOST_LINES};
    for (size_t i = sum->rounds * OLD_PARENTS; i < (sum->rounds + 1) * OLD_PARENTS; i++)
        count = add_parent(parents, count, output->terms[i % output->count].rule);
    for (size_t c = 0; c < output->candidates; c++)
        count = add_parent(parents, count, output->terms[output->count + c].rule);
    return count;
}

static void total_sample(search *s)
{
    const ea_sums *sums = s->sums;
    for (size_t i = 0; i < sums->sample_words * 32; i++) {
        size_t row = ea_sampled_position(sums, i);
        s->gradient += s->gradients[row], s->curvature += s->curvatures[row];
    }
}

bool ea_sum_propose_linear(const ea_sums *sums, ea_sum *sum, int threads)
{
    parent parents[MOST_PARENTS];
    pair *histograms = ea_alloc(sums->linear_count * MOST_PARENTS * EA_BINS, sizeof(pair));
    if (!histograms)
        return false;
    for (size_t k = 0; sums->linear_count && k < sums->outputs; k++) {
        ea_output *output = &sum->outputs[k];
        search s = {.sums = sums, .sum = sum, .parents = parents, .histograms = histograms};
        s.gradients = sum->gradients + k * sums->stride;
        s.curvatures = sum->curvatures + k * sums->stride;
        total_sample(&s);
        size_t count = s.curvature > 0 ? choose_parents(sums, sum, output, parents) : 0;
        ea_parallel(threads, count, scan_parent, &s);
        for (const parent *p = parents; p < parents + count; p++) {
            if (p->ramps.count) /* in case the rule adds nothing to it */
                ea_output_propose(sums, output, 0, p->ramps.best->linear);
            for (size_t i = 0; i < p->ramps.count; i++)
                ea_output_propose(sums, output, p->rule, p->ramps.best[i].linear);
            for (size_t i = 0; i < p->lines.count; i++)
                ea_output_propose(sums, output, p->rule, p->lines.best[i].linear);
        }
    }
    sum->rounds++;
    free(histograms);
    return true;
}
