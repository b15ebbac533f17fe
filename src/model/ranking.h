/* A ranking counts the rows of a class, and the other rows, at each score that a model gives that
 * class. It is all that AUC and the curves of a report need, and two rankings can be pooled.
 *
 * When there are more than `most` distinct scores, it drops just enough of their last bits. What it
 * holds in the end therefore depends neither on the order of the rows nor on how they were split.
 */
#ifndef EA_MODEL_RANKING_H
#define EA_MODEL_RANKING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { EA_FEWEST_SCORES = 2048, EA_MOST_DROPPED_BITS = 52 };

typedef struct {
    double score; /* from 0 to 1 */
    double positives, negatives;
} ea_score_count;

/* All zero but for `most`, which is at least EA_FEWEST_SCORES, is an empty ranking. */
typedef struct {
    size_t most, count, capacity;
    unsigned dropped_bits;
    struct ea_score_slot *slots;
} ea_ranking;

/* Returns false when out of memory. */
bool ea_ranking_add(ea_ranking *ranking, ea_score_count rows);
/* Writes `count` items, with the highest score first. */
void ea_ranking_list(const ea_ranking *ranking, ea_score_count *items);
void ea_ranking_clear(ea_ranking *ranking);

#endif
