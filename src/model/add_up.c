/* Applies a rule sum. Each row's terms are added in their order, as in every export. */
#include "model/model.h"

#include <math.h>
#include <stdlib.h>

#include "base/context.h"
#include "base/memory.h"

enum { SCORES_AT_ONCE = 1 << 20, MIN_ROWS_AT_ONCE = 8192 };

typedef struct {
    const ea_rule_sum *sum;
    const ea_results *results;
    size_t first;   /* the first row of the piece at hand */
    double *totals; /* by row of that piece, and by score */
} adding;

static inline double factor_of(const ea_applied_linear *linear, size_t row)
{
    if (!linear->cells)
        return 1;
    double x = ea_cells_at(linear->cells, row);
    if (isnan(x))
        return 0;
    return (x < linear->min ? linear->min : x > linear->max ? linear->max : x) - linear->centre;
}

/* Lists the rows of the batch for which a term holds, and counts them. */
static size_t list_matches(const ea_match_batch *batch, size_t term, uint16_t *rows)
{
    ea_batch_set set = ea_batch_matches(batch, term);
    size_t count = 0;
    for (size_t w = 0; w < EA_BATCH_WORDS; w++)
        for (uint64_t bits = set.words[w]; bits; bits &= bits - 1)
            rows[count++] = (uint16_t)(w * 64 + (size_t)__builtin_ctzll(bits));
    return count;
}

static void add_terms(const ea_rule_sum *sum, const ea_match_batch *batch, double *totals)
{
    size_t width = sum->width;
    uint16_t rows[EA_BATCH_ROWS];
    for (size_t i = 0; i < batch->rows.count; i++)
        for (size_t c = 0; c < width; c++)
            totals[i * width + c] = sum->base[c];
    for (size_t t = 0; t < sum->terms; t++)
        for (size_t k = 0, count = list_matches(batch, t, rows); k < count; k++) {
            double factor = factor_of(&sum->linears[t], batch->rows.first + rows[k]);
            for (size_t c = 0; c < width; c++)
                totals[rows[k] * width + c] += sum->weights[t * width + c] * factor;
        }
    for (size_t i = 0; i < batch->rows.count * width; i++)
        totals[i] *= sum->unit;
}

static void decide_between_two(const ea_rule_sum *sum, double log_odds, const ea_results *results,
                               size_t row)
{
    double against = exp(-fabs(log_odds)), likelier = 1 / (1 + against), p[2];
    p[sum->positive] = log_odds >= 0 ? likelier : against * likelier;
    p[!sum->positive] = log_odds >= 0 ? against * likelier : likelier;
    results->winners[row] = log_odds + sum->offsets[0] >= 0 ? sum->positive : !sum->positive;
    results->confidences[row] = p[results->winners[row]];
    for (size_t c = 0; results->scores && c < 2; c++)
        results->scores[2 * row + c] = p[c];
}

static void decide_among_many(const ea_rule_sum *sum, double *scores, const ea_results *results,
                              size_t row)
{
    uint32_t winner = 0;
    double greatest = scores[0], total = 0;
    for (uint32_t c = 1; c < sum->width; c++) {
        winner = scores[c] + sum->offsets[c] > scores[winner] + sum->offsets[winner] ? c : winner;
        greatest = fmax(greatest, scores[c]);
    }
    for (size_t c = 0; c < sum->width; c++)
        total += scores[c] = exp(scores[c] - greatest);
    results->winners[row] = winner;
    results->confidences[row] = scores[winner] / total;
    for (size_t c = 0; results->scores && c < sum->width; c++)
        results->scores[row * sum->width + c] = scores[c] / total;
}

/* How much a term does for a row's prediction. */
static inline double support_of(const ea_rule_sum *sum, size_t term, size_t row, uint32_t winner)
{
    const double *weights = sum->weights + term * sum->width;
    double added = weights[sum->width > 1 ? winner : 0] * factor_of(&sum->linears[term], row);
    if (!sum->classes)
        return fabs(added);
    return sum->width > 1 || winner == sum->positive ? added : -added;
}

static void find_backers(const ea_rule_sum *sum, const ea_match_batch *batch,
                         const ea_results *results)
{
    size_t first = batch->rows.first;
    double most[EA_BATCH_ROWS] = {0};
    uint16_t rows[EA_BATCH_ROWS];
    for (size_t i = 0; i < batch->rows.count; i++)
        results->backers[first + i] = (uint32_t)sum->terms;
    for (size_t t = 0; t < sum->terms; t++)
        for (size_t k = 0, count = list_matches(batch, t, rows); k < count; k++) {
            size_t row = first + rows[k];
            double support = support_of(sum, t, row, results->winners[row]);
            if (support > most[rows[k]]) {
                most[rows[k]] = support;
                results->backers[row] = (uint32_t)t;
            }
        }
}

static void add_batch(const ea_match_batch *batch, const void *state)
{
    const adding *a = state;
    const ea_rule_sum *sum = a->sum;
    double *totals = a->totals + (batch->rows.first - a->first) * sum->width;
    add_terms(sum, batch, totals);
    for (size_t i = 0, row = batch->rows.first; i < batch->rows.count; i++, row++) {
        if (sum->width > 1)
            decide_among_many(sum, totals + i * sum->width, a->results, row);
        else if (sum->classes)
            decide_between_two(sum, totals[i], a->results, row);
        else if (a->results->scores)
            a->results->scores[row] = totals[i];
    }
    if (a->results->backers)
        find_backers(sum, batch, a->results);
}

ea_status ea_add_up(const ea_rule_sum *sum, ea_matcher *matcher, const ea_results *results,
                    ea_error *err)
{
    size_t step = ea_min(sum->rows, ea_max(SCORES_AT_ONCE / sum->width, MIN_ROWS_AT_ONCE));
    adding a = {sum, results, 0, ea_alloc(ea_times(step, sum->width), sizeof *a.totals)};
    ea_status status = a.totals ? EA_OK : ea_no_memory(err, "scores");
    for (; a.first < sum->rows && status == EA_OK; a.first += step) {
        ea_slice rows = {a.first, ea_min(step, sum->rows - a.first)};
        ea_matcher_visit(matcher, rows, add_batch, &a);
        status = ea_poll_interrupt(err);
    }
    free(a.totals);
    return status;
}
