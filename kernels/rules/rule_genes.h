/* These are BioHEL's operators on one condition. Each runs on one thread, all in integers. */
#ifndef EA_KERNELS_RULE_GENES_H
#define EA_KERNELS_RULE_GENES_H

#include "random.h"
#include "rule_terms.h"

#define EA_NO_ROW 0xffffffffu

/* Moves the bounds in to the nearest levels. The last level's gene is never passed. */
EA_INLINE void ea_snap_bounds(const ea_index *index, const ea_attribute *attribute,
                              ea_condition *condition)
{
    const uint32_t *genes = index->level_genes + attribute->first_level;
    if (attribute->levels == 1) {
        condition->genes[0] = 0;
        condition->genes[1] = EA_GENE_ONE;
    }
    uint32_t from = condition->genes[0], to = condition->genes[1], low = 0, high = 0;
    uint32_t left = attribute->levels;
    for (; left > 3;
         left -= left / 4 * 3) { /* by quarters: half as many steps, each waiting on the last */
        uint32_t step = left / 4;
        const uint32_t *a = genes + low + step - 1, *b = genes + high + step;
        low += step * ((a[0] < from) + (a[step] < from) + (a[2 * (size_t)step] < from));
        high += step * ((b[0] <= to) + (b[step] <= to) + (b[2 * (size_t)step] <= to));
    }
    for (; left > 1; left--) {
        low += genes[low] < from;
        high += genes[high + 1] <= to;
    }
    condition->low = (uint16_t)low;
    condition->high = (uint16_t)high;
}

/* Derives the rest of a condition from its genes or bits. */
EA_INLINE void ea_derive_condition(const ea_index *index, ea_rule rule, ea_condition *condition)
{
    const ea_attribute *attribute = &index->attributes[condition->attribute];
    if (ea_is_nominal(attribute)) {
        uint64_t count = ea_count_values(attribute, ea_value_bits(attribute, rule, condition));
        condition->genes[1] = (uint32_t)(count * EA_GENE_ONE / attribute->levels);
    } else {
        ea_snap_bounds(index, attribute, condition);
    }
    condition->missing = ea_covers_fill(attribute, rule, condition);
    if (attribute->encoding == EA_PLANES)
        condition->bounds = ea_level_bounds(index, attribute, condition);
    else if (ea_can_be_ready(attribute))
        ea_make_ready(attribute, rule, condition);
}

EA_INLINE void ea_set_genes(ea_condition *condition, uint32_t a, uint32_t b)
{
    condition->genes[0] = a < b ? a : b;
    condition->genes[1] = a < b ? b : a;
}

EA_INLINE bool ea_is_missing_at(const ea_index *index, uint32_t a, uint32_t position)
{
    if (index->attributes[a].levels > EA_MISSING_CODE)
        return !(ea_cell(index, a, position) >= 0);
    return index->codes[(size_t)a * index->row_count + index->numbers[position]] == EA_MISSING_CODE;
}

EA_INLINE uint32_t ea_level_at(const ea_index *index, uint32_t a, uint32_t position)
{
    const ea_attribute *attribute = &index->attributes[a];
    if (attribute->levels > EA_MISSING_CODE) {
        double value = ea_cell(index, a, position);
        return value == value ? (uint32_t)value : attribute->fill;
    }
    uint32_t code = index->codes[(size_t)a * index->row_count + index->numbers[position]];
    return code == EA_MISSING_CODE ? attribute->fill : code;
}

/* Draws an interval of 1/4 to 3/4 of the range, around the seed row's value if there is one. */
EA_INLINE void ea_draw_bounds(const ea_index *index, ea_condition *condition, uint32_t seed_row,
                              ea_rng *rng)
{
    uint32_t width = EA_GENE_ONE / 4 + ea_below(ea_rng_word(rng), EA_GENE_ONE / 2);
    uint32_t room = EA_GENE_ONE - width, low = ea_below(ea_rng_word(rng), room + 1);
    if (seed_row != EA_NO_ROW) {
        uint32_t a = condition->attribute, first = index->attributes[a].first_level;
        uint32_t centre = index->level_genes[first + ea_level_at(index, a, seed_row)];
        low = centre > width / 2 ? centre - width / 2 : 0;
        low = low < room ? low : room;
    }
    ea_set_genes(condition, low, low + width);
}

/* Draws values that include the seed row's. Without a seed row, it never takes all or none. */
EA_INLINE void ea_draw_values(const ea_index *index, uint32_t a, uint32_t *bits, uint32_t seed_row,
                              ea_odds value_odds, ea_rng *rng)
{
    const ea_attribute *attribute = &index->attributes[a];
    for (uint32_t word = 0; word < ea_word_count(attribute->levels); word++)
        bits[word] = ea_rng_bits(rng, value_odds) & ea_word_mask(attribute->levels, word);
    if (seed_row != EA_NO_ROW) {
        uint32_t value = ea_level_at(index, a, seed_row);
        bits[value / 32] |= 1u << value % 32;
    } else if (ea_count_values(attribute, bits) % attribute->levels == 0) {
        uint32_t value = ea_below(ea_rng_word(rng), attribute->levels);
        bits[value / 32] ^= 1u << value % 32;
    }
}

/* Makes the rule's i-th condition a random one on attribute `a`. */
EA_INLINE void ea_draw_condition(const ea_index *index, ea_rule rule, uint32_t i, uint32_t a,
                                 uint32_t seed_row, ea_odds value_odds, ea_rng rng)
{
    const ea_attribute *attribute = &index->attributes[a];
    ea_condition blank = {a, 0, 0, 0, 0, 0, 0, 0, {0, 0}, {{0, 0}}},
                 *condition = &rule.conditions[i];
    *condition = blank;
    if (ea_is_nominal(attribute))
        ea_draw_values(index, a, ea_value_bits(attribute, rule, condition), seed_row, value_odds,
                       &rng);
    else
        ea_draw_bounds(index, condition, seed_row, &rng);
    ea_derive_condition(index, rule, condition);
}

/* Flips one value, or moves one bound by up to half the range. */
EA_INLINE void ea_mutate_condition(const ea_index *index, ea_rule rule, ea_condition *condition,
                                   uint32_t which, uint32_t amount)
{
    const ea_attribute *attribute = &index->attributes[condition->attribute];
    if (ea_is_nominal(attribute)) {
        uint32_t value = ea_below(which, attribute->levels);
        ea_value_bits(attribute, rule, condition)[value / 32] ^= 1u << value % 32;
    } else {
        uint32_t side = which & 1;
        int32_t step = (int32_t)ea_below(amount, EA_GENE_ONE + 1) - EA_GENE_ONE / 2;
        int32_t moved = (int32_t)condition->genes[side] + step;
        moved = moved < 0 ? 0 : moved > EA_GENE_ONE ? EA_GENE_ONE : moved;
        ea_set_genes(condition, (uint32_t)moved, condition->genes[!side]);
    }
    ea_derive_condition(index, rule, condition);
}

/* Replaces the condition's genes, from a random cut on, by those of the donor's. */
EA_INLINE void ea_cross_condition(const ea_index *index, ea_rule rule, ea_condition *condition,
                                  ea_rule donor, ea_condition *given, uint32_t cut_word)
{
    const ea_attribute *attribute = &index->attributes[condition->attribute];
    if (ea_is_nominal(attribute)) {
        uint32_t cut = ea_below(cut_word, attribute->levels + 1);
        uint32_t *bits = ea_value_bits(attribute, rule, condition);
        const uint32_t *others = ea_value_bits(attribute, donor, given);
        for (uint32_t word = 0; word < ea_word_count(attribute->levels); word++)
            bits[word] = others[word] ^ ((bits[word] ^ others[word]) & ea_word_mask(cut, word));
        ea_derive_condition(index, rule, condition);
        return;
    }
    uint32_t cut = ea_below(cut_word, 3);
    if (cut == 0) {
        *condition = *given;
    } else if (cut == 1 && condition->genes[1] != given->genes[1]) {
        ea_set_genes(condition, condition->genes[0], given->genes[1]);
        ea_derive_condition(index, rule, condition);
    }
}

#endif
