/* What a term is made of: its rule's bitmap, its linear factor, its penalty and its sign. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "rules/sums.h"

#define PRIOR_KNEE 6      /* the squared standard deviations at which the prior's tails begin */
#define BASE_PENALTY 1e-4 /* keeps the base of a class with no rows finite */

/* A rule's penalty is 1. A linear factor's goes by its size, measured so that a step across half of
 * the rows has 2. Overall it seldom fits noise, but within a rule it often does. */
#define FACTOR_PENALTY 0.12
#define INTERACTION_PENALTY 7

static bool make_room(ea_sums *sums, size_t number)
{
    if (number < sums->rule_count)
        return true;
    size_t count = 2 * number;
    ea_sum_rule *rules = realloc(sums->rules, count * sizeof *rules);
    if (!rules)
        return false;
    memset(rules + sums->rule_count, 0, (count - sums->rule_count) * sizeof *rules);
    sums->rules = rules, sums->rule_count = count;
    return true;
}

static ea_sum_rule describe(const ea_sums *sums, const ea_plain_rule *rule)
{
    ea_sum_rule described = {.only = rule->clause_count == 1 ? rule->clauses->attribute
                                                             : EA_NO_ATTRIBUTE};
    bool rises = false, falls = false;
    for (const ea_clause *c = rule->clauses; c < rule->clauses + rule->clause_count; c++) {
        bool from = isfinite(c->bounds.low), to = isfinite(c->bounds.high);
        int trend = sums->knots[c->attribute].trend;
        described.tests += 1 + (from && to);
        rises |= trend > 0 ? from : trend && to;
        falls |= trend > 0 ? to : trend && from;
    }
    described.sign = rises - falls, described.conflicts = rises && falls;
    return described;
}

ea_status ea_sums_define(ea_sums *sums, const ea_rule_list *rules, const uint32_t *numbers,
                         ea_error *err)
{
    size_t words = ea_rows_match_words(sums->rows);
    uint32_t *matches = ea_alloc(rules->count, words * sizeof *matches);
    ea_status status =
        matches ? ea_rows_match(sums->rows, rules, matches, err) : ea_no_memory_for_sums(err);
    for (size_t r = 0; r < rules->count && status == EA_OK; r++) {
        ea_sum_rule rule = describe(sums, &rules->rules[r]);
        rule.bits = ea_alloc(sums->stride / 32, sizeof *rule.bits);
        if (rule.bits && make_room(sums, numbers[r])) {
            memcpy(rule.bits, matches + r * words, sums->stride / 8);
            sums->rules[numbers[r]] = rule;
        } else {
            free(rule.bits);
            status = ea_no_memory_for_sums(err);
        }
    }
    free(matches);
    return status;
}

#define EACH_TERM_AND_CANDIDATE(sums)                                                              \
    for (ea_sum *sum = (sums)->each; sum < (sums)->each + (sums)->count; sum++)                    \
        for (ea_output *out = sum->outputs; out < sum->outputs + (sums)->outputs; out++)           \
            for (ea_term *term = out->terms; term < out->terms + out->count + out->candidates;     \
                 term++)

void ea_sums_sweep(ea_sums *sums)
{
    EACH_TERM_AND_CANDIDATE (sums)
        sums->rules[term->rule].used = true;
    for (ea_sum_rule *rule = sums->rules; rule < sums->rules + sums->rule_count; rule++) {
        if (!rule->used)
            free(rule->bits), rule->bits = NULL;
        rule->used = false;
    }
}

ea_status ea_sums_prepare(ea_sums *sums, ea_error *err)
{
    EACH_TERM_AND_CANDIDATE (sums) {
        term->feature.bits = sums->rules[term->rule].bits;
        if (term->linear.attribute == EA_NO_ATTRIBUTE)
            continue;
        EA_TRY(ea_sums_need_cells(sums, term->linear.attribute, err));
        term->feature.cells = sums->knots[term->linear.attribute].cells;
    }
    return EA_OK;
}

/* The variance of the scaled cells once they are clamped. */
static double variance(const ea_knots *knots, double min, double max)
{
    double total = 0, squares = 0;
    for (size_t bin = 0; bin <= knots->count; bin++) {
        double x = fmin(fmax(knots->means[bin], min), max);
        total += knots->shares[bin] * x, squares += knots->shares[bin] * x * x;
    }
    return fmax(squares - total * total, 0);
}

/* Near 1 if few cells lie on a ramp's slope. It is then a step, and must cost what a rule does. */
static double likeness_to_step(const ea_knots *knots, double min, double max)
{
    double margin = (max - min) * 1e-6, off = 1;
    for (size_t bin = 0; bin <= knots->count; bin++)
        if (knots->means[bin] > min + margin && knots->means[bin] < max - margin)
            off -= knots->shares[bin];
    off *= off, off *= off;
    return off * off;
}

/* A rule that is monotone stays so only under a factor that never changes sign. */
static bool add_factor(const ea_knots *knots, ea_term *term, double *tests)
{
    ea_linear linear = term->linear;
    if (term->sign && linear.centre > linear.min && linear.centre < linear.max)
        return false;
    term->sign *= linear.centre <= linear.min ? 1 : -1;
    if (term->sign * knots->trend < 0)
        return false;
    term->sign = term->sign ? term->sign : knots->trend;
    double min = ea_scaled(knots, linear.min), max = ea_scaled(knots, linear.max);
    term->feature = (ea_feature){
        .min = (float)min, .max = (float)max, .centre = (float)ea_scaled(knots, linear.centre)};
    term->penalty = FACTOR_PENALTY * (4 * variance(knots, min, max) + (max - min) * (max - min));
    term->penalty *= term->rule ? INTERACTION_PENALTY : 1;
    term->penalty =
        fmax(term->penalty, likeness_to_step(knots, min, max) * (max - min) * (max - min));
    size_t bends = (linear.min > knots->at[1]) + (linear.max < knots->at[knots->count - 2]);
    *tests += (double)(1 + bends) / 2;
    return true;
}

bool ea_term_init(const ea_sums *sums, uint32_t rule, ea_linear linear, ea_term *term)
{
    double tests = sums->rules[rule].tests;
    *term = (ea_term){.rule = rule, .linear = linear, .sign = sums->rules[rule].sign, .relief = 1};
    term->penalty = rule ? 1 : BASE_PENALTY;
    if (linear.attribute != EA_NO_ATTRIBUTE &&
        !add_factor(&sums->knots[linear.attribute], term, &tests))
        return false;
    term->complexity = 1 + EA_TEST_DISCOUNT * tests;
    term->penalty *= 1 + EA_TEST_RIDGE * tests;
    return !sums->rules[rule].conflicts;
}

bool ea_same_term(const ea_term *a, const ea_term *b)
{
    return a->rule == b->rule && a->linear.attribute == b->linear.attribute &&
           a->linear.min == b->linear.min && a->linear.max == b->linear.max &&
           a->linear.centre == b->linear.centre;
}

void ea_output_propose(const ea_sums *sums, ea_output *output, uint32_t rule, ea_linear linear)
{
    ea_term *term = output->terms + output->count + output->candidates;
    if (output->candidates == EA_MAX_CANDIDATES || !ea_term_init(sums, rule, linear, term))
        return;
    for (const ea_term *other = output->terms; other < term; other++)
        if (ea_same_term(other, term))
            return;
    output->candidates++;
}

void ea_output_remove(ea_output *output, size_t term)
{
    double *to = output->gram + ea_triangle(term);
    for (size_t t = term + 1; output->has_gram && t < output->count; t++)
        for (size_t other = 0; other <= t; other++)
            if (other != term)
                *to++ = output->gram[ea_triangle(t) + other];
    size_t after = --output->count + output->candidates - term;
    memmove(output->terms + term, output->terms + term + 1, after * sizeof(ea_term));
    output->has_factor = false;
}

/* The prior is normal near 0, but far out its penalty grows only as a root. Under a plain ridge, a
 * strong rule would gain by sharing its weight with near copies of itself. It is fitted as a ridge
 * that is weighted anew in each round, as in iteratively reweighted least squares. */
double ea_term_weigh(const ea_sum *sum, ea_term *term, double weight)
{
    double root = sqrt(sqrt(1 + term->penalty * sum->ridge * weight * weight / PRIOR_KNEE));
    term->relief = 1 / (root * root * root);
    return 2 * PRIOR_KNEE * (root - 1) * sum->dispersion;
}

double ea_term_unit(const ea_sums *sums, const ea_term *term)
{
    uint32_t a = term->linear.attribute;
    return a == EA_NO_ATTRIBUTE ? sums->scale : sums->scale / sums->knots[a].scale;
}
