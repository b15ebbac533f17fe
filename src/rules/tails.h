/* A tail of a rule list is its last rules, and the shortest is its default alone. This stack gives
 * the rows that the longest tail so far gets right. A rule changes few of them, so only the changes
 * are kept for the shorter tails. */
#ifndef EA_RULES_TAILS_H
#define EA_RULES_TAILS_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    uint32_t *right;   /* a bit for each row number */
    uint32_t *changes; /* for each tail: the flipped bits of the words that it changed, and then a
                        * bit for each word that says if it did */
    size_t count, used_words, room_words;
} ea_tails;

/* Puts a rule in front, whose class has the rows from `first` up to `end`. A failure changes
 * nothing. */
ea_status ea_tails_push(ea_tails *tails, size_t words, const uint32_t *matches, uint32_t first,
                        uint32_t end, ea_error *err);
void ea_tails_pop(ea_tails *tails, size_t words);
void ea_tails_clear(ea_tails *tails);

#endif
