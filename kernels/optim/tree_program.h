/* One thread translates a tree to the interpreter's steps, and bounds its values. A leaf, or a
 * constant times a variable, becomes the operand of its parent's step. Of two larger operands, the
 * one that needs more room goes first (Sethi and Ullman, 1970), so few values ever wait. */
#ifndef EA_KERNELS_TREE_PROGRAM_H
#define EA_KERNELS_TREE_PROGRAM_H

#include "tree_operators.h"

/* For each node, the first node of its subtree, and 0 if it is an operand, or else 1 more than the
 * values that must wait while it is computed. */
typedef struct {
    uint8_t first[EA_MAX_NODES], need[EA_MAX_NODES];
} ea_subtrees;

EA_INLINE void ea_survey_tree(const ea_grammar *grammar, const ea_node *nodes, int size,
                              ea_subtrees *s)
{
    for (int k = 0; k < size; k++) {
        int code = (int)nodes[k].code, arity = ea_arity(grammar, code), first = k, need = 0;
        if (arity)
            first = s->first[k - 1], need = s->need[k - 1];
        if (arity == 2) {
            int left = s->need[first - 1];
            need = left == need ? need + 1 : left > need ? left : need;
            first = s->first[first - 1];
        }
        need = arity && !need ? 1 : need;
        if (code == EA_TIMES && first == k - 2 &&
            (nodes[k - 1].code == 0) != (nodes[k - 2].code == 0))
            need = 0;
        s->first[k] = (uint8_t)first, s->need[k] = (uint8_t)need;
    }
}

EA_INLINE ea_step ea_step_on(const ea_node *nodes, int operand, uint32_t action)
{
    ea_step step = {action, ~EA_ONES_SLOT, 1, 0, 0, 0};
    int fused = nodes[operand].code > 0;
    for (int k = operand - 2 * fused; k <= operand - fused; k++)
        if (nodes[k].code < 0)
            step.source = -(int)nodes[k].code - 1;
        else
            step.factor = nodes[k].value, step.node = (uint8_t)(k + 1);
    return step;
}

/* Returns the number of steps, which is at most the size. With `taped`, step i has the slot
 * EA_TAPE_SLOT + i. Otherwise values wait in the slots from 1. */
EA_INLINE int ea_translate_tree(const ea_grammar *grammar, const ea_node *nodes, int size,
                                bool taped, ea_step *steps)
{
    ea_subtrees s;
    uint8_t path[EA_MAX_NODES], loads[EA_MAX_WAITING];
    int count = 0, depth = 0, waiting = 0;
    ea_survey_tree(grammar, nodes, size, &s);
    /* The walk is at node k, and has come up from the child `from`, or down if that is -1. */
    for (int k = size - 1, from = -1; k >= 0;) {
        int code = (int)nodes[k].code, early = k - 1, late = -1, next = -1;
        /* NOLINTNEXTLINE(clang-analyzer-core.*): it cannot see that the tree is well formed */
        if (s.need[k] && ea_arity(grammar, code) == 2) {
            int left = s.first[k - 1] - 1; /* NOLINT(clang-analyzer-core.*) */
            early = s.need[left] >= s.need[k - 1] ? left : k - 1;
            late = left + k - 1 - early;
        }
        ea_step step = {2 * (uint32_t)code + (late >= 0 && late < early && !ea_commutes(code)),
                        ~EA_ONES_SLOT,
                        1,
                        0,
                        0,
                        0};
        if (!s.need[k]) {
            step = ea_step_on(nodes, k, 0);
            if (count) {
                loads[waiting++] = (uint8_t)count;
                step.keep = (uint16_t)(taped ? EA_TAPE_SLOT + count : waiting);
            }
        } else if (from < 0) {
            next = early;
        } else if (late >= 0 && !s.need[late]) {
            step = ea_step_on(nodes, late, step.action);
        } else if (from == early && late >= 0) {
            next = late;
        } else if (late >= 0) { /* the source is now the early operand */
            ea_step *load = steps + loads[--waiting];
            step.action ^= !ea_commutes(code);
            step.source = ~(int)load->keep, load->link = (uint8_t)count;
        }
        if (next >= 0) {
            path[depth++] = (uint8_t)k, k = next, from = -1;
        } else {
            steps[count++] = step;
            from = k, k = depth ? path[--depth] : -1;
        }
    }
    return count;
}

EA_INLINE bool ea_takes_kept(ea_step step)
{
    return step.source < ~EA_ONES_SLOT;
}

/* Encloses the values of a program over the box of the ranges, by interval arithmetic. */
EA_INLINE ea_interval ea_bound_program(const ea_tree_job *job, const ea_step *steps, int count)
{
    ea_interval top = {0, 0}, kept[EA_MAX_WAITING];
    for (int i = 0, waiting = 0; i < count; i++) {
        ea_step step = steps[i];
        ea_interval given = {step.factor, step.factor};
        int code = (int)step.action / 2;
        if (step.source >= 0) {
            const float *range = job->ranges + 2 * (size_t)step.source;
            given = ea_between(step.factor * range[0], step.factor * range[1]);
        }
        if (ea_takes_kept(step))
            given = kept[--waiting];
        if (step.keep)
            kept[waiting++] = top;
        bool swapped = step.action & 1;
        top = !code ? given
                    : ea_interval_of(code, swapped ? given : top, swapped ? top : given,
                                     ea_arity(&job->grammar, code));
        if (!ea_is_bounded(top) || !ea_is_bounded(given))
            return ea_unbounded();
    }
    return top;
}

/* Translates a row's tree. Returns 0 if no data need be read, and has then given the result. */
EA_INLINE int ea_prepare_tree(const ea_tree_job *job, uint32_t row, ea_step *steps)
{
    if (!ea_for_tree(job->where, row))
        return 0;
    ea_tree *tree = ea_tree_at(&job->trees, row);
    int count = ea_checked_size(&job->grammar, &job->trees, row, job->faults);
    count = ea_translate_tree(&job->grammar, ea_nodes_of(tree), count, job->task == EA_FIT_TREES,
                              steps);
    ea_interval all = count && job->check ? ea_bound_program(job, steps, count) : ea_unbounded();
    if (job->task == EA_BOUND_TREES) {
        ea_set_item(&job->into, row, 0, all.low);
        ea_set_item(&job->into, row, 1, all.high);
        return 0;
    }
    if (count && (!job->check || ea_is_bounded(all)))
        return count;
    if (job->task == EA_PREDICT_TREES)
        for (uint32_t i = 0; i < job->rows; i++)
            ea_set_item(&job->into, row, i, EA_INFINITY - EA_INFINITY);
    else
        tree->error = EA_FLOAT_INFINITY, tree->offset = 0, tree->scale = 1;
    return 0;
}

#endif
