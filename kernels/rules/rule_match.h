/* These functions match a rule against single rows, by their values rather than by the maps. */
#ifndef EA_KERNELS_RULE_MATCH_H
#define EA_KERNELS_RULE_MATCH_H

#include "rule.h"

EA_INLINE ea_span ea_level_bounds(const ea_index *index, const ea_attribute *attribute,
                                  const ea_condition *condition)
{
    const ea_span *spans = index->level_spans + attribute->first_level;
    ea_span bounds = {spans[condition->low].low, spans[condition->high].high};
    return bounds;
}

EA_INLINE bool ea_value_passes(const ea_index *index, const ea_attribute *attribute, ea_rule rule,
                               ea_condition *condition, double value)
{
    if (value != value)
        return condition->missing;
    if (ea_is_nominal(attribute))
        return ea_bit(ea_value_bits(attribute, rule, condition), (uint32_t)value);
    ea_span bounds =
        condition->ready ? ea_level_bounds(index, attribute, condition) : condition->bounds;
    return value >= bounds.low && value <= bounds.high;
}

/* This is the scalar reference, which uses the row's values alone. */
EA_INLINE bool ea_row_matches(const ea_index *index, ea_rule rule, uint32_t position)
{
    const double *row = index->values + (size_t)position * index->attribute_count;
    for (uint32_t i = 0; i < rule.head->conditions; i++) {
        uint32_t a = rule.conditions[i].attribute;
        if (!ea_value_passes(index, &index->attributes[a], rule, &rule.conditions[i], row[a]))
            return false;
    }
    return true;
}

EA_INLINE bool ea_is_checked(const ea_attribute *attribute, const ea_condition *condition)
{
    return condition->inexact || attribute->encoding == EA_LOOKUP;
}

/* Says whether ea_cell can read the attribute from the codes. If not, it needs the values. */
EA_INLINE bool ea_codes_suffice(const ea_attribute *attribute)
{
    return ea_is_nominal(attribute) && attribute->levels <= EA_MISSING_CODE;
}

EA_INLINE double ea_cell(const ea_index *index, uint32_t a, uint32_t position)
{
    if (!ea_codes_suffice(&index->attributes[a]))
        return index->values[(size_t)position * index->attribute_count + a];
    uint32_t code = index->codes[(size_t)a * index->row_count + index->numbers[position]];
    return code == EA_MISSING_CODE ? EA_INFINITY * 0 : code;
}

/* Of 32 rows that passed the rule's terms, keeps those that pass its checks too. */
EA_INLINE uint32_t ea_check_word(const ea_index *index, ea_rule rule, uint32_t first_position,
                                 uint32_t rows)
{
    for (uint32_t i = 0; i < rule.head->conditions && rows; i++) {
        ea_condition *condition = &rule.conditions[i];
        const ea_attribute *attribute = &index->attributes[condition->attribute];
        if (!ea_is_checked(attribute, condition))
            continue;
        for (uint32_t left = rows; left; left &= left - 1) {
            uint32_t bit = (uint32_t)ea_lowest_bit(left);
            double value = ea_cell(index, condition->attribute, first_position + bit);
            rows ^= (uint32_t)!ea_value_passes(index, attribute, rule, condition, value) << bit;
        }
    }
    return rows;
}

#endif
