/* These functions compile a rule's conditions to terms, which are tests on the index's maps. */
#ifndef EA_KERNELS_RULE_TERMS_H
#define EA_KERNELS_RULE_TERMS_H

#include "rule_match.h"
#include "team.h"

enum { EA_NEVER = 0, EA_ALWAYS = 1 }; /* the two literals of the empty map */

/* Returns the most literals that a condition on it can take. A range or set counts as four. */
EA_INLINE uint32_t ea_most_literals(const ea_attribute *attribute)
{
    switch (attribute->encoding) {
    case EA_CUMULATIVE:
        return 3;
    case EA_PLANES:
    case EA_DIGITS:
        return 5;
    case EA_UNIONS:
        return (attribute->levels + EA_UNION_VALUES - 1) / EA_UNION_VALUES + 1;
    default:
        return 0;
    }
}

/* A lone thread writes even an unwanted literal, which the next replaces: it is quicker than a
 * branch that cannot be predicted. */
EA_INLINE uint32_t ea_put_literal(uint32_t *out, uint32_t count, bool wanted, uint32_t literal)
{
    if (EA_LANES == 1 || (out && wanted))
        out[count] = literal;
    return count + wanted;
}

/* Says whether the maps let missing cells through, as they do if the fill level passes. */
EA_INLINE bool ea_covers_fill(const ea_attribute *attribute, ea_rule rule, ea_condition *condition)
{
    if (ea_is_nominal(attribute))
        return ea_bit(ea_value_bits(attribute, rule, condition), attribute->fill);
    return (condition->low <= attribute->fill) & (attribute->fill <= condition->high);
}

/* Maps cannot add missing cells to rows that they shut out, so such a condition has no terms. One
 * that only missing cells pass has a literal, and no range or set. */
EA_INLINE bool ea_has_terms(const ea_attribute *attribute, ea_rule rule, ea_condition *condition)
{
    return attribute->encoding != EA_LOOKUP && !condition->only &&
           (!condition->inexact || !attribute->missing_map || !condition->missing ||
            ea_covers_fill(attribute, rule, condition));
}

EA_INLINE uint32_t ea_union_literals(const ea_attribute *attribute, const uint32_t *bits,
                                     uint32_t *out)
{
    uint32_t count = 0, map = attribute->first_map - 1;
    for (uint32_t value = 0; value < attribute->levels; value += EA_UNION_VALUES) {
        uint32_t shut = ~bits[value / 32] & ea_word_mask(attribute->levels, value / 32);
        shut = shut >> value % 32 & EA_UNION_MAPS;
        count = ea_put_literal(out, count, shut, 2 * (map + shut) + 1);
        map += EA_UNION_MAPS;
    }
    return count;
}

/* Writes a condition's literals, and counts them. On a card, `out` may be NULL. */
EA_INLINE uint32_t ea_condition_literals(const ea_attribute *attribute, ea_rule rule,
                                         ea_condition *condition, uint32_t *out)
{
    uint32_t count = 0, low = condition->low, high = condition->high, first = attribute->first_map;
    if (!ea_has_terms(attribute, rule, condition))
        return ea_put_literal(out, 0, condition->only && attribute->encoding != EA_LOOKUP,
                              2 * attribute->missing_map);
    if (attribute->encoding == EA_UNIONS) {
        count = ea_union_literals(attribute, condition->bits, out);
    } else if (low > high) {
        count = ea_put_literal(out, count, true, EA_NEVER);
    } else if (attribute->encoding == EA_CUMULATIVE) {
        count = ea_put_literal(out, count, low > 0, 2 * (first + low - 1));
        count = ea_put_literal(out, count, high + 1 < attribute->levels, 2 * (first + high) + 1);
    }
    if (!attribute->missing_map)
        return count;
    bool shut = !condition->missing && ea_covers_fill(attribute, rule, condition);
    return ea_put_literal(out, count, shut, 2 * attribute->missing_map + 1);
}

/* Says whether its conditions have two literals at most, unless they shut missing cells out. */
EA_INLINE bool ea_can_be_ready(const ea_attribute *attribute)
{
    return attribute->encoding == EA_CUMULATIVE ||
           (attribute->encoding == EA_UNIONS && attribute->levels <= 2 * EA_UNION_VALUES);
}

/* Stores the literals of a condition that has two at most. Conditions are inherited far more often
 * than they change, so this saves most of the compiling. */
EA_INLINE void ea_make_ready(const ea_attribute *attribute, ea_rule rule, ea_condition *condition)
{
    uint32_t found[3] = {0, 0, 0}, count = ea_condition_literals(attribute, rule, condition, found);
    condition->literals.count = count;
    condition->literals.both = (count > 0 ? found[0] : 0) | (uint64_t)(count > 1 ? found[1] : 0)
                                                                << 32;
    condition->ready = true;
}

/* These totals are summed over the conditions of a rule. */
typedef struct {
    uint64_t width, digest;
    uint32_t checks;
} ea_totals;

/* Does what ea_condition_literals does, quickly if the condition is ready, and adds to totals. */
EA_INLINE uint32_t ea_emit_literals(const ea_index *index, ea_rule rule, ea_condition *condition,
                                    uint32_t *out, ea_totals *totals)
{
    totals->width += condition->genes[1] - condition->genes[0];
    if (__builtin_expect(!condition->ready, 0)) {
        const ea_attribute *attribute = &index->attributes[condition->attribute];
        totals->checks += ea_is_checked(attribute, condition);
        return ea_condition_literals(attribute, rule, condition, out);
    }
    uint32_t count = condition->literals.count;
    uint64_t both = condition->literals.both;
    totals->digest += both;
    ea_put_literal(out, 0, count > 0, (uint32_t)both);
    ea_put_literal(out, 1, count > 1, (uint32_t)(both >> 32));
    return count;
}

EA_INLINE void ea_compile_literals(const ea_index *index, ea_rule rule, ea_rule_head *head)
{
    uint32_t *literals = (uint32_t *)rule.terms, *next = literals, count = head->conditions;
    ea_totals totals = {0, 0, 0};
    for (size_t first = 0; first < count; first += EA_LANES) {
        bool mine = first + EA_LANE < count;
        ea_condition *condition = &rule.conditions[mine ? first + EA_LANE : 0];
        ea_totals unused = {0, 0, 0};
        uint32_t own =
            mine && EA_LANES > 1 ? ea_emit_literals(index, rule, condition, 0, &unused) : 0;
        uint32_t *out = next + ea_team_before(own);
        if (mine)
            own = ea_emit_literals(index, rule, condition, out, &totals);
        next += ea_team_sum(own);
    }
    EA_LANE_FOR (i, 3)
        next[i] = EA_ALWAYS;
    head->literal_fours = (uint32_t)(next - literals + 3) / 4;
    head->length = (uint32_t)(((uint64_t)count * EA_GENE_ONE - ea_team_sum_wide(totals.width)) >>
                              EA_LENGTH_SHIFT);
    head->checks = ea_team_sum(totals.checks);
    head->digest = ea_team_sum((uint32_t)(totals.digest + (totals.digest >> 32))) << 8 |
                   (uint8_t)(next - literals);
}

EA_INLINE uint32_t ea_compile_ranges(const ea_index *index, ea_rule rule, uint32_t conditions,
                                     ea_range *ranges)
{
    uint32_t total = 0;
    ea_team_sync(); /* these may overwrite the padding of the literals */
    for (uint32_t first = 0; first < conditions; first += EA_LANES) {
        bool mine = first + EA_LANE < conditions;
        ea_condition *condition = &rule.conditions[mine ? first + EA_LANE : 0];
        const ea_attribute *attribute = &index->attributes[condition->attribute];
        ea_range range = {attribute->first_map, attribute->map_count, condition->low,
                          condition->high};
        uint32_t wanted = mine && attribute->encoding == EA_PLANES &&
                          range.high - range.low + 1 < attribute->levels &&
                          ea_has_terms(attribute, rule, condition);
        uint32_t at = total + ea_team_before(wanted);
        if (wanted)
            ranges[at] = range;
        total += ea_team_sum(wanted);
    }
    return total;
}

EA_INLINE uint32_t ea_count_values(const ea_attribute *attribute, const uint32_t *bits)
{
    uint32_t count = 0;
    for (uint32_t word = 0; word < ea_word_count(attribute->levels); word++)
        count += (uint32_t)ea_popcount(bits[word]);
    return count;
}

EA_INLINE uint32_t ea_compile_sets(const ea_index *index, ea_rule rule, uint32_t conditions,
                                   ea_value_set *sets)
{
    uint32_t total = 0;
    ea_team_sync(); /* these too may overwrite the padding */
    for (uint32_t first = 0; first < conditions; first += EA_LANES) {
        bool mine = first + EA_LANE < conditions;
        ea_condition *condition = &rule.conditions[mine ? first + EA_LANE : 0];
        const ea_attribute *attribute = &index->attributes[condition->attribute];
        uint32_t wanted =
            mine && attribute->encoding == EA_DIGITS && ea_has_terms(attribute, rule, condition);
        uint32_t at = total + ea_team_before(wanted);
        if (wanted) {
            uint32_t inside = ea_count_values(attribute, rule.wide_bits + attribute->first_word);
            ea_value_set set = {attribute->first_map, attribute->first_word, attribute->levels,
                                2 * inside > attribute->levels};
            sets[at] = set;
        }
        total += ea_team_sum(wanted);
    }
    return total;
}

/* Writes the rule's terms, and fills in `head` from its conditions. The terms need a spare four. */
EA_INLINE void ea_compile_rule(const ea_index *index, ea_rule rule, ea_rule_head *head)
{
    ea_compile_literals(index, rule, head);
    ea_range *ranges = (ea_range *)(rule.terms + head->literal_fours);
    head->ranges =
        index->plane_attributes ? ea_compile_ranges(index, rule, head->conditions, ranges) : 0;
    ea_value_set *sets = ea_value_sets(rule, head);
    head->sets = index->digit_attributes ? ea_compile_sets(index, rule, head->conditions, sets) : 0;
    ea_team_sync();
}

#endif
