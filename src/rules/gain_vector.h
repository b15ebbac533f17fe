/* Sums the gradients of the rows that rules match, and scores the rules by their gain. A file for
 * each instruction set includes this after count_vector.h, whose matching it uses. */
#include "rule_gain.h"

/* A gain tally is the state of one rule while its gradients are summed. */
typedef struct {
    tally t; /* whose sums are the rows, plus the gradient times 2^32 */
    vector curvature;
    const ea_gradients *list;
} gain_tally;

EA_INLINE vector count_plane(const group *g, const vector *const *planes, size_t plane)
{
    vector count = {0};
    EACH_VECTOR (v, g)
        count += count_bits(g->rows[v] & planes[v / PARTS][plane * PARTS + v % PARTS]);
    return count;
}

EA_INLINE void sum_group(const ea_count_job *job, gain_tally *sums, size_t p, size_t size)
{
    group g = {.vectors = size * PARTS};
    if (!match_group(job, &sums->t, p, &g))
        return;
    const vector *planes[GROUP];
    vector rows = {0}, curvature = {0};
    EACH_VECTOR (v, &g) {
        planes[v / PARTS] = (const vector *)ea_block_planes(
            job->gradients, sums->list, job->window.pieces[p + v / PARTS].block);
        rows += count_bits(g.rows[v]);
    }
    vector gradient = -count_plane(&g, planes, 0);
    size_t plane = 1;
    for (; plane < sums->list->gradient_planes; plane++)
        gradient = 2 * gradient + count_plane(&g, planes, plane);
    for (; plane < ea_plane_count(sums->list); plane++)
        curvature = 2 * curvature + count_plane(&g, planes, plane);
    sums->t.sums += rows + (gradient << 32);
    sums->curvature += curvature;
}

EA_INLINE void sum_rule(const ea_count_job *job, gain_tally *sums, size_t p, size_t end)
{
    for (; p + GROUP <= end; p += GROUP)
        sum_group(job, sums, p, GROUP);
    for (; p + 2 <= end; p += 2)
        sum_group(job, sums, p, 2);
    if (p < end)
        sum_group(job, sums, p, 1);
}

EA_INLINE void add_lanes(uint64_t *to, vector lanes, bool alone)
{
    uint64_t sum = 0;
    EA_UNROLL
    for (int lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    if (alone)
        *to += sum;
    else if (sum)
        __atomic_fetch_add(to, sum, __ATOMIC_RELAXED);
}

/* The task that has a run's last slot also sums all the window's rows. */
static void sum_task(const ea_count_job *shared, ea_count_task task)
{
    const ea_count_job copy = *shared, *job = &copy; /* no write to a sum can alias the copy */
    const ea_gradients list = job->gradients[task.run / job->runs_a_list];
    size_t own = ea_first_piece(&job->window, task.run);
    size_t first = own + task.first_piece, end = own + task.end_piece;
    bool alone = end - first == job->window.piece_count;
    while (end > first && job->window.pieces[end - 1].class_id == EA_NO_CLASS)
        end--;
    set_matcher sets;
    start_matcher(&sets, first, end);
    ea_rule_head everything = {0};
    uint32_t end_slot = list.gradient_planes ? task.end_slot + (task.end_slot == job->slots) : 0;
    for (uint32_t slot = task.first_slot; slot < end_slot; slot++) {
        ea_rule rule = slot < job->slots
                           ? ea_rule_at(&job->rules, (size_t)task.run * job->slots + slot)
                           : (ea_rule){.head = &everything};
        if (!ea_needs_counting(rule.head, &job->window))
            continue;
        gain_tally sums = {.t = {.rule = rule, .literals = (const uint32_t *)rule.terms},
                           .list = &list};
        sums.t.masks = rule.head->sets ? match_sets(job, &sets, rule)
                                       : (const vector *)job->window.masks + first * PARTS;
        sum_rule(job, &sums, first, end);
        uint64_t *to = job->sums + ea_gain_sums_at(job->slots, task.run, slot);
        add_lanes(to, sums.t.sums, alone);
        if (list.curvature_planes)
            add_lanes(to + 1, sums.curvature, alone);
    }
}

static void score_gains(const ea_gain_job *job, uint32_t run)
{
    uint32_t slots = ea_slots(&job->population);
    ea_gain_sums all = ea_read_sums(job, run, slots);
    for (uint32_t slot = 0; slot < slots; slot++)
        ea_score_gain(job, run, slot, all);
    ea_clear_sums(job, run, slots);
}
