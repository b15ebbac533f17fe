#include "model/ranking.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { FIRST_CAPACITY = 64, BITS_A_STEP = 2 };

#define KEY_OF_HALF UINT64_C(0x3fe0000000000000)

/* A slot of the hash table is free if it has no rows. */
typedef struct ea_score_slot {
    uint64_t key;
    double positives, negatives;
} slot;

/* Keys are in the order of the scores, and as fine near 1 as near 0, so that dropping their last
 * bits spares the order of confident scores on both sides. */
static uint64_t key_of(double score)
{
    double distance = score > 0.5 ? 1 - score : score;
    uint64_t bits = 0;
    if (distance > 0)
        memcpy(&bits, &distance, sizeof bits);
    return score > 0.5 ? 2 * KEY_OF_HALF - bits : bits;
}

static double score_of(uint64_t key)
{
    uint64_t bits = key > KEY_OF_HALF ? 2 * KEY_OF_HALF - key : key;
    double distance;
    memcpy(&distance, &bits, sizeof distance);
    return key > KEY_OF_HALF ? 1 - distance : distance;
}

static bool is_taken(const slot *s)
{
    return s->positives + s->negatives > 0;
}

static void insert(ea_ranking *r, slot rows)
{
    uint64_t digits = rows.key >> r->dropped_bits, key = digits << r->dropped_bits;
    size_t at = ((digits ^ digits >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (r->capacity - 1);
    while (is_taken(&r->slots[at]) && r->slots[at].key != key)
        at = (at + 1) & (r->capacity - 1);
    slot *s = &r->slots[at];
    r->count += !is_taken(s);
    *s = (slot){key, s->positives + rows.positives, s->negatives + rows.negatives};
}

static bool rebuild(ea_ranking *r, size_t capacity, unsigned dropped_bits)
{
    slot *old = r->slots, *slots = ea_alloc_zeroed(capacity, sizeof(slot));
    size_t old_capacity = r->capacity;
    if (!slots)
        return false;
    r->slots = slots;
    r->count = 0;
    r->capacity = capacity;
    r->dropped_bits = dropped_bits;
    for (size_t i = 0; i < old_capacity; i++)
        if (is_taken(&old[i]))
            insert(r, old[i]);
    free(old);
    return true;
}

bool ea_ranking_add(ea_ranking *r, ea_score_count rows)
{
    slot added = {key_of(rows.score), rows.positives, rows.negatives};
    if (!is_taken(&added))
        return true;
    if (2 * r->count >= r->capacity && r->capacity < 2 * r->most &&
        !rebuild(r, ea_max(2 * r->capacity, FIRST_CAPACITY), r->dropped_bits))
        return false;
    insert(r, added);
    while (r->count > r->most) /* this ends, as scores have fewer than EA_FEWEST_SCORES exponents */
        if (!rebuild(r, r->capacity, r->dropped_bits + BITS_A_STEP))
            return false;
    return true;
}

static int highest_first(const void *left, const void *right)
{
    return ea_compare_doubles(right, left); /* the score is the first member */
}

void ea_ranking_list(const ea_ranking *r, ea_score_count *items)
{
    size_t count = 0;
    for (const slot *s = r->slots; count < r->count; s++)
        if (is_taken(s))
            items[count++] = (ea_score_count){score_of(s->key), s->positives, s->negatives};
    qsort(items, count, sizeof *items, highest_first);
}

void ea_ranking_clear(ea_ranking *r)
{
    free(r->slots);
    *r = (ea_ranking){.most = r->most};
}
