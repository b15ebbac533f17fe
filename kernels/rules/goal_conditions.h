/* These operators act on one condition in runs that have goals, in place of rule_genes.h's. A bound
 * is a level, so a step covers a share of the rows and not of the range. A test is one bound, or
 * one value let in or shut out, or whether a cell is missing. A new condition is one test, and a
 * rule's length counts tests. */
#ifndef EA_KERNELS_GOAL_CONDITIONS_H
#define EA_KERNELS_GOAL_CONDITIONS_H

#include "rule_genes.h"

enum {
    EA_TEST_LENGTH = 1 << EA_LENGTH_SHIFT, /* of one test, in genes */
    EA_MOST_TESTS = EA_GENE_ONE / EA_TEST_LENGTH,
    EA_STRICT_SHARE = 8 /* one in this many changes is about missing values, if there are any */
};

/* A flag, such as a tick box, has one value or none. A test asks only for that value, as
 * `ticked = x` reads better than the opposite of `ticked is missing`. */
EA_INLINE bool ea_is_flag(const ea_attribute *attribute)
{
    return attribute->levels == 1 && attribute->has_missing;
}

/* A set of values is written as those inside it or those outside, whichever are fewer. */
EA_INLINE uint32_t ea_count_tests(const ea_attribute *attribute, ea_rule rule,
                                  ea_condition *condition)
{
    if (!ea_is_nominal(attribute))
        return (condition->low > 0) + (condition->high + 1u < attribute->levels);
    uint32_t inside = ea_count_values(attribute, ea_value_bits(attribute, rule, condition));
    uint32_t outside = attribute->levels - inside;
    uint32_t fewer = inside && inside < outside ? inside : outside;
    return fewer < EA_MOST_TESTS ? fewer : EA_MOST_TESTS - 1;
}

/* Derives the rest of a condition from its levels or bits, and says whether it tests anything. */
EA_INLINE bool ea_derive_test(const ea_index *index, ea_rule rule, ea_condition *condition)
{
    const ea_attribute *attribute = &index->attributes[condition->attribute];
    if (condition->only)
        return true;
    uint32_t tests = ea_count_tests(attribute, rule, condition);
    bool covers = ea_covers_fill(attribute, rule, condition);
    bool shuts = covers && attribute->has_missing &&
                 (condition->strict || (!tests && ea_is_flag(attribute)));
    condition->missing = covers && !shuts;
    condition->genes[0] = 0;
    condition->genes[1] = EA_GENE_ONE - (tests + shuts) * EA_TEST_LENGTH;
    condition->ready = false;
    if (!shuts && ea_can_be_ready(attribute))
        ea_make_ready(attribute, rule, condition);
    else if (!ea_is_nominal(attribute))
        condition->bounds = ea_level_bounds(index, attribute, condition);
    return tests > 0 || shuts;
}

/* Makes the condition `is missing`, or else `is not missing`. */
EA_INLINE void ea_test_missing(const ea_index *index, ea_rule rule, ea_condition *condition,
                               bool missing)
{
    const ea_attribute *attribute = &index->attributes[condition->attribute];
    const ea_span nothing = {EA_INFINITY, -EA_INFINITY};
    condition->only = condition->missing = missing;
    condition->strict = !missing;
    condition->ready = false;
    condition->genes[0] = 0;
    condition->genes[1] = EA_GENE_ONE - EA_TEST_LENGTH;
    if (ea_is_nominal(attribute)) {
        uint32_t *bits = ea_value_bits(attribute, rule, condition);
        for (uint32_t word = 0; word < ea_word_count(attribute->levels); word++)
            bits[word] = missing ? 0 : ea_word_mask(attribute->levels, word);
    } else {
        condition->low = 0;
        condition->high = (uint16_t)(attribute->levels - 1);
        condition->bounds = nothing;
    }
    ea_derive_test(index, rule, condition);
}

/* Returns a share of `count` that is mostly small: the product of two or three uniform draws. */
EA_INLINE uint32_t ea_small_share(uint32_t word, int draws, uint32_t count)
{
    uint32_t share = (word & 1023) * (word >> 10 & 1023) * (draws == 3 ? word >> 20 & 1023 : 1024);
    return ea_below(share << 2, count);
}

/* Draws a bound that the seed row passes. Without one, it mostly cuts little, to spare a rule. */
EA_INLINE void ea_draw_bound(ea_condition *condition, uint32_t last, uint32_t seed_level,
                             ea_words words)
{
    bool lower = words.x & 1;
    uint32_t cut = 1 + ea_small_share(words.y, 2, last);
    if (seed_level != EA_NO_ROW) {
        lower = seed_level == last || (seed_level && lower);
        cut = 1 + ea_below(words.y, lower ? seed_level : last - seed_level);
    }
    condition->low = (uint16_t)(lower && last ? cut : 0);
    condition->high = (uint16_t)(!lower && last ? last - cut : last);
}

/* Lets in only the seed row's value, or all values but another one. */
EA_INLINE void ea_draw_value(uint32_t *bits, uint32_t levels, uint32_t seed_level, ea_words words)
{
    bool only = (words.x & 1) || levels == 1;
    uint32_t value = seed_level != EA_NO_ROW ? seed_level : ea_below(words.y, levels);
    uint32_t other = ea_below(words.z, levels - 1);
    uint32_t flipped = only ? value : other + (other >= value);
    for (uint32_t word = 0; word < ea_word_count(levels); word++)
        bits[word] = only ? 0 : ea_word_mask(levels, word);
    bits[flipped / 32] ^= 1u << flipped % 32;
}

/* Makes the rule's i-th condition a random test of attribute `a`, which the seed row passes. Only
 * with `missing_tests` can it be `is missing` or `is not missing`. */
EA_INLINE void ea_draw_test(const ea_index *index, ea_rule rule, uint32_t i, uint32_t a,
                            uint32_t seed_row, bool missing_tests, ea_rng rng)
{
    const ea_attribute *attribute = &index->attributes[a];
    ea_condition blank = {a, 0, 0, 0, 0, 0, 0, 0, {0, 0}, {{0, 0}}},
                 *condition = &rule.conditions[i];
    ea_words words = ea_philox(rng.counter, rng.seed);
    uint32_t seed_level = seed_row == EA_NO_ROW ? EA_NO_ROW : ea_level_at(index, a, seed_row);
    *condition = blank;
    if (missing_tests && attribute->has_missing && !ea_is_flag(attribute)) {
        bool missing = seed_row == EA_NO_ROW ? words.w >> 31 : ea_is_missing_at(index, a, seed_row);
        if (words.w % (missing && seed_row != EA_NO_ROW ? 2 : EA_STRICT_SHARE) == 0) {
            ea_test_missing(index, rule, condition, missing);
            return;
        }
    }
    if (ea_is_nominal(attribute))
        ea_draw_value(ea_value_bits(attribute, rule, condition), attribute->levels, seed_level,
                      words);
    else
        ea_draw_bound(condition, attribute->levels - 1, seed_level, words);
    ea_derive_test(index, rule, condition);
}

/* Moves a bound by up to half of the levels. It seldom chooses a side that is open. */
EA_INLINE void ea_move_bound(ea_condition *condition, uint32_t levels, uint32_t which,
                             uint32_t amount)
{
    int32_t last = (int32_t)levels - 1, low = condition->low, high = condition->high;
    bool lower = which >> 3 & 1, open = lower ? low == 0 : high == last;
    lower ^= open && (which >> 4 & 3);
    int32_t step = 1 + (int32_t)ea_small_share(amount, 3, levels / 2);
    int32_t moved = (lower ? low : high) + (which >> 6 & 1 ? step : -step);
    int32_t other = lower ? high : low;
    moved = moved < 0 ? 0 : moved > last ? last : moved;
    condition->low = (uint16_t)(moved < other ? moved : other);
    condition->high = (uint16_t)(moved < other ? other : moved);
}

/* Flips a value, moves a bound or changes what becomes of missing values. Says whether the
 * condition still tests anything. */
EA_INLINE bool ea_mutate_test(const ea_index *index, ea_rule rule, ea_condition *condition,
                              bool missing_tests, uint32_t which, uint32_t amount)
{
    const ea_attribute *attribute = &index->attributes[condition->attribute];
    uint32_t value = ea_below(amount, attribute->levels);
    bool on_missing = attribute->has_missing && which % EA_STRICT_SHARE == 0;
    bool replaced = missing_tests && on_missing && !ea_is_flag(attribute) && which >> 30 == 0;
    if (condition->only || replaced)
        ea_test_missing(index, rule, condition, !condition->only);
    else if (on_missing)
        condition->strict = !condition->strict;
    else if (ea_is_nominal(attribute))
        ea_value_bits(attribute, rule, condition)[value / 32] ^= 1u << value % 32;
    else
        ea_move_bound(condition, attribute->levels, which, amount);
    return ea_derive_test(index, rule, condition);
}

#endif
