/* BioHEL's selection and variation. A team fills one slot of the next generation. */
#ifndef EA_KERNELS_RULE_BREED_H
#define EA_KERNELS_RULE_BREED_H

#include "rule_genes.h"
#include "rule_population.h"

/* Two winners of tournaments, and where they are cut if they cross. */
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

/* The orders in which individuals enter this generation's tournaments. */
EA_INLINE ea_shuffle ea_entry_orders(const ea_breed_job *job, uint32_t run)
{
    ea_rng rng = ea_rng_open(job->population.seed, run, job->generation, 0, EA_FOR_TOURNAMENT);
    return ea_shuffle_of(job->population.size, ea_rng_seed(&rng));
}

/* Entrants are drawn without replacement, so everyone enters equally many tournaments. */
EA_INLINE uint32_t ea_tournament(const ea_breed_job *job, uint32_t run, ea_shuffle orders,
                                 uint32_t number)
{
    uint32_t size = job->population.size, draw = number * job->tournament;
    uint32_t order = draw / size, place = draw % size;
    const ea_standing *standings = job->population.standings + (size_t)run * size;
    ea_standing best = {EA_INFINITY, 0};
    for (uint32_t i = 0; i < job->tournament; i++) {
        ea_standing entrant = standings[ea_shuffled(orders, order, place)];
        uint32_t wins = -(uint32_t)((i == 0) | (entrant.fitness < best.fitness));
        best.slot ^= (best.slot ^ entrant.slot) & wins;
        best.fitness = entrant.fitness < best.fitness ? entrant.fitness : best.fitness;
        order += ++place == size;
        place = place == size ? 0 : place;
    }
    return best.slot;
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
    EA_EACH (i, b.head->conditions)
        before += b.conditions[i].attribute < attribute;
    mating->at[1] = before = ea_team_sum(before);
    mating->shared = before < b.head->conditions && b.conditions[before].attribute == attribute;
}

EA_INLINE uint32_t ea_pair_count(const ea_population *population)
{
    return (population->size + 1) / 2;
}

/* The four random words that an individual or a pair has for a purpose. */
EA_INLINE ea_words ea_roll(const ea_breed_job *job, uint32_t run, uint32_t number,
                           ea_purpose purpose)
{
    return ea_philox(ea_counter(run, job->generation, number, purpose), job->population.seed);
}

/* Pair p makes children p and p + ea_pair_count, from tournaments of the same numbers: far apart,
 * so that their entrants are independent. */
EA_INLINE ea_mating ea_select_pair(const ea_breed_job *job, uint32_t run, ea_shuffle orders,
                                   uint32_t pair)
{
    ea_mating mating = {{ea_tournament(job, run, orders, pair),
                         ea_tournament(job, run, orders, pair + ea_pair_count(&job->population))},
                        false,
                        false,
                        false,
                        {0, 0},
                        0};
    return mating;
}

/* An odd one out does not cross. */
EA_INLINE void ea_plan_crossover(const ea_breed_job *job, uint32_t run, uint32_t pair,
                                 ea_words words, ea_mating *mating)
{
    mating->cut_word = words.z;
    mating->swap_classes = words.w & 1;
    if (ea_happens(words.x, job->crossover) &&
        pair + ea_pair_count(&job->population) < job->population.size)
        ea_choose_cut(job, run, words.y, mating);
}

/* Gives the child the first `front` conditions of one rule, then the other's from `back` on. */
EA_INLINE void ea_splice(const ea_breed_job *job, ea_rule child, uint32_t count, ea_rule own,
                         uint32_t front, ea_rule other, uint32_t back)
{
    EA_EACH (i, count)
        child.conditions[i] =
            *(i < front ? own.conditions + i : other.conditions + back + i - front);
    ea_team_sync();
    for (uint32_t i = 0; job->children.wide_words && i < count; i++) {
        const ea_attribute *attribute = &job->index.attributes[child.conditions[i].attribute];
        const uint32_t *from = (i < front ? own : other).wide_bits + attribute->first_word;
        EA_EACH (word, ea_is_wide(attribute) ? ea_word_count(attribute->levels) : 0)
            child.wide_bits[attribute->first_word + word] = from[word];
    }
    ea_team_sync();
}

/* A child that crossing would take past the cap on conditions is a copy of its own parent. Returns
 * whether it is anything else. */
EA_INLINE bool ea_inherit(const ea_breed_job *job, const ea_mating *mating, bool second,
                          ea_rule own, ea_rule other, ea_rule child, ea_rule_head *head)
{
    uint32_t own_at = second ? mating->at[1] : mating->at[0];
    uint32_t other_at = second ? mating->at[0] : mating->at[1];
    uint32_t front = own_at + (!second || mating->shared);
    uint32_t back = other_at + (second || mating->shared);
    uint32_t count = front + other.head->conditions - back;
    if (!mating->crossed || count > job->children.max_conditions) {
        ea_splice(job, child, head->conditions, own, head->conditions, own, 0);
        return false;
    }
    ea_splice(job, child, count, own, front, other, back);
    if (mating->shared && EA_LEADER)
        ea_cross_condition(&job->index, child, &child.conditions[own_at], other,
                           &other.conditions[other_at], mating->cut_word);
    ea_team_sync();
    head->conditions = count;
    head->class_id = mating->swap_classes ? other.head->class_id : head->class_id;
    return true;
}

/* Any class but this one and the default. */
EA_INLINE uint32_t ea_other_class(const ea_population *population, uint32_t class_id, uint32_t word)
{
    uint32_t fallback = population->default_class;
    uint32_t low = class_id < fallback ? class_id : fallback, high = class_id ^ fallback ^ low;
    uint32_t choice = ea_below(word, population->class_count - 1 - (fallback != EA_NO_CLASS));
    choice += choice >= low;
    return choice + (choice >= high);
}

EA_INLINE void ea_mutate(const ea_breed_job *job, ea_rule child, ea_rule_head *head, ea_words words)
{
    if (ea_happens(words.x, job->class_change))
        head->class_id = ea_other_class(&job->population, head->class_id, words.y);
    else if (head->conditions && EA_LEADER)
        ea_mutate_condition(&job->index, child,
                            &child.conditions[ea_below(words.y, head->conditions)], words.z,
                            words.w);
    ea_team_sync();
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

EA_INLINE void ea_generalize(ea_rule child, ea_rule_head *head, uint32_t word)
{
    uint32_t at = ea_below(word, head->conditions--);
    ea_shift_conditions(child.conditions + at, head->conditions - at, 1);
}

/* Adds a condition on the k-th unlisted attribute, unless that has one value only. */
EA_INLINE void ea_specialize(const ea_breed_job *job, ea_rule child, ea_rule_head *head, ea_rng rng)
{
    uint32_t k = ea_below(ea_rng_word(&rng), job->index.attribute_count - head->conditions), at = 0;
    EA_EACH (i, head->conditions)
        at += child.conditions[i].attribute - i <= k;
    at = ea_team_sum(at);
    if (job->index.attributes[k + at].levels == 1)
        return;
    ea_shift_conditions(child.conditions + head->conditions, head->conditions - at, -1);
    head->conditions++;
    ea_team_sync();
    if (EA_LEADER)
        ea_draw_condition(&job->index, child, at, k + at, EA_NO_ROW, job->value_odds, rng);
    ea_team_sync();
}

/* Whether a compiled child is sure to have the parent's counts. */
EA_INLINE bool ea_same_counts(ea_rule child, const ea_rule_head *head, ea_rule parent)
{
    const ea_rule_head *old = parent.head;
    if ((head->digest ^ old->digest) | (head->class_id ^ old->class_id) |
        (head->literal_fours ^ old->literal_fours) | (head->ranges ^ old->ranges) | head->checks |
        old->checks)
        return false;
    uint32_t difference = 0;
    EA_EACH (i, head->literal_fours + head->ranges)
        for (int j = 0; j < 4; j++)
            difference |= child.terms[i].at[j] ^ parent.terms[i].at[j];
    return ea_team_all(!difference);
}

EA_INLINE void ea_finish_copy(ea_rule copy, ea_rule original)
{
    EA_EACH (i, original.head->literal_fours + original.head->ranges)
        copy.terms[i] = original.terms[i];
    if (EA_LEADER)
        *copy.head = *original.head;
}

EA_INLINE void ea_finish_child(const ea_breed_job *job, ea_rule child, ea_rule_head head,
                               ea_rule own, ea_rule other)
{
    ea_compile_rule(&job->index, child, &head);
    const ea_rule_head *twin = ea_same_counts(child, &head, own)     ? own.head
                               : ea_same_counts(child, &head, other) ? other.head
                                                                     : 0;
    head.stamp = twin ? twin->stamp : 0;
    if (twin) {
        head.matched = twin->matched;
        head.correct = twin->correct;
        head.positives = twin->positives;
    }
    if (EA_LEADER)
        *child.head = head;
}

EA_INLINE void ea_make_child(const ea_breed_job *job, uint32_t run, const ea_mating *mating,
                             uint32_t slot, ea_words changes, ea_words mutation)
{
    const ea_population *population = &job->population;
    bool second = slot >= ea_pair_count(population);
    ea_rule own = ea_parent(job, run, second ? mating->parents[1] : mating->parents[0]);
    ea_rule other = ea_parent(job, run, second ? mating->parents[0] : mating->parents[1]);
    ea_rule child = ea_rule_at(&job->children, ea_first_slot(population, run) + slot);
    ea_rule_head head = *own.head;
    bool mutates = ea_happens(changes.x, job->mutation);
    bool drops = ea_happens(changes.y, job->generalize);
    bool adds = ea_happens(changes.z, job->specialize);

    bool crossed = ea_inherit(job, mating, second, own, other, child, &head);
    if (mutates)
        ea_mutate(job, child, &head, mutation);
    if (drops && head.conditions)
        ea_generalize(child, &head, changes.w);
    if (adds && head.conditions < job->children.max_conditions)
        ea_specialize(
            job, child, &head,
            ea_rng_open(population->seed, run, job->generation, slot, EA_FOR_SPECIALIZING));
    if (crossed || mutates || drops || adds)
        ea_finish_child(job, child, head, own, other);
    else
        ea_finish_copy(child, own);
}

/* Whether the slot is filled by ea_carry_over rather than ea_make_child. */
EA_INLINE bool ea_is_carried(const ea_breed_job *job, uint32_t run, uint32_t slot)
{
    return slot >= job->population.size || job->population.run_states[run].finished;
}

/* Copies a slot of a finished run, or what survival chose for an archive slot. */
EA_INLINE void ea_carry_over(const ea_breed_job *job, uint32_t run, uint32_t slot)
{
    const ea_population *population = &job->population;
    uint32_t from = slot;
    if (!population->run_states[run].finished) {
        uint32_t *kept = population->kept + (size_t)run * population->archive;
        from = kept[slot - population->size];
        ea_team_sync();
        if (EA_LEADER)
            kept[slot - population->size] = slot;
    }
    ea_rule original = ea_parent(job, run, from);
    ea_rule copy = ea_rule_at(&job->children, ea_first_slot(population, run) + slot);
    ea_splice(job, copy, original.head->conditions, original, original.head->conditions, original,
              0);
    ea_finish_copy(copy, original);
}

#endif
