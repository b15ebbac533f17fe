/* A pool hands out many small blocks, and frees them together. Threads that each called malloc
 * would make a system call for every page, and wait for each other there. All zero is empty. */
#ifndef EA_BASE_POOL_H
#define EA_BASE_POOL_H

#include <stdbool.h>
#include <stddef.h>

enum { EA_POOL_ALIGNMENT = 8 };

typedef struct {
    struct ea_slab *slabs;
    char *next;
    size_t left, total;
    size_t expected; /* blocks that are still to be taken, as far as is known */
    bool locked;
} ea_pool;

/* Returns NULL when out of memory. Threads may call it at the same time. */
void *ea_pool_take(ea_pool *pool, size_t bytes);

/* Takes over the blocks of `from`, which is then empty. */
void ea_pool_join(ea_pool *pool, ea_pool *from);

void ea_pool_clear(ea_pool *pool);

#endif
