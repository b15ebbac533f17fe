/* Ranks points of up to three objectives. If a front dominates a point then so does every front
 * before it, so a binary search finds the first that does not, and the point joins that one. */
#include <string.h>

#include "base/memory.h"
#include "compute/fronts.h"

/* With two objectives, all that matters of a front is its least second key. */
static void sweep_two(const ea_fronts_job job)
{
    uint64_t *least = job.scratch;
    for (uint32_t point = 0, fronts = 0; point < job.count; point++) {
        uint64_t key = job.values.columns > 1 ? ea_point_key(&job, point, 1) : 0;
        uint32_t low = 0;
        least[fronts] = EA_LAST_KEY;
        for (uint32_t length = fronts + 1; length > 1; length -= length / 2)
            low += least[low + length / 2 - 1] <= key ? length / 2 : 0;
        least[low] = key;
        fronts += low == fronts;
        job.ranks[point] = low + 1;
    }
}

/* With three, it is the steps that no other point of it beats in both the second and the third. */
typedef struct {
    uint64_t second, third;
} step;

/* The second keys rise and the third keys fall, from a first step that dominates nothing. */
typedef struct {
    step *steps;
    uint32_t length, room;
    uint32_t size; /* of the front */
} staircase;

/* A staircase that outgrows its room moves to twice as much, so it takes up to 4 for each point. */
enum { FIRST_ROOM = 2, STEPS_A_POINT = 4 };

/* Moving more steps than this, for each pair of points, takes longer than ranking by tiles. */
static const double MOVES_A_PAIR = 0.02;
enum { FREE_MOVES = 64 /* for each point */ };

typedef struct {
    staircase *fronts;
    step *unused;
    size_t moves;
} sweep;

static size_t lay_out(sweep *s, void *base, size_t count)
{
    size_t total = 0;
    s->fronts = ea_place_in(base, &total, count, sizeof *s->fronts);
    s->unused = ea_place_in(base, &total, count, STEPS_A_POINT * sizeof *s->unused);
    return total;
}

size_t ea_sweep_scratch_bytes(size_t count, uint32_t objectives)
{
    return objectives < 3 ? count * sizeof(uint64_t) : lay_out(&(sweep){0}, NULL, count);
}

/* Returns the last step whose second key is no greater. */
static inline uint32_t step_under(const staircase *front, uint64_t second)
{
    uint32_t low = 0;
    for (uint32_t length = front->length; length > 1; length -= length / 2)
        low += front->steps[low + length / 2].second <= second ? length / 2 : 0;
    return low;
}

static uint32_t first_front_open_to(const sweep *s, uint32_t fronts, step point)
{
    uint32_t low = 0;
    for (uint32_t length = fronts + 1; length > 1; length -= length / 2) {
        const staircase *front = s->fronts + low + length / 2 - 1;
        low += front->steps[step_under(front, point.second)].third <= point.third ? length / 2 : 0;
    }
    return low;
}

static void start_front(sweep *s, staircase *front)
{
    *front = (staircase){.steps = s->unused, .length = 1, .room = FIRST_ROOM};
    front->steps[0] = (step){0, EA_LAST_KEY};
    s->unused += FIRST_ROOM;
}

static void add_step(sweep *s, staircase *front, step point)
{
    uint32_t first = step_under(front, point.second), end;
    first += front->steps[first].second < point.second;
    for (end = first; end < front->length && front->steps[end].third >= point.third;)
        end++;
    if (end == first && front->length == front->room) {
        front->steps = memcpy(s->unused, front->steps, front->length * sizeof point);
        front->room *= 2;
        s->unused += front->room;
    }
    if (end != first + 1) {
        memmove(front->steps + first + 1, front->steps + end, (front->length - end) * sizeof point);
        s->moves += front->length - end;
    }
    front->steps[first] = point;
    front->length = front->length + first + 1 - end;
    front->size++;
}

/* The last front is dropped as soon as those before it hold enough. */
static bool sweep_three(const ea_fronts_job job)
{
    sweep s = {0};
    double allowed = job.count * (FREE_MOVES + MOVES_A_PAIR * job.count);
    lay_out(&s, job.scratch, job.count);
    for (uint32_t point = 0, fronts = 0, held = 0; point < job.count; point++) {
        step own = {ea_point_key(&job, point, 1), ea_point_key(&job, point, 2)};
        uint32_t front = first_front_open_to(&s, fronts, own);
        job.ranks[point] = front + 1;
        if (front == fronts && held >= job.enough)
            continue;
        if (front == fronts)
            start_front(&s, s.fronts + fronts++);
        add_step(&s, s.fronts + front, own);
        for (held++; held - s.fronts[fronts - 1].size >= job.enough;)
            held -= s.fronts[--fronts].size;
        if ((double)s.moves > allowed)
            return false;
    }
    return true;
}

bool ea_rank_by_sweep(const ea_fronts_job *job)
{
    if (job->values.columns >= 3)
        return job->values.columns == 3 && sweep_three(*job);
    sweep_two(*job);
    return true;
}
