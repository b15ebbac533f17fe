#include "optim/volume_subset.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/context.h"
#include "base/memory.h"

static const double LEAST_GAIN = 1e-5; /* of a pass that is worth another */
static const size_t NONE = SIZE_MAX;
enum { MEMBERS_A_JUMP = 5 };

typedef struct {
    ea_triple at;
    size_t slot; /* in `chosen` */
} member;

typedef struct {
    double x, y;
} corner;

typedef struct {
    ea_volume_subset given;
    member *members; /* by ascending z */
    corner *stairs;  /* by ascending x and descending y */
    size_t *first;   /* for each slot, a point that is nearest to its member */
    size_t *next;    /* for each point, another with the same nearest member */
    size_t *holes;   /* for each slot, the one of those points that would add most */
    double *volumes; /* for each slot, what its member adds */
} search;

static double larger(double a, double b)
{
    return a > b ? a : b;
}

/* Adds a corner to a staircase, and returns the area that it newly covers. */
static double add_corner(corner *stairs, size_t *count, corner c)
{
    size_t before = 0;
    while (stairs[before + 1].x <= c.x)
        before++;
    if (stairs[before].y <= c.y)
        return 0;
    size_t after = before;
    double area = 0;
    for (; stairs[after].y > c.y; after++)
        area += (stairs[after + 1].x - larger(stairs[after].x, c.x)) * (stairs[after].y - c.y);
    memmove(stairs + before + 2, stairs + after, (*count - after) * sizeof *stairs);
    stairs[before + 1] = c;
    *count = *count + before + 2 - after;
    return area;
}

/* The volume that a point dominates and no member does, but for the one in the slot `ignored`.
 * It sweeps upwards through the point's box, of which each member covers a corner. */
static double contribution(const search *s, size_t point, size_t ignored)
{
    ea_triple p = s->given.points[point];
    double far = s->given.reference, right = far, back = far; /* all beyond these is covered */
    if (p.x >= far || p.y >= far || p.z >= far)
        return 0;
    double area = (far - p.x) * (far - p.y), volume = 0, height = p.z;
    size_t count = 2;
    s->stairs[0] = (corner){-INFINITY, far}, s->stairs[1] = (corner){far, -INFINITY};
    for (const member *q = s->members; q < s->members + s->given.size && q->at.z < far; q++) {
        corner c = {larger(q->at.x, p.x), larger(q->at.y, p.y)};
        if (c.x >= right || c.y >= back || q->slot == ignored)
            continue;
        volume += area * (larger(q->at.z, height) - height);
        height = larger(q->at.z, height);
        if (c.x == p.x && c.y == p.y)
            return volume;
        area -= add_corner(s->stairs, &count, c);
        right = c.y == p.y ? c.x : right, back = c.x == p.x ? c.y : back;
    }
    return volume + area * (far - height);
}

/* Moves a member down to its place among those before it. */
static void sink(member *members, size_t k)
{
    member own = members[k];
    for (; k && members[k - 1].at.z > own.at.z; k--)
        members[k] = members[k - 1];
    members[k] = own;
}

/* Puts a point in a slot, if it adds more there than the member does. Returns the gain. */
static double try_in_slot(search *s, size_t slot, size_t point)
{
    double volume = contribution(s, point, slot), gain = volume - s->volumes[slot];
    if (gain <= 0 || volume <= 0)
        return 0;
    size_t k = 0, last = s->given.size - 1;
    while (s->members[k].slot != slot)
        k++;
    memmove(s->members + k, s->members + k + 1, (last - k) * sizeof *s->members);
    s->members[last] = (member){s->given.points[point], slot};
    sink(s->members, last);
    s->given.chosen[slot] = point, s->volumes[slot] = volume;
    return gain;
}

static void group_by_nearest(search *s)
{
    for (size_t slot = 0; slot < s->given.size; slot++)
        s->first[slot] = NONE;
    for (size_t i = 0; i < s->given.count; i++) {
        ea_triple p = s->given.points[i];
        double least = INFINITY;
        size_t slot = 0;
        for (const member *q = s->members; q < s->members + s->given.size; q++) {
            double dx = q->at.x - p.x, dy = q->at.y - p.y, dz = q->at.z - p.z;
            double distance = dx * dx + dy * dy + dz * dz;
            if (distance < least)
                least = distance, slot = q->slot;
        }
        s->next[i] = s->first[slot], s->first[slot] = i;
    }
}

/* Lets a member move among the points that are nearest to it, and finds the emptiest of those. */
static double move_member(search *s, size_t slot)
{
    double gain = 0, most = -1;
    s->holes[slot] = s->given.chosen[slot];
    s->volumes[slot] = contribution(s, s->given.chosen[slot], slot);
    for (size_t i = s->first[slot]; i != NONE && slot >= s->given.fixed; i = s->next[i])
        gain += try_in_slot(s, slot, i);
    for (size_t i = s->first[slot]; i != NONE; i = s->next[i]) {
        double volume = contribution(s, i, NONE);
        if (volume > most)
            most = volume, s->holes[slot] = i;
    }
    return gain;
}

/* Lets the member that adds least jump to any of the holes. It is not tried again in this pass. */
static double jump_weakest(search *s)
{
    size_t slot = s->given.fixed;
    for (size_t other = slot; other < s->given.size; other++)
        slot = s->volumes[other] < s->volumes[slot] ? other : slot;
    double gain = 0;
    s->volumes[slot] = contribution(s, s->given.chosen[slot], slot);
    for (size_t k = 0; k < s->given.size; k++)
        gain += try_in_slot(s, slot, s->holes[k]);
    s->volumes[slot] = INFINITY;
    return gain;
}

static ea_status run_passes(search *s, size_t passes, ea_error *err)
{
    size_t size = s->given.size;
    size_t jumps =
        ea_min(ea_ceil_div(size - s->given.fixed, MEMBERS_A_JUMP), s->given.count / size);
    for (size_t slot = 0; slot < size; slot++) {
        s->members[slot] = (member){s->given.points[s->given.chosen[slot]], slot};
        sink(s->members, slot);
    }
    for (double gain = INFINITY; passes-- && gain >= LEAST_GAIN;) {
        EA_TRY(ea_poll_interrupt(err));
        group_by_nearest(s);
        gain = 0;
        for (size_t slot = 0; slot < size; slot++)
            gain += move_member(s, slot);
        for (size_t k = 0; k < jumps; k++)
            gain += jump_weakest(s);
    }
    return EA_OK;
}

static void lay_out(search *s, void *base, size_t *bytes)
{
    size_t size = s->given.size;
    s->members = ea_place_in(base, bytes, size, sizeof *s->members);
    s->stairs = ea_place_in(base, bytes, size + 2, sizeof *s->stairs);
    s->first = ea_place_in(base, bytes, size, sizeof *s->first);
    s->next = ea_place_in(base, bytes, s->given.count, sizeof *s->next);
    s->holes = ea_place_in(base, bytes, size, sizeof *s->holes);
    s->volumes = ea_place_in(base, bytes, size, sizeof *s->volumes);
}

ea_status ea_volume_subset_improve(ea_volume_subset subset, size_t passes, ea_error *err)
{
    search s = {.given = subset};
    size_t bytes = 0, used = 0;
    lay_out(&s, NULL, &bytes);
    void *memory = ea_alloc(bytes, 1);
    if (!memory)
        return ea_no_memory(err, "the choice of a front");
    lay_out(&s, memory, &used);
    ea_status status = run_passes(&s, passes, err);
    free(memory);
    return status;
}
