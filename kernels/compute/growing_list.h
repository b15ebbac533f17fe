/* A local list whose length the compiler cannot bound starts in an array of its thread, and moves
 * to the heap when it outgrows that. A card gets its heap when source with EA_OPEN_LISTS is first
 * loaded. */
#ifndef EA_KERNELS_GROWING_LIST_H
#define EA_KERNELS_GROWING_LIST_H

#include "common.h"

/* No header is included for these, as its names could clash with those in a user's C. */
#if defined __CUDACC__ && !defined CUDA_ON_CPU && !defined __clang__
#define EA_LIBC(name) name
#else
#define EA_LIBC(name) __builtin_##name
#endif

#ifdef __CUDACC__
#define EA_SELDOM static __device__ __attribute__((noinline, unused))
#else
#define EA_SELDOM static __attribute__((noinline, cold, unused))
#endif

enum { EA_LIST_ALIGNMENT = 64 }; /* the items may be vectors */

/* The items from 0 to `last` have been set or cleared. The one after them is always nil, and stands
 * for all the others, so a new list costs next to nothing. */
typedef struct {
    unsigned char *items, *tags, *heap;
    int last, capacity;
} ea_growing_list;

#define EA_EACH_LIST(k, lists) for (int k = 0; k < (int)(sizeof(lists) / sizeof *(lists)); k++)

#define EA_OPEN_LISTS(lists, room, room_for_tags)                                                  \
    EA_EACH_LIST(k, lists)                                                                         \
    (lists)[k] = ea_open_list((room)[k], (room_for_tags)[k], (int)sizeof *(room_for_tags))

#define EA_CLOSE_LISTS(lists) EA_EACH_LIST(k, lists) ea_close_list((lists)[k])

EA_INLINE ea_growing_list ea_open_list(void *items, unsigned char *tags, int slots)
{
    ea_growing_list list = {(unsigned char *)items, tags, 0, 0, slots - 2};
    return list;
}

EA_INLINE void ea_close_list(ea_growing_list list)
{
    if (list.heap)
        EA_LIBC(free)(list.heap);
}

#define EA_CLEAR_ITEM(list, type, index)                                                           \
    do {                                                                                           \
        type zero = {0};                                                                           \
        ((type *)(list).items)[index] = zero, (list).tags[index] = 0;                              \
    } while (0)

/* Returns the list with `index` as its last, or as it was if memory has run out. */
EA_SELDOM ea_growing_list ea_extended(ea_growing_list list, size_t item_bytes, int index)
{
    size_t used = (size_t)list.last + 2, added = (size_t)(index - list.last);
    if (index > list.capacity) {
        int capacity = index > 2 * list.capacity ? index : 2 * list.capacity;
        size_t slots = (size_t)capacity + 2;
        unsigned char *heap =
            (unsigned char *)EA_LIBC(malloc)(slots * (item_bytes + 1) + EA_LIST_ALIGNMENT);
        if (!heap)
            return list;
        unsigned char *items = heap + -(size_t)heap % EA_LIST_ALIGNMENT;
        ea_growing_list grown = {items, items + slots * item_bytes, heap, list.last, capacity};
        EA_LIBC(memcpy)(grown.items, list.items, used * item_bytes);
        EA_LIBC(memcpy)(grown.tags, list.tags, used);
        ea_close_list(list);
        list = grown;
    }
    EA_LIBC(memset)(list.items + used * item_bytes, 0, added * item_bytes);
    EA_LIBC(memset)(list.tags + used, 0, added);
    list.last = index;
    return list;
}

/* Only copies go to that call, so that the compiler can keep the list itself in registers. */
EA_INLINE void ea_extend(ea_growing_list *list, size_t item_bytes, int index)
{
    ea_growing_list old = {list->items, list->tags, list->heap, list->last, list->capacity};
    ea_growing_list extended = ea_extended(old, item_bytes, index);
    list->items = extended.items, list->tags = extended.tags, list->heap = extended.heap;
    list->last = extended.last, list->capacity = extended.capacity;
}

#endif
