/* This is BioHEL's selection and variation. A team fills one slot of the next generation. */
#ifndef EA_KERNELS_RULE_BREED_H
#define EA_KERNELS_RULE_BREED_H

#include "goal_conditions.h"
#include "rule_population.h"

/* A mating holds the winners of two tournaments, and where they are cut if they cross. */
typedef struct {
    uint32_t parents[2]; /* slots */
    bool crossed, swap_classes;
    bool shared;    /* both parents have a condition on the attribute of the cut */
    uint32_t at[2]; /* how many conditions each has before that attribute */
    uint32_t cut_word;
} ea_mating;

EA_INLINE ea_rule ea_parent(const ea_breed_job *job, uint32_t run, uint32_t slot)
{
    return ea_rule_at(&job->population.rules, ea_first_slot(&job->population, run) + slot);
}

/* Entrants are drawn without replacement, so that everyone enters equally many tournaments: the
 * generation's draw d is entry d % size of shuffle number d / size. Tournaments take their draws in
 * turn, and the first drawn wins a tie. */
EA_INLINE ea_shuffle ea_entry_orders(const ea_breed_job *job, uint32_t run)
{
    ea_rng rng = ea_run_rng(&job->population, run, job->generation, 0, EA_FOR_TOURNAMENT);
    return ea_shuffle_of(job->population.size, ea_rng_seed(&rng));
}

EA_INLINE void ea_choose_cut(const ea_breed_job *job, uint32_t run, uint32_t word,
                             ea_mating *mating)
{
    uint32_t first = mating->parents[0], second = mating->parents[1], before = 0;
    if (!ea_parent(job, run, first).head->conditions) {
        mating->parents[0] = second;
        mating->parents[1] = first;
    }
    ea_rule a = ea_parent(job, run, mating->parents[0]),
            b = ea_parent(job, run, mating->parents[1]);
    mating->crossed = a.head->conditions > 0;
    if (!mating->crossed)
        return;
    mating->at[0] = ea_below(word, a.head->conditions);
    uint32_t attribute = a.conditions[mating->at[0]].attribute;
    EA_LANE_FOR (i, b.head->conditions)
        before += b.conditions[i].attribute < attribute;
    mating->at[1] = before = ea_team_sum(before);
    mating->shared = before < b.head->conditions && b.conditions[before].attribute == attribute;
}

EA_INLINE uint32_t ea_pair_count(const ea_runs *population)
{
    return (population->size + 1) / 2;
}

/* Returns the counter of the four random words that an individual or pair has for a purpose. */
EA_INLINE ea_words ea_breed_counter(const ea_breed_job *job, uint32_t run, uint32_t number,
                                    ea_purpose purpose)
{
    return ea_counter(job->population.first_run + run, job->generation, number, purpose);
}

EA_INLINE ea_words ea_breed_draw(const ea_breed_job *job, uint32_t run, uint32_t number,
                                 ea_purpose purpose)
{
    return ea_philox(ea_breed_counter(job, run, number, purpose), job->population.seed);
}

/* Pair p makes children p and p + ea_pair_count from the winners of the tournaments with those
 * numbers, which lie far apart so that their entrants are independent. An odd one is copied. */
EA_INLINE ea_mating ea_mate(const ea_breed_job *job, uint32_t run, uint32_t pair, uint32_t first,
                            uint32_t second, ea_words words)
{
    bool swap_classes = (words.w & 1) && !job->population.goals;
    ea_mating mating = {{first, second}, false, swap_classes, false, {0, 0}, words.z};
    if (ea_happens(words.x, job->crossover) &&
        pair + ea_pair_count(&job->population) < job->population.size)
        ea_choose_cut(job, run, words.y, &mating);
    return mating;
}

/* Gives the child the first `front` conditions of one rule, then the other's from `back` on. */
EA_INLINE void ea_splice(const ea_breed_job *job, ea_rule child, uint32_t count, ea_rule own,
                         uint32_t front, ea_rule other, uint32_t back)
{
    EA_LANE_FOR (i, count) {
        size_t at = i < front ? i : i + back - front;
        const ea_condition *from = i < front ? own.conditions : other.conditions;
        child.conditions[i] = from[at];
    }
    ea_team_sync();
    /* With this test in the loop's condition, NVRTC 12.0 to 12.6 compile for ever. */
    if (job->children.wide_words)
        for (uint32_t i = 0; i < count; i++) {
            const ea_attribute *attribute = &job->index.attributes[child.conditions[i].attribute];
            const uint32_t *from = (i < front ? own : other).wide_bits + attribute->first_word;
            EA_LANE_FOR (word, ea_is_wide(attribute) ? ea_word_count(attribute->levels) : 0)
                child.wide_bits[attribute->first_word + word] = from[word];
        }
    ea_team_sync();
}

/* A child that is being made takes the steps below in order, each only if its flag is set. */
typedef struct {
    ea_rule rule, own, other; /* itself and its parents */
    ea_rule_head head;
    uint32_t run, slot;
    uint32_t own_at, other_at, cut_word; /* of the conditions that both parents have at the cut */
    ea_words mutation;
    uint32_t drop_word;
    bool blends, mutates, drops, adds;
    bool changed;
} ea_child;

/* A child that crossing would take past the cap on conditions is a copy of its own parent. */
EA_INLINE void ea_inherit(const ea_breed_job *job, uint32_t run, const ea_mating *mating,
                          uint32_t slot, ea_words changes, ea_words mutation, ea_child *child)
{
    bool second = slot >= ea_pair_count(&job->population);
    ea_rule own = ea_parent(job, run, second ? mating->parents[1] : mating->parents[0]);
    ea_rule other = ea_parent(job, run, second ? mating->parents[0] : mating->parents[1]);
    uint32_t own_at = second ? mating->at[1] : mating->at[0];
    uint32_t other_at = second ? mating->at[0] : mating->at[1];
    uint32_t front = own_at + (!second | mating->shared),
             back = other_at + (second | mating->shared);
    uint32_t count = front + other.head->conditions - back;
    bool crossed = mating->crossed & (count <= job->children.max_conditions);

    child->rule = ea_rule_at(&job->children, ea_first_slot(&job->population, run) + slot);
    child->own = own;
    child->other = other;
    child->head = *own.head;
    child->head.conditions = crossed ? count : own.head->conditions;
    child->head.class_id = ((crossed & mating->swap_classes) ? other.head : own.head)->class_id;
    child->run = run;
    child->slot = slot;
    child->own_at = own_at;
    child->other_at = other_at;
    child->cut_word = mating->cut_word;
    child->mutation = mutation;
    child->drop_word = changes.w;
    child->blends = crossed & mating->shared & !job->population.goals;
    child->mutates = ea_happens(changes.x, job->mutation);
    child->drops = ea_happens(changes.y, job->generalize);
    child->adds = ea_happens(changes.z, job->specialize);
    child->changed = crossed | child->mutates | child->drops | child->adds;
    ea_splice(job, child->rule, child->head.conditions, own, crossed ? front : ~0u, other, back);
}

EA_INLINE void ea_blend(const ea_breed_job *job, ea_child *child)
{
    if (EA_LEADER)
        ea_cross_condition(&job->index, child->rule, &child->rule.conditions[child->own_at],
                           child->other, &child->other.conditions[child->other_at],
                           child->cut_word);
    ea_team_sync();
}

/* Draws any class but this one and the default. */
EA_INLINE uint32_t ea_other_class(const ea_runs *population, uint32_t class_id, uint32_t word)
{
    uint32_t fallback = population->default_class;
    uint32_t low = class_id < fallback ? class_id : fallback, high = class_id ^ fallback ^ low;
    uint32_t choice = ea_below(word, population->class_count - 1 - (fallback != EA_NO_CLASS));
    choice += choice >= low;
    return choice + (choice >= high);
}

/* Moves `count` conditions one place up or down, starting with the one nearest the gap. */
EA_INLINE void ea_shift_conditions(ea_condition *gap, uint32_t count, int32_t towards_source)
{
    for (uint32_t first = 0; first < count; first += EA_LANES) {
        bool mine = first + EA_LANE < count;
        ea_condition *to = gap + (long)(mine ? first + EA_LANE : 0) * towards_source;
        ea_condition moved = to[towards_source];
        ea_team_sync();
        if (mine)
            *to = moved;
        ea_team_sync();
    }
}

EA_INLINE void ea_drop_condition(ea_child *child, uint32_t at)
{
    child->head.conditions--;
    ea_shift_conditions(child->rule.conditions + at, child->head.conditions - at, 1);
}

/* With goals, the class never changes, and a condition that no longer tests anything is dropped. */
EA_INLINE void ea_mutate(const ea_breed_job *job, ea_child *child)
{
    ea_words words = child->mutation;
    uint32_t at = ea_below(words.y, child->head.conditions);
    ea_condition *condition = &child->rule.conditions[at];
    if (job->population.goals && child->head.conditions) {
        bool tests = !EA_LEADER || ea_mutate_test(&job->index, child->rule, condition,
                                                  job->population.missing_tests, words.z, words.w);
        ea_team_sync();
        if (!ea_team_all(tests))
            ea_drop_condition(child, at);
    } else if (ea_happens(words.x, job->class_change)) {
        child->head.class_id = ea_other_class(&job->population, child->head.class_id, words.y);
    } else if (child->head.conditions && EA_LEADER) {
        ea_mutate_condition(&job->index, child->rule, condition, words.z, words.w);
    }
    ea_team_sync();
}

EA_INLINE void ea_generalize(ea_child *child)
{
    if (child->head.conditions)
        ea_drop_condition(child, ea_below(child->drop_word, child->head.conditions));
}

/* Adds a condition on the k-th unlisted attribute, unless that has one value only. */
EA_INLINE void ea_specialize(const ea_breed_job *job, ea_child *child)
{
    uint32_t count = child->head.conditions, at = 0;
    if (count == job->children.max_conditions)
        return;
    ea_rng rng =
        ea_run_rng(&job->population, child->run, job->generation, child->slot, EA_FOR_SPECIALIZING);
    uint32_t k = ea_below(ea_rng_word(&rng), job->index.attribute_count - count);
    EA_LANE_FOR (i, count)
        at += child->rule.conditions[i].attribute - i <= k;
    at = ea_team_sum(at);
    const ea_attribute *attribute = &job->index.attributes[k + at];
    if (attribute->levels == 1 && !(job->population.goals && ea_is_flag(attribute)))
        return;
    ea_shift_conditions(child->rule.conditions + count, count - at, -1);
    child->head.conditions++;
    ea_team_sync();
    if (EA_LEADER && job->population.goals)
        ea_draw_test(&job->index, child->rule, at, k + at, EA_NO_ROW, job->population.missing_tests,
                     rng);
    else if (EA_LEADER)
        ea_draw_condition(&job->index, child->rule, at, k + at, EA_NO_ROW, job->value_odds, rng);
    ea_team_sync();
}

/* Says whether a compiled child is sure to have the parent's counts. */
EA_INLINE bool ea_same_counts(ea_rule child, const ea_rule_head *head, ea_rule parent)
{
    const ea_rule_head *old = parent.head;
    if ((head->digest ^ old->digest) | (head->class_id ^ old->class_id) |
        (head->literal_fours ^ old->literal_fours) | (head->ranges ^ old->ranges) |
        (head->sets ^ old->sets) | head->checks | old->checks)
        return false;
    uint32_t difference = 0;
    EA_LANE_FOR (i, ea_term_fours(head))
        for (int j = 0; j < 4; j++)
            difference |= child.terms[i].at[j] ^ parent.terms[i].at[j];
    for (uint32_t i = 0; i < head->sets; i++) {
        ea_value_set set = ea_value_sets(child, head)[i];
        const uint32_t *own = child.wide_bits + set.first_word;
        EA_LANE_FOR (word, ea_word_count(set.levels))
            difference |= own[word] ^ parent.wide_bits[set.first_word + word];
    }
    return ea_team_all(!difference);
}

EA_INLINE void ea_finish_copy(ea_rule copy, ea_rule original)
{
    EA_LANE_FOR (i, ea_term_fours(original.head))
        copy.terms[i] = original.terms[i];
    if (EA_LEADER)
        *copy.head = *original.head;
}

/* Compiles a child that has changed. An unchanged child takes ea_finish_copy instead. */
EA_INLINE void ea_finish_child(const ea_breed_job *job, const ea_child *child)
{
    ea_rule_head head = child->head;
    ea_compile_rule(&job->index, child->rule, &head);
    const ea_rule_head *twin = ea_same_counts(child->rule, &head, child->own) ? child->own.head
                               : ea_same_counts(child->rule, &head, child->other)
                                   ? child->other.head
                                   : 0;
    head.stamp = twin ? twin->stamp : 0;
    if (twin) {
        head.matched = twin->matched;
        head.correct = twin->correct;
        head.positives = twin->positives;
    }
    if (EA_LEADER)
        *child->rule.head = head;
}

/* Says whether the slot is filled by ea_carry_over rather than with a child. */
EA_INLINE bool ea_is_carried(const ea_breed_job *job, uint32_t run, uint32_t slot)
{
    return slot >= job->population.size || job->population.run_states[run].finished;
}

EA_INLINE void ea_copy_rule(const ea_breed_job *job, ea_rule copy, ea_rule original)
{
    ea_splice(job, copy, original.head->conditions, original, original.head->conditions, original,
              0);
    ea_finish_copy(copy, original);
}

/* Copies a slot of a finished run, or what survival chose for an archive slot. */
EA_INLINE void ea_carry_over(const ea_breed_job *job, uint32_t run, uint32_t slot)
{
    const ea_runs *population = &job->population;
    uint32_t from = slot;
    if (!population->run_states[run].finished) {
        uint32_t *kept = population->kept + (size_t)run * population->archive;
        from = kept[slot - population->size];
        ea_team_sync();
        if (EA_LEADER)
            kept[slot - population->size] = slot;
    }
    ea_copy_rule(job, ea_rule_at(&job->children, ea_first_slot(population, run) + slot),
                 ea_parent(job, run, from));
}

#endif
