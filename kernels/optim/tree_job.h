/* This header has the layout of expression trees, and the jobs that work on them. A tree is a row
 * of an fp32 array: a head, and then its nodes in postfix order. docs/trees.md describes both. */
#ifndef EA_KERNELS_TREE_JOB_H
#define EA_KERNELS_TREE_JOB_H

#include "array_ops.h"
#include "faults.h"

enum {
    EA_MAX_NODES = 255,
    EA_MAX_FITTED = 24, /* constants of one tree */
    EA_MAX_WAITING = 6, /* values that wait for their operator, in a tree of that size */
    EA_PADDED_TO = 256, /* rows of the data */
    EA_CODES = 28       /* of operators, which count from 1 */
};

/* These are numbered as in optim/trees/operators.lua. A user's own come last. */
typedef enum {
    EA_CONSTANT, /* and variable j, from 1, has the code -j */
    EA_PLUS,
    EA_MINUS,
    EA_TIMES,
    EA_OVER,
    EA_LESSER,
    EA_GREATER,
    EA_POWER,
    EA_ANALYTIC_QUOTIENT,
    EA_SQUARE,
    EA_CUBE,
    EA_SQRT,
    EA_EXP,
    EA_LOG,
    EA_SIN,
    EA_COS,
    EA_TANH,
    EA_ABS,
    EA_ASIN,
    EA_ATAN,
    EA_FIRST_OWN
} ea_node_code;

typedef struct {
    float code, value;
} __attribute__((aligned(8))) ea_node;

typedef struct {
    float size, error, offset, scale;
} EA_ALIGNED ea_tree;

/* A set of operators has a bit for each code. */
typedef struct {
    uint32_t variables, max_size;
    uint32_t known, binary;
} ea_grammar;

/* An integer for each tree: the items of a list, or else one number for all. */
typedef struct {
    const int32_t *list;
    int32_t number;
} ea_per_tree;

/* One instruction of the interpreter, which joins the value so far with `factor` times `source`. */
typedef struct {
    uint32_t action; /* twice the code, plus 1 if the source is the left operand; 0 loads it */
    int32_t source;  /* a column of the data, or ~slot of the work memory */
    float factor;
    uint16_t keep; /* if not 0, the slot in which the value so far is kept before this step */
    uint8_t link;  /* for a load that keeps a value, the step that takes it back */
    uint8_t node;  /* if not 0, the place from 1 of the constant that gave the factor */
} EA_ALIGNED ea_step;

typedef enum { EA_EVALUATE_TREES, EA_FIT_TREES, EA_PREDICT_TREES, EA_BOUND_TREES } ea_tree_task;

typedef struct {
    ea_grammar grammar;
    uint32_t task;
    ea_matrix trees, into;
    ea_per_tree where;
    /* A row for each variable, then the square roots of the weights, whose mean is 1, and then
     * those roots times the standardised targets. Padding repeats inputs, with a weight of 0. */
    ea_matrix data;
    uint32_t rows;
    double mean, spread; /* of the targets */
    const float *ranges; /* each variable's least and greatest value */
    uint32_t check, fit_steps;
    uint64_t *faults;
    /* Only a card has these. A fit's slots lie in `work`, and others' in shared memory. */
    ea_step *programs;
    uint32_t *lengths,
        *taken; /* the steps of each tree, and how many trees the blocks have begun */
    float *work;
    uint32_t slots; /* of each warp */
} ea_tree_job;

/* These are numbered as in optim/trees.lua. */
typedef enum {
    EA_COPY_TREE,
    EA_CROSS_TREES,
    EA_NEW_SUBTREE,
    EA_CHANGE_NODE,
    EA_PERTURB_CONSTANT,
    EA_INSERT_NODE,
    EA_DELETE_NODE,
    EA_HOIST,
    EA_PRUNE,
    EA_ADD_FACTOR,
    EA_ADD_TERM,
    EA_GRAFT,
    EA_NEW_TREE
} ea_variation;

typedef struct {
    ea_grammar grammar;
    uint32_t chosen; /* the operators of new nodes */
    uint32_t max_depth, max_nesting;
    float constants, factors;
    ea_matrix children, parents, mates; /* without mates, all children are new trees */
    ea_per_tree how, limit;
    uint64_t seed;
    uint32_t stream, round;
    uint64_t *faults;
} ea_variation_job;

/* The first slots of the work memory. A fit has the three columns of its line there, too. */
enum { EA_ONES_SLOT, EA_ROOTS_SLOT, EA_VALUES_SLOT, EA_RESIDUALS_SLOT, EA_TAPE_SLOT };

#define EA_FLOAT_INFINITY ((float)EA_INFINITY)

EA_INLINE int32_t ea_for_tree(ea_per_tree given, uint32_t row)
{
    return given.list ? given.list[row] : given.number;
}

EA_INLINE ea_tree *ea_tree_at(const ea_matrix *trees, uint32_t row)
{
    return (ea_tree *)((float *)trees->at + (size_t)row * trees->pitch);
}

EA_INLINE ea_node *ea_nodes_of(const ea_tree *tree)
{
    return (ea_node *)(tree + 1);
}

EA_INLINE int ea_arity(const ea_grammar *grammar, int code)
{
    return code <= 0 ? 0 : 1 + (int)(grammar->binary >> code & 1);
}

EA_INLINE bool ea_is_code(const ea_grammar *grammar, float code)
{
    return code >= -(float)grammar->variables && code < (float)EA_CODES &&
           code == (float)(int)code && (code <= 0 || grammar->known >> (int)code & 1);
}

/* Returns the size of a row's tree. That is 0 if the row is empty, or else malformed, which is a
 * fault. Users' kernels can write anything there, so all other code relies on this check. */
EA_INLINE int ea_checked_size(const ea_grammar *grammar, const ea_matrix *trees, uint32_t row,
                              uint64_t *faults)
{
    const ea_tree *tree = ea_tree_at(trees, row);
    const ea_node *nodes = ea_nodes_of(tree);
    float given = tree->size;
    int size = given >= 0 && given <= (float)grammar->max_size ? (int)given : 0, values = 0;
    bool valid = (float)size == given;
    for (int k = 0; valid && k < size; k++) {
        valid = ea_is_code(grammar, nodes[k].code);
        values += valid ? 1 - ea_arity(grammar, (int)nodes[k].code) : 0;
        valid = valid && values > 0;
    }
    if (valid && values <= 1)
        return size;
    ea_note_fault(faults, EA_NO_TREE, 0, (int32_t)row + 1);
    return 0;
}

#endif
