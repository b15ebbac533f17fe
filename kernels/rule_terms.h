/* Compiling a rule's conditions to terms over the index's maps. */
#ifndef EA_KERNELS_RULE_TERMS_H
#define EA_KERNELS_RULE_TERMS_H

#include "rule_match.h"
#include "team.h"

enum { EA_NEVER = 0, EA_ALWAYS = 1 }; /* the two literals of the empty map */

/* The most terms that a condition on the attribute can take, a range counting as four. */
EA_INLINE uint32_t ea_most_literals(const ea_attribute *attribute)
{
    switch (attribute->encoding) {
    case EA_CUMULATIVE:
        return 3;
    case EA_PLANES:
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
    if (out && (wanted || EA_LANES == 1))
        out[count] = literal;
    return count + wanted;
}

/* Whether the maps let missing cells through, which they do if they let the fill level through. */
EA_INLINE bool ea_covers_fill(const ea_attribute *attribute, ea_rule rule, ea_condition *condition)
{
    if (ea_is_nominal(attribute))
        return ea_bit(ea_value_bits(attribute, rule, condition), attribute->fill);
    return (condition->low <= attribute->fill) & (attribute->fill <= condition->high);
}

/* Maps cannot add missing cells to rows that they shut out, so such a condition has no terms. */
EA_INLINE bool ea_has_terms(const ea_attribute *attribute, ea_rule rule, ea_condition *condition)
{
    return attribute->encoding != EA_LOOKUP &&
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

/* Writes a condition's literals, unless `out` is NULL, and counts them. */
EA_INLINE uint32_t ea_condition_literals(const ea_attribute *attribute, ea_rule rule,
                                         ea_condition *condition, uint32_t *out)
{
    uint32_t count = 0, low = condition->low, high = condition->high, first = attribute->first_map;
    if (!ea_has_terms(attribute, rule, condition))
        return 0;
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

/* Stores the literals of a condition that has two at most. Conditions are inherited far more often
 * than they change, so this saves most of the compiling. */
EA_INLINE void ea_make_ready(const ea_attribute *attribute, ea_rule rule, ea_condition *condition)
{
    uint32_t found[3] = {0, 0, 0}, count = ea_condition_literals(attribute, rule, condition, found);
    condition->literals.count = count;
    condition->literals.at[0] = count > 0 ? found[0] : 0;
    condition->literals.at[1] = count > 1 ? found[1] : 0;
    condition->ready = true;
}

/* Like ea_condition_literals, but quick for a condition that is ready. */
EA_INLINE uint32_t ea_emit_literals(const ea_index *index, ea_rule rule, ea_condition *condition,
                                    uint32_t *out)
{
    if (!condition->ready)
        return ea_condition_literals(&index->attributes[condition->attribute], rule, condition,
                                     out);
    uint32_t count = condition->literals.count;
    uint32_t first = condition->literals.at[0], second = condition->literals.at[1];
    ea_put_literal(out, 0, count > 0, first);
    ea_put_literal(out, 1, count > 1, second);
    return count;
}

/* Also adds up the rule's length, checks and digest, in the same pass. */
EA_INLINE void ea_compile_literals(const ea_index *index, ea_rule rule, ea_rule_head *head)
{
    uint32_t *literals = (uint32_t *)rule.terms, total = 0, length = 0, checks = 0, digest = 0;
    for (uint32_t first = 0, end = head->conditions; first < end; first += EA_LANES) {
        bool mine = first + EA_LANE < end;
        ea_condition *condition = &rule.conditions[mine ? first + EA_LANE : 0];
        uint32_t count = mine && EA_LANES > 1 ? ea_emit_literals(index, rule, condition, 0) : 0;
        uint32_t start = total + ea_team_before(count);
        if (mine) {
            length += (EA_GENE_ONE - condition->genes[1] + condition->genes[0]) >> EA_LENGTH_SHIFT;
            if (condition->ready)
                digest += condition->literals.at[0] + condition->literals.at[1];
            else
                checks += ea_is_checked(&index->attributes[condition->attribute], condition);
            count = ea_emit_literals(index, rule, condition, literals + start);
        }
        total += ea_team_sum(count);
    }
    EA_EACH (i, 3)
        literals[total + i] = EA_ALWAYS;
    head->literal_fours = (total + 3) / 4;
    head->length = ea_team_sum(length);
    head->checks = ea_team_sum(checks);
    head->digest = ea_team_sum(digest) << 8 | total % 256;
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

/* Writes the rule's terms, and fills in `head` from its conditions. The terms need a spare four. */
EA_INLINE void ea_compile_rule(const ea_index *index, ea_rule rule, ea_rule_head *head)
{
    ea_compile_literals(index, rule, head);
    ea_range *ranges = (ea_range *)(rule.terms + head->literal_fours);
    head->ranges =
        index->plane_attributes ? ea_compile_ranges(index, rule, head->conditions, ranges) : 0;
    ea_team_sync();
}

#endif
