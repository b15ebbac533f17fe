#include "rules/tails.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "rule.h"

static bool make_room(ea_tails *tails, size_t words, size_t more_words)
{
    if (!tails->right && !(tails->right = calloc(words, sizeof *tails->right)))
        return false;
    if (tails->used_words + more_words <= tails->room_words)
        return true;
    size_t room = 2 * tails->used_words + more_words;
    uint32_t *grown = reallocarray(tails->changes, room, sizeof *grown);
    if (!grown)
        return false;
    tails->changes = grown;
    tails->room_words = room;
    return true;
}

ea_status ea_tails_push(ea_tails *tails, size_t words, const uint32_t *matches, uint32_t first,
                        uint32_t end, ea_error *err)
{
    size_t marks = ea_word_count((uint32_t)words);
    if (!make_room(tails, words, words + marks))
        return ea_no_memory(err, "the rows");
    uint32_t *next = tails->changes + tails->used_words, *changed = next + words;
    uint32_t *right = tails->right;
    for (uint32_t mark = 0; mark < marks; mark++) {
        uint32_t marked = 0;
        for (uint32_t word = 32 * mark; word < ea_min(32 * mark + 32, words); word++) {
            uint32_t flipped = matches[word] & (right[word] ^ ea_range_mask(first, end, word));
            right[word] ^= flipped;
            marked |= (uint32_t)(flipped != 0) << word % 32;
            *next = flipped;
            next += flipped != 0;
        }
        changed[mark] = marked;
    }
    memmove(next, changed, marks * sizeof *changed);
    tails->used_words = (size_t)(next - tails->changes) + marks;
    tails->count++;
    return EA_OK;
}

void ea_tails_pop(ea_tails *tails, size_t words)
{
    size_t marks = ea_word_count((uint32_t)words);
    const uint32_t *changed = tails->changes + tails->used_words - marks, *last = changed;
    for (size_t mark = marks; mark-- > 0;)
        for (uint32_t left = changed[mark]; left;) {
            int bit = 31 - __builtin_clz(left);
            tails->right[32 * mark + bit] ^= *--last;
            left ^= 1u << bit;
        }
    tails->used_words = (size_t)(last - tails->changes);
    tails->count--;
}

void ea_tails_clear(ea_tails *tails)
{
    free(tails->right);
    free(tails->changes);
}
