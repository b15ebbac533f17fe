#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/cgroup.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

size_t ea_physical_memory(void)
{
    size_t bytes = ea_times((size_t)sysconf(_SC_PHYS_PAGES), (size_t)sysconf(_SC_PAGESIZE));
    struct rlimit addresses;
    if (!getrlimit(RLIMIT_AS, &addresses))
        bytes = ea_min(bytes, addresses.rlim_cur);
    double allowed = ea_cgroup_own().memory_bytes;
    return allowed < (double)bytes ? (size_t)allowed : bytes;
}

void *ea_alloc(size_t count, size_t size)
{
    size_t bytes = ea_max(ea_times(count, size), 1);
    int huge = bytes >= HUGE_PAGE;
    void *memory;
    if (huge && bytes > ea_physical_memory())
        return NULL;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : CACHE_LINE, bytes))
        return NULL;
    if (huge) /* far fewer page faults, and TLB misses when many bitmaps are read at once */
        madvise(memory, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}

void *ea_alloc_zeroed(size_t count, size_t size)
{
    void *memory = ea_alloc(count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

size_t ea_place(size_t *total, size_t count, size_t size)
{
    size_t offset = *total;
    *total = ea_plus(offset, ea_round_up(ea_times(count, size), CACHE_LINE));
    return offset;
}

void *ea_place_in(void *base, size_t *total, size_t count, size_t size)
{
    size_t offset = ea_place(total, count, size);
    return base ? (char *)base + offset : NULL;
}
