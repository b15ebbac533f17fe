/* One thread makes each child, on either device. A variation writes the child from pieces of its
 * parents and from new nodes, and is tried again if the child breaks a limit. */
#ifndef EA_KERNELS_TREE_VARIATION_H
#define EA_KERNELS_TREE_VARIATION_H

#include "random.h"
#include "tree_job.h"

enum { EA_TRIES_A_CHILD = 8, EA_SMALL_TREE = 7 /* the most nodes of a new subtree */ };

typedef struct {
    const ea_node *nodes;
    int size;
} ea_span;

typedef struct {
    const ea_variation_job *job;
    ea_rng rng;
    ea_node *nodes;  /* of the child */
    int size, limit; /* a size past the limit means that this try has failed */
} ea_breeder;

EA_INLINE int ea_pick(ea_breeder *b, int count)
{
    return (int)ea_below(ea_rng_word(&b->rng), (uint32_t)count);
}

EA_INLINE float ea_pick_unit(ea_breeder *b)
{
    return (float)(ea_rng_word(&b->rng) >> 8) * 0x1p-24f;
}

EA_INLINE float ea_pick_constant(ea_breeder *b)
{
    return 4 * ea_pick_unit(b) - 2;
}

/* The set must not be empty. */
EA_INLINE int ea_pick_code(ea_breeder *b, uint32_t set)
{
    for (int skipped = ea_pick(b, ea_popcount(set)); skipped; skipped--)
        set &= set - 1;
    return ea_lowest_bit(set);
}

EA_INLINE int ea_pick_variable(ea_breeder *b)
{
    return -1 - ea_pick(b, (int)b->job->grammar.variables);
}

EA_INLINE ea_span ea_span_of(const ea_node *nodes, int size)
{
    ea_span span = {nodes, size};
    return span;
}

EA_INLINE ea_span ea_subtree_at(const ea_breeder *b, const ea_node *root)
{
    const ea_node *first = root;
    for (int open = ea_arity(&b->job->grammar, (int)root->code); open; open--)
        open += ea_arity(&b->job->grammar, (int)(--first)->code);
    return ea_span_of(first, (int)(root - first) + 1);
}

/* Picks a subtree of at most `room` nodes, if a leaf fits. A leaf is drawn again once. */
EA_INLINE ea_span ea_pick_subtree(ea_breeder *b, ea_span tree, int room, bool inner)
{
    const ea_node *root = tree.nodes + ea_pick(b, tree.size);
    root = inner && root->code <= 0 ? tree.nodes + ea_pick(b, tree.size) : root;
    ea_span found = ea_subtree_at(b, root);
    while (found.size > room && found.size > 1)
        found = ea_subtree_at(b, found.nodes + ea_pick(b, found.size - 1));
    return found;
}

EA_INLINE void ea_add_node(ea_breeder *b, int code, float value)
{
    ea_node node = {(float)code, value};
    if (b->size < b->limit)
        b->nodes[b->size] = node;
    b->size++;
}

EA_INLINE void ea_give_up(ea_breeder *b)
{
    b->size = b->limit + 1;
}

EA_INLINE void ea_add_operator(ea_breeder *b, int code)
{
    ea_add_node(b, code, 0);
    if (!(b->job->chosen >> code & 1))
        ea_give_up(b);
}

EA_INLINE void ea_add_span(ea_breeder *b, ea_span span)
{
    for (int k = 0; b->size + span.size <= b->limit && k < span.size; k++)
        b->nodes[b->size + k] = span.nodes[k];
    b->size += span.size;
}

/* Functions count towards the nesting, and + - * / do not. */
EA_INLINE int ea_is_function(int code)
{
    return code > EA_OVER;
}

/* Adds a random tree of about `size` nodes and at most `room`. It is written root first, and then
 * turned round. */
EA_INLINE void ea_add_random(ea_breeder *b, int size, int room)
{
    const ea_variation_job *job = b->job;
    struct {
        uint8_t size, depth, nesting; /* that are left */
    } open[EA_MAX_NODES / 2 + 1];
    int first = b->size, count = 1;
    if (room < 1 || first + room > b->limit) {
        ea_give_up(b);
        return;
    }
    size = size < room ? size : room;
    size = ((int)(2 * (float)size / (1 + job->factors * (1 - job->constants))) + 1) / 2;
    int spare = room - size;
    open[0].size = (uint8_t)size;
    open[0].depth = (uint8_t)job->max_depth, open[0].nesting = (uint8_t)job->max_nesting;
    while (count--) {
        int left = open[count].size, depth = open[count].depth, nesting = open[count].nesting;
        uint32_t set = left < 2 || depth < 2 ? 0 : job->chosen;
        set &= (left < 3 ? ~job->grammar.binary : ~0u) & (nesting ? ~0u : (2u << EA_OVER) - 1);
        /* Many functions would otherwise crowd out the few operators that join variables. */
        if (set & job->grammar.binary && ea_pick(b, 2))
            set &= job->grammar.binary;
        if (set) {
            int code = ea_pick_code(b, set), arity = ea_arity(&job->grammar, code);
            int share = arity == 2 ? 1 + ea_pick(b, left - 2) : left - 1;
            ea_add_node(b, code, 0);
            for (int k = 0; k < arity; k++, count++) {
                open[count].size = (uint8_t)(k ? left - 1 - share : share);
                open[count].depth = (uint8_t)(depth - 1);
                open[count].nesting = (uint8_t)(nesting - ea_is_function(code));
            }
            continue;
        }
        spare += left - 1;
        bool constant = ea_pick_unit(b) < job->constants;
        bool scaled = !constant && spare >= 2 && depth > 1 && ea_pick_unit(b) < job->factors;
        if (scaled)
            ea_add_node(b, EA_TIMES, 0), spare -= 2;
        if (!constant)
            ea_add_node(b, ea_pick_variable(b), 0);
        if (constant || scaled)
            ea_add_node(b, EA_CONSTANT, ea_pick_constant(b));
    }
    for (int low = first, high = b->size - 1; low < high; low++, high--) {
        ea_node node = b->nodes[low];
        b->nodes[low] = b->nodes[high], b->nodes[high] = node;
    }
}

EA_INLINE void ea_add_changed(ea_breeder *b, ea_span old)
{
    const ea_variation_job *job = b->job;
    int code = (int)old.nodes[old.size - 1].code, arity = ea_arity(&job->grammar, code);
    uint32_t alike = job->chosen & (arity == 2 ? job->grammar.binary : ~job->grammar.binary);
    ea_add_span(b, ea_span_of(old.nodes, old.size - 1));
    if (!arity)
        ea_add_node(b, ea_pick_variable(b), 0);
    else if (alike & ~(1u << code))
        ea_add_node(b, ea_pick_code(b, alike & ~(1u << code)), 0);
    else
        ea_give_up(b);
}

EA_INLINE void ea_add_wrapped(ea_breeder *b, ea_span old, int room)
{
    int code = ea_pick_code(b, b->job->chosen);
    int side = ea_arity(&b->job->grammar, code) == 2 ? 1 + ea_pick(b, 2) : 0;
    EA_ROLLED
    for (int place = 1; place <= 2; place++) {
        if (place == side)
            ea_add_random(b, 1, room - old.size - 1);
        if (place == 1)
            ea_add_span(b, old);
    }
    ea_add_node(b, code, 0);
}

EA_INLINE void ea_add_operand(ea_breeder *b, ea_span old)
{
    if (old.size == 1) {
        ea_give_up(b);
        return;
    }
    ea_span last = ea_subtree_at(b, old.nodes + old.size - 2);
    bool other = last.nodes > old.nodes && ea_pick(b, 2);
    ea_add_span(b, other ? ea_span_of(old.nodes, old.size - 1 - last.size) : last);
}

/* Changes a constant by up to twice itself, but mostly by much less. */
EA_INLINE void ea_add_perturbed(ea_breeder *b, ea_span old)
{
    float value = old.nodes->value, reach = ea_pick_unit(b);
    ea_add_node(b, EA_CONSTANT,
                value + (value == 0 ? 1 : value) * reach * reach * ea_pick_constant(b));
    if (old.nodes->code != EA_CONSTANT)
        ea_give_up(b);
}

/* Picks the subtree that a variation replaces. */
EA_INLINE ea_span ea_pick_place(ea_breeder *b, int how, ea_span tree)
{
    if (how == EA_HOIST || how >= EA_ADD_TERM)
        return tree;
    if (how != EA_PERTURB_CONSTANT)
        return ea_pick_subtree(b, tree, tree.size, how == EA_DELETE_NODE || how == EA_PRUNE);
    int constants = 0, k = 0;
    for (int j = 0; j < tree.size; j++)
        constants += tree.nodes[j].code == EA_CONSTANT;
    for (int skipped = constants ? ea_pick(b, constants) : -1; skipped >= 0; k++)
        skipped -= tree.nodes[k].code == EA_CONSTANT;
    return ea_span_of(tree.nodes + (k ? k - 1 : 0), 1);
}

/* Adds what takes the place of `old`, for which there is so much room. */
EA_INLINE void ea_add_replacement(ea_breeder *b, int how, ea_span old, ea_span other, int room)
{
    bool appends = how == EA_ADD_TERM || how == EA_GRAFT;
    if (appends || how == EA_ADD_FACTOR)
        ea_add_span(b, old);
    if (appends)
        ea_add_node(b, EA_CONSTANT, 0.1f * ea_pick_constant(b)), room -= old.size + 3;
    if (how == EA_CROSS_TREES || how == EA_GRAFT || how == EA_HOIST) {
        ea_add_span(b, ea_pick_subtree(b, how == EA_HOIST ? old : other, room, true));
    } else if (how == EA_CHANGE_NODE) {
        ea_add_changed(b, old);
    } else if (how == EA_PERTURB_CONSTANT) {
        ea_add_perturbed(b, old);
    } else if (how == EA_INSERT_NODE) {
        ea_add_wrapped(b, old, room);
    } else if (how == EA_DELETE_NODE) {
        ea_add_operand(b, old);
    } else if (how == EA_ADD_FACTOR) {
        int times = ea_pick(b, 2);
        ea_add_node(b, EA_CONSTANT, (float)times);
        ea_add_operator(b, times ? EA_TIMES : EA_PLUS);
    } else {
        int most = how == EA_NEW_TREE ? room : how == EA_PRUNE ? 1 : EA_SMALL_TREE;
        ea_add_random(b, 1 + ea_pick(b, most), how == EA_PRUNE && room > 1 ? 1 : room);
    }
    if (appends)
        ea_add_operator(b, EA_TIMES), ea_add_operator(b, EA_PLUS);
}

EA_INLINE bool ea_keeps_limits(const ea_breeder *b)
{
    const ea_variation_job *job = b->job;
    uint8_t depths[EA_MAX_NODES / 2 + 1], nestings[EA_MAX_NODES / 2 + 1];
    if (b->size > b->limit)
        return false;
    if (job->max_depth >= (uint32_t)b->size && job->max_nesting >= (uint32_t)b->size)
        return true;
    for (int k = 0, count = 0; k < b->size; k++) {
        int code = (int)b->nodes[k].code;
        uint32_t depth = 0, nesting = 0;
        for (int left = ea_arity(&job->grammar, code); left && count; left--) {
            count--;
            depth = depths[count] > depth ? depths[count] : depth;
            nesting = nestings[count] > nesting ? nestings[count] : nesting;
        }
        depth++, nesting += (uint32_t)ea_is_function(code);
        if (depth > job->max_depth || nesting > job->max_nesting)
            return false;
        depths[count] = (uint8_t)depth, nestings[count++] = (uint8_t)nesting;
    }
    return true;
}

EA_INLINE bool ea_is_copy(const ea_breeder *b, ea_span tree)
{
    bool same = b->size == tree.size;
    for (int k = 0; same && k < tree.size; k++)
        same = b->nodes[k].code == tree.nodes[k].code && b->nodes[k].value == tree.nodes[k].value;
    return same;
}

EA_INLINE bool ea_try_variation(ea_breeder *b, int how, ea_span tree, ea_span other)
{
    ea_span old = ea_pick_place(b, how, tree);
    int before = (int)(old.nodes - tree.nodes), after = tree.size - before - old.size;
    b->size = 0;
    ea_add_span(b, ea_span_of(tree.nodes, before));
    ea_add_replacement(b, how, old, other, b->limit - before - after);
    ea_add_span(b, ea_span_of(old.nodes + old.size, after));
    return ea_keeps_limits(b) && !ea_is_copy(b, tree);
}

/* Finds a child's first or second parent. It has no nodes if it is empty, or if there is a fault.
 */
EA_INLINE ea_span ea_parent_of(const ea_variation_job *job, uint32_t row, uint32_t which)
{
    int32_t mate = ((const int32_t *)job->mates.at)[(size_t)row * job->mates.pitch + which];
    uint32_t parent = (uint32_t)mate - 1;
    if (parent < job->parents.rows)
        return ea_span_of(ea_nodes_of(ea_tree_at(&job->parents, parent)),
                          ea_checked_size(&job->grammar, &job->parents, parent, job->faults));
    ea_note_fault(job->faults, EA_PARENT_INDEX, job->parents.rows, mate);
    return ea_span_of((const ea_node *)job->parents.at, 0);
}

EA_INLINE void ea_make_child(const ea_variation_job *job, uint32_t row)
{
    ea_tree *child = ea_tree_at(&job->children, row), head = {0, EA_FLOAT_INFINITY, 0, 1};
    int how = ea_for_tree(job->how, row), limit = ea_for_tree(job->limit, row);
    int most = (int)job->grammar.max_size, tries = 0;
    ea_breeder b = {job, ea_rng_open(job->seed, job->stream, job->round, row, EA_FOR_CHILD),
                    ea_nodes_of(child), 0,
                    limit < 1      ? 1
                    : limit > most ? most
                                   : limit};
    if (how < EA_COPY_TREE || how > EA_NEW_TREE) {
        ea_note_fault(job->faults, EA_NO_VARIATION, EA_NEW_TREE, how);
        how = EA_COPY_TREE;
    }
    ea_span tree = job->mates.at ? ea_parent_of(job, row, 0) : ea_span_of(b.nodes, 0);
    bool crosses = job->mates.at && (how == EA_CROSS_TREES || how == EA_GRAFT);
    ea_span other = crosses ? ea_parent_of(job, row, 1) : tree;
    how = how && !tree.size ? EA_NEW_TREE : how;
    while (how && tries < EA_TRIES_A_CHILD &&
           !ea_try_variation(&b, how, tree, other.size ? other : tree))
        tries++;
    if (!how || tries == EA_TRIES_A_CHILD) {
        b.size = 0, b.limit = most;
        ea_add_span(&b, tree);
        head = tree.size ? ((const ea_tree *)tree.nodes)[-1] : head;
    }
    head.size = (float)b.size;
    *child = head;
    for (b.limit = most; b.size < most;)
        ea_add_node(&b, 0, 0);
}

#endif
