#include "base/pool.h"

#include <sched.h>
#include <stdlib.h>

#include "base/memory.h"

enum { SMALL_SLAB_BYTES = 1 << 20, HUGE_PAGE = 2 << 20, GROWTH_SHARE = 16 };

struct ea_slab {
    struct ea_slab *next;
};

/* The end of a slab takes no memory until it is used, unless it has huge pages. So only a pool
 * that is far larger than one of those gets them. */
static size_t slab_bytes(size_t total)
{
    size_t huge = total / GROWTH_SHARE / HUGE_PAGE * HUGE_PAGE;
    return huge ? huge : ea_min(total, SMALL_SLAB_BYTES);
}

static bool add_slab(ea_pool *pool, size_t least)
{
    size_t bytes =
        ea_max(slab_bytes(pool->total), sizeof(struct ea_slab) + least * ea_max(pool->expected, 1));
    struct ea_slab *slab = bytes < HUGE_PAGE ? malloc(bytes) : ea_alloc(bytes, 1);
    if (!slab)
        return false;
    slab->next = pool->slabs;
    pool->slabs = slab;
    pool->next = (char *)(slab + 1);
    pool->left = bytes - sizeof *slab;
    pool->total += bytes;
    return true;
}

void *ea_pool_take(ea_pool *pool, size_t bytes)
{
    void *block = NULL;
    bytes = ea_round_up(bytes, EA_POOL_ALIGNMENT);
    while (__atomic_test_and_set(&pool->locked, __ATOMIC_ACQUIRE))
        sched_yield();
    if (bytes <= pool->left || add_slab(pool, bytes)) {
        block = pool->next;
        pool->next += bytes;
        pool->left -= bytes;
    }
    pool->expected -= pool->expected > 0;
    __atomic_clear(&pool->locked, __ATOMIC_RELEASE);
    return block;
}

void ea_pool_join(ea_pool *pool, ea_pool *from)
{
    struct ea_slab **end = &from->slabs;
    while (*end)
        end = &(*end)->next;
    *end = pool->slabs;
    pool->slabs = from->slabs;
    pool->total += from->total;
    *from = (ea_pool){0};
}

void ea_pool_clear(ea_pool *pool)
{
    for (struct ea_slab *slab = pool->slabs, *next; slab; slab = next) {
        next = slab->next;
        free(slab);
    }
    *pool = (ea_pool){0};
}
