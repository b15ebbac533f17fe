/* Makes jittered copies of the rows, as the option `blur` asks. A rule that must fit the copies too
 * keeps its distance from other classes, and cannot rest on a few rows that happen to be close. */
#include "random.h"
#include "rules/index.h"

enum { JITTER_ONE = 1 << 16 };

/* A cohort is one attribute of the rows of one class. */
typedef struct {
    const uint16_t *plain;
    uint32_t rows;
    int64_t jitter, last;
} cohort;

/* The step is a share of the difference between two random rows of the class. So it suits each
 * attribute's variance, and one that hardly varies within the class hardly moves. */
static uint16_t jittered(const cohort *c, uint16_t code, uint32_t first_word, uint32_t second_word)
{
    int64_t from = c->plain[ea_below(first_word, c->rows)];
    int64_t to = c->plain[ea_below(second_word, c->rows)];
    if (code == EA_MISSING_CODE || from == EA_MISSING_CODE || to == EA_MISSING_CODE)
        return code;
    int64_t step = (to - from) * c->jitter;
    int64_t moved = code + (step + (step < 0 ? -JITTER_ONE : JITTER_ONE) / 2) / JITTER_ONE;
    return (uint16_t)(moved < 0 ? 0 : moved > c->last ? c->last : moved);
}

void ea_jitter_column(const ea_row_index *index, uint32_t a, uint32_t levels, const uint16_t *plain,
                      uint16_t *codes)
{
    cohort c = {plain, 0, (int64_t)(index->options.jitter * JITTER_ONE), levels - 1};
    const uint32_t *totals = index->class_totals;
    for (uint32_t row = 0; row < index->table->rows; row++) {
        while (plain + row == c.plain + c.rows) {
            c.plain += c.rows;
            c.rows = *totals++;
        }
        ea_rng rng = ea_rng_open(index->options.seed, 0, a, row, EA_FOR_JITTER);
        for (uint32_t copy = 0; copy < index->options.copies; copy++) {
            bool moves = copy && !index->table->columns[a].nominal;
            uint32_t first_word = moves ? ea_rng_word(&rng) : 0;
            *codes++ = moves ? jittered(&c, plain[row], first_word, ea_rng_word(&rng)) : plain[row];
        }
    }
}
