/* Fits a sum's weights to the least loss plus ridge penalty, and rounds them.
 *
 * The first step is Newton's, on each output's own Hessian. Later steps correct that matrix as
 * L-BFGS does (Nocedal, 1980), which costs far less than finding it anew, and also makes up for the
 * products between outputs that it lacks. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "rules/sums.h"

enum { STEPS = 6, MOST_HESSIANS = 30, MOST_HALVINGS = 30 };

/* Totals of floats have about six digits, so differences below this share of them are noise. */
#define PRECISION 1e-6
#define TOLERANCE 0.02 /* of the log likelihood */
#define LEAST_DISPERSION 1e-10

static double dot(const double *a, const double *b, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += a[i] * b[i];
    return total;
}

static void add_multiple(double *to, double times, const double *x, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] += times * x[i];
}

void ea_solve_lower(const double *factor, size_t count, double *x)
{
    for (size_t i = 0; i < count; factor += ++i)
        x[i] = (x[i] - dot(factor, x, i)) / factor[i];
}

static void solve_upper(const double *factor, size_t count, double *x)
{
    for (size_t i = count; i-- > 0;) {
        const double *row = factor + ea_triangle(i);
        x[i] /= row[i];
        add_multiple(x, -x[i], row, i);
    }
}

static bool find_gram(const ea_sums *sums, const ea_sum *sum, size_t k, int threads)
{
    ea_output *output = &sum->outputs[k];
    size_t count = output->count;
    double *products = ea_alloc(count * (count + 1), sizeof *products);
    output->has_gram = products && ea_sum_products(sums, sum, k, 0, count, products, threads);
    for (size_t t = 0; output->has_gram && t < count; t++) {
        double *row = output->gram + ea_triangle(t);
        memcpy(row, products + t * (count + 1), t * sizeof *row);
        row[t] = products[t * (count + 1) + count];
    }
    free(products);
    return output->has_gram;
}

static void find_cholesky_factor(const ea_sum *sum, ea_output *output)
{
    memcpy(output->factor, output->gram, ea_triangle(output->count) * sizeof(double));
    for (size_t t = 0; t < output->count; t++) {
        double *row = output->factor + ea_triangle(t);
        ea_solve_lower(output->factor, t, row);
        double left = fmax(row[t] - dot(row, row, t), PRECISION * row[t]);
        row[t] = sqrt(left + ea_term_ridge(sum, &output->terms[t]));
    }
    output->has_factor = true;
}

bool ea_sum_factor(const ea_sums *sums, ea_sum *sum, int threads)
{
    for (size_t k = 0; k < sums->outputs; k++) {
        ea_output *output = &sum->outputs[k];
        if (output->has_gram && output->has_factor)
            continue;
        if (!output->has_gram && !find_gram(sums, sum, k, threads))
            return false;
        find_cholesky_factor(sum, output);
    }
    return true;
}

/* Its vectors have an item for each term of each output. */
typedef struct {
    const ea_sums *sums;
    ea_sum *sum;
    int threads;
    size_t size, steps;
    double objective;
    double *weights, *downhill, *direction;
    double *moves, *changes; /* [step]: of the weights, and of the objective's gradient */
} descent;

#define EACH_TERM(d)                                                                               \
    for (size_t k = 0, i = 0; k < (d)->sums->outputs; k++)                                         \
        for (ea_term *term = (d)->sum->outputs[k].terms, *end = term + (d)->sum->outputs[k].count; \
             term < end; term++, i++)

static double objective(const descent *d)
{
    double total = d->sum->train_loss;
    EACH_TERM (d)
        total += ea_term_ridge(d->sum, term) * term->weight * term->weight / 2;
    return total;
}

static void note_position(descent *d)
{
    d->objective = objective(d);
    EACH_TERM (d) {
        d->weights[i] = term->weight;
        d->downhill[i] = term->gradient - ea_term_ridge(d->sum, term) * term->weight;
    }
}

static void find_direction(descent *d)
{
    size_t n = d->size;
    double shares[STEPS], *x = memcpy(d->direction, d->downhill, n * sizeof *x), *block = x;
    for (size_t s = d->steps; s-- > 0;) {
        shares[s] = dot(d->moves + s * n, x, n) / dot(d->moves + s * n, d->changes + s * n, n);
        add_multiple(x, -shares[s], d->changes + s * n, n);
    }
    for (size_t k = 0; k < d->sums->outputs; block += d->sum->outputs[k++].count) {
        ea_solve_lower(d->sum->outputs[k].factor, d->sum->outputs[k].count, block);
        solve_upper(d->sum->outputs[k].factor, d->sum->outputs[k].count, block);
    }
    for (size_t s = 0; s < d->steps; s++) {
        double back = dot(d->changes + s * n, x, n) / dot(d->moves + s * n, d->changes + s * n, n);
        add_multiple(x, shares[s] - back, d->moves + s * n, n);
    }
}

typedef enum { MOVED, CONVERGED, NEEDS_HESSIAN, OUT_OF_MEMORY } outcome;

/* Goes along the direction, as far as the objective falls and no weight takes the wrong sign. */
static outcome search_line(descent *d)
{
    double length = 1;
    ea_output *blocked = NULL;
    size_t blocking = 0;
    EACH_TERM (d)
        if (term->sign * (term->weight + length * d->direction[i]) < 0) {
            length = -term->weight / d->direction[i];
            blocked = &d->sum->outputs[k], blocking = (size_t)(term - blocked->terms);
        }
    for (int halvings = 0;; halvings++, length /= 2, blocked = NULL) {
        EACH_TERM (d) {
            double weight = d->weights[i] + length * d->direction[i];
            term->weight = term->sign * weight < 0 ? 0 : weight;
        }
        if (!ea_sum_evaluate(d->sums, d->sum, d->threads))
            return OUT_OF_MEMORY;
        if (halvings == MOST_HALVINGS)
            return CONVERGED;
        if (objective(d) <= d->objective * (1 + PRECISION))
            break;
    }
    if (blocked)
        ea_output_remove(blocked, blocking);
    return blocked ? NEEDS_HESSIAN : MOVED;
}

static outcome take_step(descent *d)
{
    size_t n = d->size;
    find_direction(d);
    double enough = TOLERANCE * d->sum->dispersion + PRECISION / 100 * d->objective;
    if (!(dot(d->direction, d->downhill, n) > enough))
        return CONVERGED;
    if (d->steps == STEPS)
        return NEEDS_HESSIAN;
    outcome result = search_line(d);
    if (result != MOVED)
        return result;
    double *move = d->moves + d->steps * n, *change = d->changes + d->steps * n;
    EACH_TERM (d)
        move[i] = term->weight - d->weights[i], change[i] = d->downhill[i];
    note_position(d);
    add_multiple(change, -1, d->downhill, n);
    d->steps++;
    return dot(move, change, n) > 0 ? MOVED : NEEDS_HESSIAN;
}

static outcome descend(const ea_sums *sums, ea_sum *sum, int threads)
{
    descent d = {.sums = sums, .sum = sum, .threads = threads};
    for (size_t k = 0; k < sums->outputs; k++)
        d.size += sum->outputs[k].count;
    if (!(sum->evaluated || ea_sum_evaluate(sums, sum, threads)) ||
        !ea_sum_factor(sums, sum, threads) ||
        !(d.weights = ea_alloc(d.size * (3 + 2 * STEPS), sizeof(double))))
        return OUT_OF_MEMORY;
    d.downhill = d.weights + d.size, d.direction = d.downhill + d.size;
    d.moves = d.direction + d.size, d.changes = d.moves + STEPS * d.size;
    note_position(&d);
    outcome result = MOVED;
    while (result == MOVED)
        result = take_step(&d);
    free(d.weights);
    for (size_t k = 0; k < sums->outputs; k++)
        sum->outputs[k].has_gram &= sums->loss == EA_SQUARED_ERROR;
    return result;
}

/* A ridge stands for a prior on the weights, so it counts for less as the errors get smaller.
 * Returns whether it has changed by enough to matter. */
static bool update_dispersion(const ea_sums *sums, ea_sum *sum)
{
    if (sums->loss != EA_SQUARED_ERROR || sum->train_weight == 0)
        return false;
    double dispersion = fmax(2 * sum->train_loss / sum->train_weight, LEAST_DISPERSION);
    if (fabs(dispersion - sum->dispersion) < 0.1 * dispersion)
        return false;
    sum->dispersion = dispersion;
    sum->outputs->has_factor = false;
    return true;
}

/* The loss is the same if all classes' bases move together, so descent lets them drift. */
static void centre_bases(const ea_sums *sums, ea_sum *sum)
{
    double mean = 0;
    for (size_t k = 0; k < sums->outputs; k++)
        mean += sum->outputs[k].terms->weight / (double)sums->outputs;
    for (size_t k = 0; k < sums->outputs; k++)
        sum->outputs[k].terms->weight -= mean;
}

bool ea_sum_refit(const ea_sums *sums, ea_sum *sum, int threads)
{
    for (int hessians = 1; !sum->fitted; hessians++) {
        outcome result = descend(sums, sum, threads);
        if (result == OUT_OF_MEMORY)
            return false;
        if (sums->loss == EA_SOFTMAX)
            centre_bases(sums, sum);
        sum->fitted =
            hessians == MOST_HESSIANS || (result == CONVERGED && !update_dispersion(sums, sum));
    }
    return true;
}

/* Rounds to a multiple of the greatest power of ten that is no more than `step`. */
static double round_to_decimal(double x, double step)
{
    double power = 1;
    if (step >= 1) {
        while (power * 10 <= step)
            power *= 10;
        return round(x / power) * power;
    }
    while (power * step < 1 && power < 1e300)
        power *= 10;
    return round(x * power) / power;
}

/* An exact fit's standard errors are below the noise of its floats, so its slope of 1 could come
 * out as 0.9999998. Returns a coarser step if `x` is within that noise of a multiple of one. */
static double step_above_noise(double x, double step, double size)
{
    double noise = 4 * PRECISION * size, coarse = 1000 * noise;
    return coarse > step && fabs(round_to_decimal(x, coarse) - x) <= noise ? coarse : step;
}

/* The weights are rounded from last to first, and the rest make up for each one's error: this is
 * Babai's nearest plane (1986). */
void ea_sum_round(const ea_sums *sums, const ea_sum *sum, size_t k, double unit, double *weights)
{
    const ea_output *output = &sum->outputs[k];
    memset(weights, 0, output->count * sizeof *weights); /* until rounded, the pull of later ones */
    for (size_t t = output->count; t-- > 0;) {
        const ea_term *term = &output->terms[t];
        const double *row = output->factor + ea_triangle(t);
        double scale = ea_term_unit(sums, term), offset = t ? 0 : sums->middle;
        double wanted = (term->weight - weights[t] / row[t]) * scale;
        double standard_error = sqrt(sum->dispersion) / row[t] * scale;
        double step = fmax(fmin(standard_error / 2, fabs(wanted) / 2), fabs(wanted) * PRECISION);
        wanted = term->sign * wanted < 0 ? 0 : wanted + offset;
        step = t ? step_above_noise(wanted, step, fabs(wanted))
                 : step_above_noise(wanted, standard_error / 2, scale);
        weights[t] = unit ? round(wanted / unit) * unit : round_to_decimal(wanted, step);
        add_multiple(weights, (weights[t] - offset) / scale - term->weight, row, t);
    }
}
