/* The edge crossover takes its parents as rings. It finds a cycle whose edges are by turns the
 * first parent's and the second's, and exchanges them, as in the edge assembly of Nagata and
 * Kobayashi (2013). That may cut the ring into loops. Each join of two loops costs at most one edge
 * that is neither a parent's nor between neighbours. No cost of the problem is needed. */
#ifndef EA_KERNELS_EDGE_CROSSOVER_H
#define EA_KERNELS_EDGE_CROSSOVER_H

#include "genome_job.h"

enum { EA_NO_ITEM = 0xffff };

typedef uint16_t ea_pair[2];

typedef struct {
    uint32_t n;
    ea_order first, mate;
    const ea_matrix *neighbours;
    ea_pair *links;  /* the child's edges, on each side of an item */
    ea_pair *visits; /* the even and the odd step at which a walk met an item */
    uint16_t *trail; /* 2 n + 2: that walk, then the size of each loop, and then the child */
    uint16_t *loops; /* each item's, in the memory of `visits` */
} ea_ring;

/* Beside the two parents. */
EA_INLINE uint32_t ea_ring_words(uint32_t n)
{
    return 3 * n + 1;
}

EA_INLINE uint32_t ea_beside(ea_order order, uint32_t n, uint32_t item, uint32_t side)
{
    uint32_t place = order.places[item];
    return order.items[side ? ea_next_place(place, n) : place ? place - 1 : n - 1];
}

EA_INLINE bool ea_linked(const ea_ring *ring, uint32_t u, uint32_t v)
{
    return ring->links[u][0] == v || ring->links[u][1] == v;
}

EA_INLINE void ea_relink(const ea_ring *ring, uint32_t u, uint32_t was, uint32_t now)
{
    ring->links[u][ring->links[u][0] != was] = (uint16_t)now;
}

/* The item after `now`, for one who comes from `before`. */
EA_INLINE uint32_t ea_onward(const ea_ring *ring, uint32_t before, uint32_t now)
{
    return ring->links[now][ring->links[now][0] == before];
}

/* The far end of an edge that only the mate has, or else only the child, if that side has one. */
EA_INLINE uint32_t ea_unshared(const ea_ring *ring, uint32_t u, bool of_mate, uint32_t side)
{
    uint32_t v = of_mate ? ea_beside(ring->mate, ring->n, u, side) : ring->links[u][side];
    bool shared = of_mate ? ea_linked(ring, u, v) : ea_adjacent(ring->mate, ring->n, u, v);
    return shared ? (uint32_t)EA_NO_ITEM : v;
}

/* Draws one of the items whose edges differ from the mate's, if there are any. */
EA_INLINE uint32_t ea_draw_unshared(const ea_ring *ring, ea_rng *rng)
{
    uint32_t least = ~0u;
    ea_shuffle turns = ea_shuffle_of(EA_MAX_ORDERED, ea_rng_seed(rng));
    EA_LANE_FOR (u, ring->n) {
        uint32_t key = ea_scramble(turns, u) << 16 | u;
        bool same = (ea_unshared(ring, u, true, 0) & ea_unshared(ring, u, true, 1)) == EA_NO_ITEM;
        least = !same && key < least ? key : least;
        ring->visits[u][0] = ring->visits[u][1] = EA_NO_ITEM;
    }
    ea_team_sync();
    return ea_lanes_least(least) & EA_NO_ITEM;
}

/* Walks by an edge of the child at even steps and of the mate at odd ones, until a cycle closes. An
 * item has as many unshared edges of one as of the other, so there is always a way on. */
EA_INLINE void ea_exchange_cycle(const ea_ring *ring, uint32_t u, ea_rng rng)
{
    uint16_t *trail = ring->trail;
    uint32_t last = 0;
    for (; ring->visits[u][last % 2] == EA_NO_ITEM; last++) {
        uint32_t odd = last % 2, earlier = ring->visits[u][1 - odd], side = ea_draw(&rng, 2);
        uint32_t used = earlier && earlier != EA_NO_ITEM ? trail[earlier - 1] : EA_NO_ITEM;
        uint32_t v = ea_unshared(ring, u, odd, side);
        ring->visits[u][odd] = (uint16_t)last, trail[last] = (uint16_t)u;
        u = v == EA_NO_ITEM || v == used ? ea_unshared(ring, u, odd, 1 - side) : v;
    }
    trail[last] = (uint16_t)u;
    uint32_t first = ring->visits[u][last % 2];
    for (uint32_t k = first; k < last; k++) {
        uint32_t behind = trail[k > first ? k - 1 : last - 1], ahead = trail[k + 1];
        ea_relink(ring, trail[k], k % 2 ? behind : ahead, k % 2 ? ahead : behind);
    }
}

/* Names the loop through an item, and returns its size. */
EA_INLINE uint32_t ea_name_loop(const ea_ring *ring, uint32_t u, uint32_t name)
{
    uint32_t size = 0, before = ring->links[u][0], now = u;
    do {
        uint32_t next = ea_onward(ring, before, now);
        ring->loops[now] = (uint16_t)name;
        before = now, now = next, size++;
    } while (now != u);
    return size;
}

/* Returns how many loops there are. */
EA_INLINE uint32_t ea_name_loops(const ea_ring *ring)
{
    uint32_t loops = 0;
    EA_LANE_FOR (u, ring->n) {
        ring->loops[u] = EA_NO_ITEM;
    }
    ea_team_sync();
    for (uint32_t u = 0, named = 0; EA_LEADER && named < ring->n; u++)
        if (ring->loops[u] == EA_NO_ITEM) {
            ring->trail[loops] = (uint16_t)ea_name_loop(ring, u, loops);
            named += ring->trail[loops++];
        }
    ea_team_sync();
    return ea_team_sum(loops);
}

EA_INLINE uint32_t ea_nearness(const ea_ring *ring, uint32_t u, uint32_t v)
{
    const int32_t *near = ea_integer_row(ring->neighbours, u);
    uint32_t rank = 0, most = ring->neighbours->columns;
    while (rank < most && near[rank] != (int32_t)v + 1)
        rank++;
    return rank < most ? rank : 2 * most;
}

/* Stands in for the cost of an edge, from 0 to 4 EA_MAX_NEAR. */
EA_INLINE uint32_t ea_edge_price(const ea_ring *ring, uint32_t u, uint32_t v)
{
    if (ring->neighbours->at)
        return ea_nearness(ring, u, v) + ea_nearness(ring, v, u);
    return 2 - ea_adjacent(ring->first, ring->n, u, v) - ea_adjacent(ring->mate, ring->n, u, v);
}

/* A join gives `u` an edge to `v`, in another loop. Each loses the edge on one side, and the far
 * ends of those are linked. `way` says which: it is 4 times the candidate for `v`, plus the sides.
 */
typedef struct {
    uint32_t u, v, u_end, v_end;
} ea_join;

EA_INLINE uint32_t ea_candidate(const ea_ring *ring, uint32_t u, uint32_t number)
{
    if (number < 2)
        return ea_beside(ring->mate, ring->n, u, number);
    uint32_t v = (uint32_t)ea_integer_row(ring->neighbours, u)[number - 2] - 1;
    return v < ring->n ? v : u;
}

EA_INLINE ea_join ea_join_of(const ea_ring *ring, uint32_t u, uint32_t way)
{
    uint32_t v = ea_candidate(ring, u, way / 4);
    ea_join join = {u, v, ring->links[u][way % 2], ring->links[v][way / 2 % 2]};
    return join;
}

/* The score is below 2^11. A join that only brings back the first parent's edges comes last. */
EA_INLINE uint32_t ea_join_score(const ea_ring *ring, ea_join j)
{
    bool undoes = ea_adjacent(ring->first, ring->n, j.u, j.v) &&
                  ea_adjacent(ring->first, ring->n, j.u_end, j.v_end);
    return (undoes ? 1024 : 0) + 8 * EA_MAX_NEAR + ea_edge_price(ring, j.u, j.v) +
           ea_edge_price(ring, j.u_end, j.v_end) - ea_edge_price(ring, j.u, j.u_end) -
           ea_edge_price(ring, j.v, j.v_end);
}

/* The mate is one ring, so it has an edge out of any loop. Of equal joins, the first from `start`
 * wins. */
EA_INLINE ea_join ea_best_join(const ea_ring *ring, uint32_t loop, uint32_t start)
{
    uint32_t least = ~0u, n = ring->n, candidates = 2 + ring->neighbours->columns;
    EA_LANE_FOR (k, n) {
        uint32_t u = start + k < n ? start + k : start + k - n;
        for (uint32_t number = 0; ring->loops[u] == loop && number < candidates; number++) {
            bool leaves = ring->loops[ea_candidate(ring, u, number)] != loop;
            for (uint32_t way = 4 * number; leaves && way < 4 * number + 4; way++) {
                uint32_t key = ea_join_score(ring, ea_join_of(ring, u, way)) << 21 | k << 7 | way;
                least = key < least ? key : least;
            }
        }
    }
    least = ea_lanes_least(least);
    return ea_join_of(ring, (start + (least >> 7) % EA_MAX_ORDERED) % n, least % 128);
}

/* Joins the smallest loop to another, until one is left. */
EA_INLINE void ea_join_loops(const ea_ring *ring, ea_rng *rng)
{
    uint16_t *sizes = ring->trail;
    uint32_t loops = ea_name_loops(ring);
    for (uint32_t left = loops; left > 1; left--) {
        uint32_t loop = 0;
        for (uint32_t other = 1; other < loops; other++)
            loop = sizes[other] < sizes[loop] ? other : loop;
        ea_join j = ea_best_join(ring, loop, ea_draw(rng, ring->n));
        ea_team_sync();
        if (EA_LEADER) {
            sizes[ring->loops[j.v]] += (uint16_t)ea_name_loop(ring, j.u, ring->loops[j.v]);
            sizes[loop] = EA_NO_ITEM;
            ea_relink(ring, j.u, j.u_end, j.v), ea_relink(ring, j.u_end, j.u, j.v_end);
            ea_relink(ring, j.v, j.v_end, j.u), ea_relink(ring, j.v_end, j.v, j.u_end);
        }
        ea_team_sync();
    }
}

/* The child begins as the first parent does, and runs the way of most of that parent's edges. */
EA_INLINE void ea_write_ring(const ea_ring *ring, int32_t *child)
{
    uint32_t n = ring->n, now = ring->first.items[0], before = ring->links[now][0], backward = 0;
    for (uint32_t k = 0; EA_LEADER && k < n; k++) {
        uint32_t next = ea_onward(ring, before, now);
        ring->trail[k] = (uint16_t)now;
        before = now, now = next;
    }
    ea_team_sync();
    EA_LANE_FOR (k, n) {
        uint32_t u = ring->trail[k], v = ring->trail[ea_next_place(k, n)];
        backward += (ea_beside(ring->first, n, u, 0) == v) - (ea_beside(ring->first, n, u, 1) == v);
    }
    bool turns = (int32_t)ea_team_sum(backward) > 0;
    EA_LANE_FOR (k, n) {
        child[k] = ring->trail[turns && k ? n - k : k] + 1;
    }
}

EA_INLINE void ea_cross_edges(const ea_genome_job *job, ea_order first, ea_order mate,
                              uint32_t cycles, ea_rng *rng, uint32_t *work, int32_t *child)
{
    uint32_t n = job->length;
    ea_pair *links = (ea_pair *)work, *visits = links + n;
    const ea_ring ring = {n,
                          first,
                          mate,
                          &job->neighbours,
                          links,
                          visits,
                          (uint16_t *)(visits + n),
                          (uint16_t *)visits};
    EA_LANE_FOR (k, 2 * n) {
        links[k / 2][k % 2] = (uint16_t)ea_beside(first, n, k / 2, k % 2);
    }
    ea_team_sync();
    for (uint32_t made = 0; made < cycles; made++) {
        uint32_t u = ea_draw_unshared(&ring, rng);
        if (u == EA_NO_ITEM)
            break;
        ea_rng own = ea_rng_open(ea_rng_seed(rng), 0, 0, 0, EA_FOR_SEGMENT);
        ea_team_sync();
        if (EA_LEADER)
            ea_exchange_cycle(&ring, u, own);
        ea_team_sync();
    }
    ea_join_loops(&ring, rng);
    ea_write_ring(&ring, child);
}

#endif
