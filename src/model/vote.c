#include "model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "base/memory.h"

enum { MIN_ROWS_AT_ONCE = 8192, SUMS_IN_A_CACHE_LINE = 8 };

/* The rules that decide one row: that of list l is rules[l * step]. */
typedef struct {
    const uint32_t *rules;
    size_t step;
} deciders;

static uint64_t votes_for(const ea_ballot *ballot, uint32_t class_id)
{
    uint64_t votes = ballot->base;
    for (size_t i = 0; i < ballot->count; i++)
        votes += ballot->votes[i].class_id == class_id ? ballot->votes[i].extra : 0;
    return votes;
}

static uint32_t find_backer(const ea_election *e, deciders d, uint32_t winner)
{
    uint32_t backer = d.rules[0];
    uint64_t most = 0;
    for (size_t l = 0; l < e->lists; l++) {
        uint64_t votes = votes_for(&e->ballots[d.rules[l * d.step]], winner);
        if (votes > most) {
            backer = d.rules[l * d.step];
            most = votes;
        }
    }
    return backer;
}

/* Votes are whole numbers, so doubles hold their sums exactly. */
static void add_votes(const ea_election *e, const ea_ballot *ballots, deciders d, double *sums)
{
    uint64_t base = 0;
    memset(sums, 0, e->classes * sizeof *sums);
    for (size_t l = 0; l < e->lists; l++) {
        const ea_ballot *ballot = &ballots[d.rules[l * d.step]];
        base += ballot->base;
        for (size_t i = 0; i < ballot->count; i++)
            sums[ballot->votes[i].class_id] += ballot->votes[i].extra;
    }
    for (size_t c = 0; c < e->classes; c++)
        sums[c] += (double)base;
}

static uint32_t find_winner(const ea_election *e, const double *sums)
{
    if (e->ratio > 0)
        return sums[e->favoured] >= e->ratio * sums[!e->favoured] ? e->favoured : !e->favoured;
    uint32_t winner = 0;
    for (uint32_t c = 1; c < e->classes; c++)
        winner = sums[c] > sums[winner] ? c : winner;
    return winner;
}

/* Turns votes into odds, and adds those up. Most of many classes have equal votes. */
static double raise_votes(const ea_election *e, double *sums)
{
    double total = 0, votes = 0, odds = 0;
    for (size_t c = 0; c < e->classes; c++) {
        if (sums[c] != votes)
            odds = pow(sums[c], e->power);
        votes = sums[c];
        total += sums[c] = odds;
    }
    return total;
}

static void count_row(const ea_election *e, deciders d, double *sums, const ea_results *results,
                      size_t row)
{
    add_votes(e, e->ballots, d, sums);
    uint32_t winner = results->winners[row] = find_winner(e, sums);
    if (results->backers)
        results->backers[row] = find_backer(e, d, winner);
    if (e->unweighted)
        add_votes(e, e->unweighted, d, sums);
    double total = raise_votes(e, sums);
    results->confidences[row] = sums[winner] / total;
    for (size_t c = 0; results->scores && c < e->classes; c++)
        results->scores[row * e->classes + c] = sums[c] / total;
}

static size_t sums_stride(const ea_election *e)
{
    return ea_round_up(e->classes, SUMS_IN_A_CACHE_LINE);
}

static void count_rows(const ea_election *e, ea_slice rows, const uint32_t *decided, double *sums,
                       const ea_results *results)
{
    size_t workers = (size_t)e->threads;
#pragma omp parallel for copyin(ea_current) num_threads(e->threads)
    for (size_t w = 0; w < workers; w++)
        for (size_t i = rows.count * w / workers; i < rows.count * (w + 1) / workers; i++)
            count_row(e, (deciders){decided + i, rows.count}, sums + w * sums_stride(e), results,
                      rows.first + i);
}

ea_status ea_hold_election(const ea_election *election, ea_matcher *matcher,
                           const ea_results *results, ea_error *err)
{
    size_t lists = election->lists, all = election->rows;
    size_t step = ea_min(all, ea_max(EA_DECISIONS_AT_ONCE / lists, MIN_ROWS_AT_ONCE));
    uint32_t *decided = ea_alloc(ea_times(step, lists), sizeof *decided);
    double *sums = ea_alloc(sums_stride(election) * (size_t)election->threads, sizeof *sums);
    ea_status status = decided && sums ? EA_OK : ea_no_memory(err, "votes");
    for (size_t first = 0; first < all && status == EA_OK; first += step) {
        ea_slice rows = {first, ea_min(step, all - first)};
        ea_matcher_decide(matcher, (ea_slice){0, lists}, rows, decided);
        count_rows(election, rows, decided, sums, results);
        status = ea_poll_interrupt(err);
    }
    free(decided);
    free(sums);
    return status;
}
