/* The kernel of `ea.local_search`: simulated annealing or tabu search from each row of an array.
 * A team takes one walk. On a card it is a block, in which each thread tries a different move, and
 * all threads keep the same copy of the walk's numbers. On the CPU it is one thread. */
#ifndef EA_KERNELS_WALK_H
#define EA_KERNELS_WALK_H

#include "walk_costs.h"
#include "walk_rows.h"

/* The columns of the settings and of the statistics, as optim/walk/moves.lua names them. */
enum { EA_UNIT, EA_PENALTY, EA_SLACK, EA_TABU, EA_HOT, EA_COLD, EA_KICK, EA_WEIGHTS };
enum { EA_RISES = EA_SLACK + 1, EA_LAST_COST, EA_TRIALS };

enum {
    EA_STEPS_A_RUN = EA_TEAM > 1 ? 4 : 32, /* which share a kind of move and a temperature */
    EA_SAMPLED = EA_TEAM > 1 ? 256 : 64,   /* moves that show how large changes are */
    EA_MOST_LISTED = 4096,                 /* moves in a step of tabu search */
    EA_DRAWS_A_TRIAL = 3                   /* at most, to find a move that changes anything */
};

#define EA_NO_OFFER (~0u)

typedef struct {
    uint32_t key; /* the least is taken */
    ea_move move;
    ea_score score;
} ea_offer;

typedef struct {
    ea_point at;
    ea_walk_memory *memory;
    ea_genome genome;
    ea_quick_rng own, common; /* a thread's draws, and those that the whole team makes alike */
    ea_score now, best;
    bool at_best; /* the best genome is the present one, and is copied only when the walk leaves */
    double unit, penalty, first_penalty, slack;
    float kind_limit; /* on a card, thread k of each warp has the sum of the weights up to kind k */
    float kind_limits[EA_TEAM > 1 ? 1 : EA_MOVE_KINDS];
    uint32_t steps, rises;
} ea_walk;

/* Gives the whole team the offer with the least key. Nobody is reading the genes after that. */
EA_INLINE ea_offer ea_elect(ea_offer own)
{
#ifdef __CUDACC__
    __shared__ ea_offer of_warp[EA_TEAM / 32];
    if (!ea_team_any(own.key != EA_NO_OFFER))
        return own;
    uint32_t lane = threadIdx.x % 32, least = ea_warp_least(own.key);
    if (lane == ea_lowest_bit(__ballot_sync(~0u, own.key == least)))
        of_warp[threadIdx.x / 32] = own;
    __syncthreads();
    uint32_t key = lane < EA_TEAM / 32 ? of_warp[lane].key : EA_NO_OFFER;
    return of_warp[ea_lowest_bit(__ballot_sync(~0u, key == ea_warp_least(key)))];
#else
    return own;
#endif
}

EA_SELDOM void ea_weigh_kinds(ea_walk *w, const double *weights)
{
    float sum = 0;
    for (int kind = 0; kind < EA_MOVE_KINDS; kind++) {
        bool near = kind >= EA_NEAR_REVERSE && kind < EA_FLIP;
        if (EA_KINDS >> kind & 1 && (!near || w->genome.table) && weights[kind] > 0)
            sum += (float)ea_exact_min(weights[kind], 1e30);
        if (EA_TEAM == 1)
            w->kind_limits[kind] = sum;
        if (EA_TEAM == 1 || EA_LANE % 32 >= kind)
            w->kind_limit = sum;
    }
}

/* If no kind has a weight, it is the first that the search has. */
EA_OFTEN int ea_draw_kind(ea_walk *w)
{
    float share = (float)(ea_next(&w->common) >> 9) * 0x1p-23f;
    int kind = 0;
#ifdef __CUDACC__
    float drawn = share * __shfl_sync(~0u, w->kind_limit, 31);
    kind = ea_popcount(__ballot_sync(~0u, w->kind_limit <= drawn));
#else
    while (kind < EA_MOVE_KINDS && w->kind_limits[kind] <= share * w->kind_limit)
        kind++;
#endif
    return kind < EA_MOVE_KINDS ? kind : ea_lowest_bit(EA_KINDS);
}

EA_OFTEN ea_move ea_propose(const ea_genome *g, ea_quick_rng *rng, int kind)
{
    ea_move move = ea_no_move();
    EA_ROLLED
    for (int draws = 0; draws < EA_DRAWS_A_TRIAL && !ea_is_move(&move); draws++)
        move = ea_draw_move(g, rng, kind);
    return move;
}

/* As ea_propose, for what is seldom done. */
EA_NOINLINE ea_move ea_some_move(ea_genome g, uint32_t word, int kind)
{
    ea_quick_rng rng = word * 0x9e3779b97f4a7c15ull >> 1 | 1;
    return ea_propose(&g, &rng, kind);
}

typedef union {
    float value;
    uint32_t bits;
} ea_float_bits;

/* An exponential variate to within 0.005, from the bits of a uniform one. */
EA_INLINE float ea_exponential(uint32_t word)
{
    ea_float_bits uniform = {(float)(word | 1)};
    float fraction = (float)(uniform.bits & 0x7fffff) * 0x1p-23f;
    return 0.6931f *
           ((float)(159 - (int)(uniform.bits >> 23)) - fraction * (1.3466f - 0.3466f * fraction));
}

/* A key that sorts as the rise does, with ties in random order. */
EA_INLINE uint32_t ea_key_of_rise(double rise, uint32_t word)
{
    ea_float_bits rounded = {(float)rise};
    return ((rounded.bits >> 31 ? ~rounded.bits : rounded.bits | 1u << 31) & ~63u) | word >> 26;
}

EA_INLINE double ea_rise(double from, double to)
{
    return from == to ? 0 : to - from; /* which may both be infinite */
}

/* The slots of the values that the two ends of a move have after some of its `parts`. */
EA_INLINE uint16_t *ea_tabu_slot(const ea_walk *w, const ea_move *move, int end, int parts)
{
    int at = end && EA_PERMUTATION ? move->b[0] : move->a[end && move->a[1] >= 0];
    uint32_t value = (uint32_t)(ea_gene_after(w->genome.genes, move, parts, at) - EA_LEAST);
    return w->memory->tabu + (value * EA_GENES + (uint32_t)at) % EA_TABU_SLOTS;
}

/* A permutation's move is tabu if it undoes the last changes at both ends (Taillard, 1991). */
EA_OFTEN bool ea_is_tabu(const ea_walk *w, const ea_move *move)
{
    bool first = (short)(*ea_tabu_slot(w, move, 0, EA_PARTS) - w->steps) > 0;
    bool last = (short)(*ea_tabu_slot(w, move, 1, EA_PARTS) - w->steps) > 0;
    return EA_PERMUTATION ? first && last : first || last;
}

/* Steps are counted modulo 2^16, so old entries are cleared before they can look new. */
EA_OFTEN void ea_forbid_return(ea_walk *w, const ea_offer *taken, float mean_tenure)
{
    if (++w->steps % 0x4000 == 0) {
        EA_TEAM_FOR(k, 0, EA_TABU_SLOTS)
        {
            w->memory->tabu[k] = (uint16_t)w->steps;
        }
        ea_team_wait();
    }
    for (int end = 0; end < 2 && taken->key != EA_NO_OFFER; end++) {
        uint32_t tenure = 1 + ea_below(ea_next(&w->common), (uint32_t)(2 * mean_tenure + 1));
        if (EA_LANE == 0)
            *ea_tabu_slot(w, &taken->move, end, 0) = (uint16_t)(w->steps + tenure);
    }
    ea_team_wait();
}

/* Replaces a thread's offer by this move, if that is allowed and comes first. Annealing takes the
 * first move in the team that passes, as a serial walk would. It takes one that changes nothing
 * only if there is no other, or else a plateau would waste most of the team's trials. */
EA_INLINE void ea_try(ea_walk *w, const ea_move *move, int kind, bool tabu, double temperature,
                      ea_offer *offer)
{
    uint32_t word = ea_next(&w->own);
    ea_score score = {ea_cost_after(&w->at, move, kind, w->now.cost), 0};
    double rise = ea_rise(w->now.cost, score.cost);
    double allowed = tabu ? EA_INFINITY : temperature * ea_exponential(word);
    if (EA_HAS_VIOLATION) {
        if (rise - w->penalty * w->now.violation > allowed && score.cost >= w->best.cost)
            return;
        score.violation = ea_measure(&w->at, move, ea_is_swap(kind), true);
        rise += w->penalty * ea_rise(w->now.violation, score.violation);
    }
    bool is_record = score.violation == 0 && ea_is_better(score, w->best);
    if (EA_HAS_VIOLATION && is_record) /* which the penalty may not favour */
        rise = -EA_INFINITY;
    if (!(rise <= allowed))
        return;
    uint32_t key = tabu ? ea_key_of_rise(rise, word) : 1 + (rise == 0) - (rise == -EA_INFINITY);
    if (key < offer->key && (!tabu || is_record || !ea_is_tabu(w, move)))
        offer->key = key, offer->move = *move, offer->score = score;
}

EA_INLINE void ea_take(ea_walk *w, const ea_offer *offer, int kind)
{
    double rise = ea_rise(w->now.cost, offer->score.cost);
    if (EA_HAS_VIOLATION)
        rise += w->penalty * ea_rise(w->now.violation, offer->score.violation);
    if (EA_LANE == 0 && rise < 0 && rise > -EA_INFINITY)
        w->memory->gains[kind] -= rise;
    w->rises += rise > 0;
    bool stays_best = !ea_is_better(w->best, offer->score);
    if (w->at_best && !stays_best)
        ea_copy_genes(w->memory->best, w->genome.genes);
    ea_update_sums(&w->at, &offer->move, kind);
    ea_make_move(w->genome.genes, w->genome.places, &offer->move, ea_is_swap(kind));
    w->now = offer->score, w->at_best = stays_best;
    if (stays_best)
        w->best = w->now;
}

/* The best points lie on the border, and a walk that must often be feasible can hardly move along
 * it. So the penalty shrinks while the violation is within the slack, and grows otherwise. */
EA_INLINE void ea_adapt_penalty(ea_walk *w, uint32_t trials)
{
    double factor = 1 + ea_exact_min(trials * (0.01 / EA_GENES), 0.05);
    w->penalty = w->now.violation <= w->slack && w->best.violation == 0
                     ? ea_exact_max(w->penalty / factor, w->first_penalty * 1e-3)
                     : ea_exact_min(w->penalty * factor, w->first_penalty * 1e6);
}

/* Tries `count` moves, and makes one of them or none. */
EA_INLINE void ea_step(ea_walk *w, int kind, uint32_t count, float tenure, double temperature)
{
    bool tabu = tenure > 0, listed = tabu && count == ea_count_moves(kind);
    ea_offer offer = {EA_NO_OFFER, ea_no_move(), w->now};
    EA_ROLLED
    for (uint32_t k = EA_LANE; k < count; k += EA_TEAM) {
        ea_move move =
            listed ? ea_listed_move(&w->genome, kind, k) : ea_propose(&w->genome, &w->own, kind);
        if (ea_is_move(&move))
            ea_try(w, &move, kind, tabu, temperature, &offer);
    }
    offer = ea_elect(offer);
    if (tabu)
        ea_forbid_return(w, &offer, tenure);
    if (offer.key != EA_NO_OFFER)
        ea_take(w, &offer, kind);
}

/* The temperature falls geometrically, from the share `from` of its way to the share `to`. */
EA_OFTEN void ea_wander(ea_walk *w, const double *settings, uint32_t trials, float from, float to)
{
    float tenure = (float)ea_exact_min(settings[EA_TABU] * EA_GENES, 4096);
    double hot = ea_exact_max(settings[EA_HOT], 0);
    float fall = hot > 0 ? log2f((float)ea_exact_max(settings[EA_COLD] / hot, 1e-3)) : 0;
    for (uint32_t done = 0; done < trials;) {
        int kind = ea_draw_kind(w);
        uint32_t listed = ea_count_moves(kind), start = done;
        uint32_t count = !(tenure > 0) ? EA_TEAM
                         : listed && listed <= EA_MOST_LISTED
                             ? listed
                             : ea_int_min(4 * EA_GENES, EA_MOST_LISTED);
        float way = from + (to - from) * (float)done / (float)trials;
        double temperature = w->unit * hot * exp2f(fall * way);
        EA_ROLLED
        for (int step = 0; step < (tenure > 0 ? 1 : EA_STEPS_A_RUN) && done < trials; step++) {
            count = count < trials - done ? count : trials - done;
            ea_step(w, kind, count, tenure, temperature);
            done += count;
        }
        if (EA_HAS_VIOLATION)
            ea_adapt_penalty(w, done - start);
        if (EA_LANE == 0)
            w->memory->trials[kind] += done - start;
    }
}

/* The unit of temperature is the geometric mean of the changes in cost that some moves would make.
 * The first penalty makes their changes in violation as large, and the slack is a little less than
 * such a change. */
EA_SELDOM void ea_set_scales(ea_walk *w, uint32_t samples)
{
    double logs[2] = {0, 0}, counts[2] = {0, 0};
    EA_ROLLED
    for (uint32_t k = 0; k < samples; k += EA_TEAM) {
        int kind = ea_draw_kind(w);
        if (k + EA_LANE >= samples)
            continue;
        ea_move move = ea_some_move(w->genome, ea_next(&w->own), kind);
        ea_score score = ea_score_of(w->at.inputs, w->genome.genes, move, kind);
        for (int c = 0; c <= EA_HAS_VIOLATION; c++) {
            double change = fabs(c ? score.violation - w->now.violation : score.cost - w->now.cost);
            if (change > 1e-12 * fabs(c ? score.violation : score.cost) && change < EA_INFINITY)
                logs[c] += log2(change), counts[c]++;
        }
    }
    for (int c = 0; c <= EA_HAS_VIOLATION; c++)
        logs[c] = ea_team_sum(logs[c]) / ea_exact_max(ea_team_sum(counts[c]), 1);
    w->unit = w->unit > 0 ? w->unit : exp2(logs[0]);
    w->penalty = w->penalty > 0 ? w->penalty : w->unit / exp2(logs[1]);
    w->slack = w->slack > 0 ? w->slack : 0.7 * exp2(logs[1]);
}

EA_SELDOM void ea_kick(ea_walk *w, int count)
{
    EA_ROLLED
    for (int k = 0; k < count; k++) {
        int kind = ea_draw_kind(w);
        ea_move move = ea_some_move(w->genome, ea_next(&w->common), kind);
        ea_team_wait();
        ea_make_move(w->genome.genes, w->genome.places, &move, ea_is_swap(kind));
    }
}

EA_SELDOM void ea_write_statistics(const ea_walk *w, double *row, bool adds)
{
    row[EA_UNIT] = w->unit, row[EA_PENALTY] = w->penalty, row[EA_SLACK] = w->slack;
    row[EA_LAST_COST] = w->now.cost;
    row[EA_RISES] = w->rises + (adds ? row[EA_RISES] : 0);
    EA_ROLLED
    for (int kind = 0; kind < EA_MOVE_KINDS; kind++) {
        double *trials = row + EA_TRIALS + kind, *gains = trials + EA_MOVE_KINDS;
        *trials = w->memory->trials[kind] + (adds ? *trials : 0);
        *gains = w->memory->gains[kind] + (adds ? *gains : 0);
    }
}

EA_SELDOM ea_quick_rng ea_seeded(const ea_call *x, uint32_t stream)
{
    ea_words words = EA_DRAW((uint32_t)x->arguments[EA_ARG_SLICE].number, stream);
    return (uint64_t)(words.x >> 1) << 32 | words.y | 1;
}

/* Walks from the row of the walkers or else from the genome, which `w` holds. The result is false
 * if that row is no genome. */
EA_INLINE bool ea_search(const ea_call *x, ea_walk *w)
{
    const ea_argument *given = x->arguments;
    const double *settings = EA_ROW(double, x, EA_ARG_SETTINGS);
    double *seen = given[EA_ARG_STATISTICS].at ? EA_ROW(double, x, EA_ARG_STATISTICS) : 0;
    int *walker = given[EA_ARG_WALKERS].at ? EA_ROW(int, x, EA_ARG_WALKERS) : 0;
    float slice = (float)given[EA_ARG_SLICE].number, slices = (float)given[EA_ARG_SLICES].number;
    int kicks = slice > 0 ? 0 : (int)ea_exact_min(ea_exact_max(settings[EA_KICK], 0), EA_GENES);
    uint32_t trials = (uint32_t)given[EA_ARG_TRIALS].number;
    const double *scales = slice > 0 ? seen : settings;
    w->unit = scales[EA_UNIT], w->penalty = scales[EA_PENALTY], w->slack = scales[EA_SLACK];
    w->own = ea_seeded(x, 1 + EA_LANE), w->common = ea_seeded(x, 0);
    ea_weigh_kinds(w, settings + EA_WEIGHTS);
    EA_TEAM_FOR(k, 0, EA_TABU_SLOTS)
    {
        w->memory->tabu[k] = 0;
    }
    EA_TEAM_FOR(k, 0, EA_MOVE_KINDS)
    {
        w->memory->trials[k] = w->memory->gains[k] = 0;
    }
    EA_TEAM_FOR(k, 0, EA_OBJECTIVE_SUMS + EA_VIOLATION_SUMS)
    {
        w->memory->sums[k].moment = 0;
    }
    ea_copy_genes(w->memory->best, w->genome.genes);
    bool resumes = given[EA_ARG_RESUMES].number > 0;
    if (resumes && !ea_read_genome(x, w->genome, walker))
        return false;
    ea_kick(w, kicks);
    if (resumes || kicks)
        w->now = ea_score_of(w->at.inputs, w->genome.genes, ea_no_move(), EA_REVERSE);
    w->at_best = !ea_is_better(w->best, w->now);
    w->best = w->at_best ? w->now : w->best;
    if (!(w->unit > 0) || (EA_HAS_VIOLATION && !(w->penalty > 0 && w->slack > 0))) {
        uint32_t samples = trials / 8 < EA_SAMPLED ? trials / 8 : EA_SAMPLED;
        ea_set_scales(w, samples);
        trials -= samples;
    }
    ea_move stay = ea_no_move();
    ea_team_wait();
    ea_update_sums(&w->at, &stay, EA_REVERSE);
    ea_team_wait();
    w->first_penalty = w->penalty;
    ea_wander(w, settings, trials, slice / slices, (slice + 1) / slices);
    ea_team_wait();
    if (walker)
        ea_write_genome(walker, w->genome.genes);
    if (seen && EA_LANE == 0)
        ea_write_statistics(w, seen, slice > 0);
    return true;
}

/* The best genome is scored again in full, so no error of a move function reaches a result. */
EA_KERNEL(ea_kernel_body)
{
    const ea_argument *given = x->arguments, *table = given + EA_ARG_TABLE;
    ea_walk_memory *memory = ea_memory_of(x);
    ea_walk w = {
        {x->inputs, memory->genes, memory->sums, 1},
        memory,
        {memory->genes, memory->places, (const int *)table->at, table->columns, table->pitch}};
    int *row = EA_ROW(int, x, EA_ARG_GENOMES);
    if (!ea_read_genome(x, w.genome, row))
        return;
    ea_score kept = ea_score_of(x->inputs, memory->genes, ea_no_move(), EA_REVERSE);
    w.now = w.best = kept;
    if (given[EA_ARG_TRIALS].number > 0 && ea_search(x, &w)) {
        ea_gene *best = w.at_best ? memory->genes : memory->best;
        ea_score found =
            EA_HAS_MOVES ? ea_score_of(x->inputs, best, ea_no_move(), EA_REVERSE) : w.best;
        if (!ea_is_better(kept, found))
            ea_write_genome(row, best), kept = found;
    }
    if (EA_LANE == 0)
        ((double *)given[EA_ARG_COSTS].at)[x->individual] = kept.cost;
    if (EA_LANE == 0 && given[EA_ARG_VIOLATIONS].at)
        ((double *)given[EA_ARG_VIOLATIONS].at)[x->individual] = kept.violation;
}

#endif
