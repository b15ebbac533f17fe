#include "rules/rule_set.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "data/threshold.h"
#include "goal_conditions.h"

/* A slot is an odd number of cache lines, so that the slots' starts fall in all cache sets. */
static uint32_t room_for(size_t count, size_t size)
{
    return (uint32_t)((ea_ceil_div(count * size, 64) | 1) * 64 / size);
}

ea_rule_set ea_rule_set_shape(const ea_row_index *index, uint32_t max_conditions)
{
    size_t most = 0, all = 0;
    for (uint32_t a = 0; a < index->host.attribute_count; a++) {
        size_t literals = ea_most_literals(&index->host.attributes[a]);
        most = ea_max(most, literals);
        all += literals;
    }
    size_t fours =
        ea_ceil_div(ea_min(all, most * max_conditions), 4) + 2; /* padding, and a spare */
    return (ea_rule_set){.max_conditions = max_conditions,
                         .condition_room = room_for(max_conditions, sizeof(ea_condition)),
                         .term_room = room_for(fours, sizeof(ea_literals)),
                         .wide_words = index->wide_words};
}

size_t ea_rule_set_place(ea_rule_set *set, size_t slots, void *memory)
{
    size_t bytes = 0;
    ea_rule *rule = &set->first;
    rule->head = ea_place_in(memory, &bytes, slots, sizeof(ea_rule_head));
    rule->conditions =
        ea_place_in(memory, &bytes, slots, set->condition_room * sizeof(ea_condition));
    rule->terms = ea_place_in(memory, &bytes, slots, set->term_room * sizeof(ea_literals));
    rule->wide_bits = ea_place_in(memory, &bytes, slots, set->wide_words * sizeof(uint32_t));
    return bytes;
}

/* Takes every level that holds a value within the bounds, and notes if one holds others too. */
static void encode_bounds(const ea_span *spans, uint32_t levels, ea_span bounds,
                          ea_condition *condition)
{
    uint32_t low = 0, end = 0;
    for (uint32_t left = levels + 1; left > 1; left -= left / 2) {
        low += spans[low + left / 2 - 1].high < bounds.low ? left / 2 : 0;
        end += spans[end + left / 2 - 1].low <= bounds.high ? left / 2 : 0;
    }
    condition->bounds = bounds;
    condition->low = (uint16_t)(low < end ? low : 1);
    condition->high = (uint16_t)(low < end ? end - 1 : 0);
    condition->inexact =
        low < end && (spans[low].low < bounds.low || spans[end - 1].high > bounds.high);
}

bool ea_rule_encode(const ea_row_index *index, const ea_plain_rule *plain, ea_rule rule)
{
    bool needs_values = false;
    *rule.head =
        (ea_rule_head){.class_id = plain->class_id, .conditions = (uint32_t)plain->clause_count};
    for (size_t i = 0; i < plain->clause_count; i++) {
        const ea_clause *clause = &plain->clauses[i];
        const ea_attribute *attribute = &index->host.attributes[clause->attribute];
        ea_condition *condition = &rule.conditions[i];
        *condition = (ea_condition){.attribute = clause->attribute, .missing = clause->missing};
        if (clause->bits)
            memcpy(ea_value_bits(attribute, rule, condition), clause->bits,
                   ea_word_count(attribute->levels) * sizeof(uint32_t));
        else
            encode_bounds(index->host.level_spans + attribute->first_level, attribute->levels,
                          clause->bounds, condition);
        condition->only = ea_clause_only_missing(clause, &index->table->columns[clause->attribute]);
        if (attribute->missing_map && clause->missing && !condition->only &&
            !ea_covers_fill(attribute, rule, condition))
            condition->inexact = true;
        needs_values |= condition->inexact && !ea_codes_suffice(attribute);
    }
    ea_compile_rule(&index->host, rule, rule.head);
    return needs_values;
}

void ea_rule_encode_tests(const ea_row_index *index, const ea_plain_rule *plain, ea_rule rule)
{
    ea_rule_encode(index, plain, rule);
    for (uint32_t i = 0; i < rule.head->conditions; i++) {
        ea_condition *condition = &rule.conditions[i];
        if (condition->only) {
            ea_test_missing(&index->host, rule, condition, true);
            continue;
        }
        condition->inexact = false;
        condition->low = (uint16_t)ea_min(condition->low, condition->high);
        condition->strict =
            !condition->missing &&
            ea_covers_fill(&index->host.attributes[condition->attribute], rule, condition);
        ea_derive_test(&index->host, rule, condition);
    }
}

static bool shuts_nothing_out(const ea_attribute *attribute, ea_rule rule, ea_condition *condition)
{
    if (!ea_is_nominal(attribute))
        return condition->low == 0 && condition->high + 1u == attribute->levels;
    return ea_count_values(attribute, ea_value_bits(attribute, rule, condition)) ==
           attribute->levels;
}

/* Returns bounds for a column's only value, which single precision may have to move a little. */
static ea_span around(double value, bool date)
{
    if (date || value == floor(value) || value == (float)value)
        return (ea_span){value, value};
    double margin = fabs(value) / 100;
    return (ea_span){ea_threshold(value - margin, value, false),
                     ea_threshold(value + margin, value, false)};
}

static void set_bounds(ea_span *bounds, const ea_condition *condition, const ea_span *spans,
                       uint32_t levels, bool date)
{
    uint32_t low = condition->low, high = condition->high;
    if (low > 0)
        bounds->low = ea_threshold(spans[low - 1].high, spans[low].low, date);
    if (high + 1 < levels)
        bounds->high = ea_threshold(spans[high + 1].low, spans[high].high, date);
}

ea_status ea_rule_decode(const ea_row_index *index, ea_rule rule, ea_plain_rule *plain,
                         ea_error *err)
{
    plain->class_id = rule.head->class_id;
    for (uint32_t i = 0; i < rule.head->conditions; i++) {
        ea_condition *condition = &rule.conditions[i];
        const ea_attribute *attribute = &index->host.attributes[condition->attribute];
        const ea_span *spans = index->host.level_spans + attribute->first_level;
        ea_clause *clause;
        bool flag = ea_is_flag(attribute) && !condition->missing;
        bool date = index->table->columns[condition->attribute].date;
        bool shuts_missing = attribute->has_missing && !condition->missing;
        if (!condition->only && !shuts_missing && shuts_nothing_out(attribute, rule, condition))
            continue;
        EA_TRY(ea_plain_rule_add(plain, index->table, condition->attribute, &clause, err));
        clause->missing = condition->only || (condition->missing && attribute->has_missing);
        if (clause->bits)
            memcpy(clause->bits, ea_value_bits(attribute, rule, condition),
                   ea_word_count(attribute->levels) * sizeof(uint32_t));
        else if (condition->only)
            clause->bounds = condition->bounds;
        else if (flag)
            clause->bounds = around(spans[0].low, date);
        else
            set_bounds(&clause->bounds, condition, spans, attribute->levels, date);
    }
    return EA_OK;
}
