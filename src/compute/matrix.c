/* Checks a call on arrays, and hands it to our own steps or to a library. */
#include "compute/matrix.h"

#include "base/context.h"
#include "base/memory.h"
#include "compute/matrix_steps.h"

/* An array, seen as a batch of matrices. */
typedef struct {
    ea_operand operand;
    uint32_t rows, columns;
    bool is_list;
} view;

/* The views of a call's arrays, turned so that they fit each other. */
typedef struct {
    view into, a, b;
    bool large;
    ea_matrix_needs needs;
} plan;

static view turned_if(bool turn, view v)
{
    return turn ? (view){ea_transposed(v.operand), v.columns, v.rows, v.is_list} : v;
}

static ea_status view_of(const ea_matrix_call *call, int position, view *out, ea_error *err)
{
    const ea_matrix *m = &call->arrays[position]->matrix;
    void *at = m->group ? call->arrays[position]->scratch.at : m->at;
    uint32_t rows = m->rows / call->batches;
    if (m->element == EA_OF_INTEGERS || m->element != call->arrays[0]->matrix.element)
        return ea_fail(err, EA_INVALID, "the matrices must be all fp32 or all fp64");
    if (m->rows % call->batches)
        return ea_fail(err, EA_INVALID, "%u rows do not divide into %u batches", m->rows,
                       call->batches);
    *out = (view){{at, m->pitch, m->columns > 1, (long long)rows * m->pitch},
                  rows,
                  m->columns,
                  m->columns == 1};
    return EA_OK;
}

/* Tries each list as a column and as a row. All the ways that fit give the same result. */
static bool turn_lists_to_fit(plan *p)
{
    for (int turns = 0; turns < 8; turns++) {
        view into = turned_if(turns & 1 && p->into.is_list, p->into),
             a = turned_if(turns & 2 && p->a.is_list, p->a),
             b = turned_if(turns & 4 && p->b.is_list, p->b);
        if (a.columns == b.rows && into.rows == a.rows && into.columns == b.columns) {
            p->into = into, p->a = a, p->b = b;
            return true;
        }
    }
    return false;
}

static ea_status plan_product(const ea_matrix_call *call, plan *p, ea_error *err)
{
    EA_TRY(view_of(call, 2, &p->b, err));
    p->a = turned_if(call->transpose_a, p->a);
    p->b = turned_if(call->transpose_b, p->b);
    if (!turn_lists_to_fit(p))
        return ea_fail(err, EA_INVALID, "%u x %u times %u x %u does not give %u x %u", p->a.rows,
                       p->a.columns, p->b.rows, p->b.columns, p->into.rows, p->into.columns);
    size_t m = p->a.rows, n = p->b.columns, k = p->a.columns;
    size_t median = ea_max(ea_min(m, n), ea_min(ea_max(m, n), k));
    p->large = median > EA_LARGEST_OWN_MATRIX && ea_min(ea_min(m, n), k) > EA_THIN;
    p->needs = (ea_matrix_needs){(double)(m * n) * (double)k, p->large ? EA_CUBLAS : EA_NO_LIBRARY};
    return EA_OK;
}

static ea_status check_factor(const ea_matrix_call *call, const plan *p, ea_error *err)
{
    const ea_matrix *failed = call->arrays[2] ? &call->arrays[2]->matrix : NULL;
    if (p->into.rows != p->a.rows || p->into.columns != p->a.columns)
        return ea_fail(err, EA_INVALID, "the factor of %u x %u does not fit %u x %u", p->a.rows,
                       p->a.columns, p->into.rows, p->into.columns);
    if (failed &&
        (failed->element != EA_OF_INTEGERS || failed->columns > 1 || failed->rows != call->batches))
        return ea_fail(
            err, EA_INVALID,
            "failed: expected a list of integers with an item for each matrix, %u in all",
            call->batches);
    return EA_OK;
}

/* The libraries would take the matrices of a batch one by one, and our kernels take them at once.
 */
static ea_status plan_triangular(const ea_matrix_call *call, plan *p, ea_error *err)
{
    uint32_t size = p->a.columns;
    bool solves = call->operation == EA_SOLVE;
    if (p->a.rows != size)
        return ea_fail(err, EA_INVALID, "expected a square matrix, got %u x %u", p->a.rows, size);
    p->into = turned_if(p->into.is_list && size > 1 && solves, p->into);
    if (!solves)
        EA_TRY(check_factor(call, p, err));
    if (p->into.columns != size)
        return ea_fail(err, EA_INVALID, "a factor of %u x %u needs rows of %u items, not %u", size,
                       size, size, p->into.columns);
    p->large = size > EA_LARGEST_OWN_MATRIX;
    p->needs.multiplications = (double)size * size * p->into.rows / (solves ? 2 : 6);
    if (p->large && call->batches == 1)
        p->needs.library = solves ? EA_CUBLAS : EA_CUSOLVER;
    return EA_OK;
}

static ea_status make_plan(const ea_matrix_call *call, plan *p, ea_error *err)
{
    *p = (plan){0};
    EA_TRY(view_of(call, 0, &p->into, err));
    EA_TRY(view_of(call, 1, &p->a, err));
    return (call->operation == EA_MULTIPLY ? plan_product : plan_triangular)(call, p, err);
}

ea_status ea_matrix_plan(const ea_matrix_call *call, ea_matrix_needs *needs, ea_error *err)
{
    plan p;
    EA_TRY(make_plan(call, &p, err));
    *needs = p.needs;
    needs->multiplications *= call->batches;
    return EA_OK;
}

static ea_status open_arrays(const ea_matrix_call *call, ea_error *err)
{
    ea_array *into = call->arrays[0];
    if (into->lower)
        return ea_fail(err, EA_INVALID, "the result cannot go in a population's genes");
    EA_TRY(ea_array_open(into, call->operation == EA_SOLVE || call->keep != 0, err));
    for (int position = 1; position < 3 && call->arrays[position]; position++) {
        ea_array *other = call->arrays[position];
        if (other->dev != into->dev)
            return ea_fail(err, EA_INVALID, "the arrays are on different devices");
        EA_TRY(ea_array_open(other, true, err));
        bool in_place = call->operation == EA_CHOLESKY && other->matrix.at == into->matrix.at;
        if (!in_place && ea_arrays_overlap(into, other))
            return ea_fail(err, EA_INVALID, "the result needs an array of its own");
        if (other->matrix.group)
            EA_TRY(ea_copy_into_rows(other, err));
    }
    return EA_OK;
}

static ea_status multiply(ea_algebra on, const ea_matrix_call *call, const plan *p, ea_error *err)
{
    ea_product_job job = {.into = p->into.operand,
                          .a = p->a.operand,
                          .b = p->b.operand,
                          .rows = p->a.rows,
                          .columns = p->b.columns,
                          .depth = p->a.columns,
                          .batches = call->batches,
                          .scale = call->scale,
                          .keep = call->keep};
    return (on.dev->cuda && p->needs.library ? ea_multiply_by_cublas : ea_multiply)(on, job, err);
}

static ea_status factor(ea_algebra on, const ea_matrix_call *call, const plan *p, ea_error *err)
{
    ea_buffer *fault = &on.dev->matrix_fault;
    if (!fault->at) {
        EA_TRY(ea_buffer_reserve(on.dev, fault, sizeof(uint32_t), "a factorisation", err));
        EA_TRY(ea_device_clear(on.dev, fault->at, fault->bytes, err));
    }
    ea_factor_job job = {.into = p->into.operand,
                         .from = p->a.operand,
                         .size = p->a.rows,
                         .batches = call->batches,
                         .failed = call->arrays[2] ? call->arrays[2]->matrix.at : NULL,
                         .fault = fault->at};
    bool by_library = on.dev->cuda && p->needs.library;
    return (by_library ? ea_factor_by_cusolver : ea_factor_by_panels)(on, job, err);
}

static ea_status solve(ea_algebra on, const ea_matrix_call *call, const plan *p, ea_error *err)
{
    ea_solve_job job = {.factor = p->a.operand,
                        .b = p->into.operand,
                        .size = p->a.rows,
                        .rows = p->into.rows,
                        .batches = call->batches};
    bool by_library = on.dev->cuda && p->needs.library;
    return (by_library ? ea_solve_by_cublas : ea_solve_by_panels)(on, job, call->transpose_a, err);
}

ea_status ea_matrix_run(const ea_matrix_call *call, ea_error *err)
{
    ea_array *into = call->arrays[0];
    plan p;
    EA_TRY(open_arrays(call, err));
    EA_TRY(make_plan(call, &p, err));
    ea_algebra on = {into->dev, into->matrix.element == EA_OF_FP64, p.large};
    EA_TRY(call->operation == EA_MULTIPLY   ? multiply(on, call, &p, err)
           : call->operation == EA_CHOLESKY ? factor(on, call, &p, err)
                                            : solve(on, call, &p, err));
    ea_array_wrote(into);
    return ea_poll_interrupt(err);
}

ea_status ea_matrix_take_fault(ea_device *dev, uint32_t *number, ea_error *err)
{
    uint32_t word = 0;
    EA_TRY(ea_device_read(dev, &word, dev->matrix_fault.at, dev->matrix_fault.bytes, err));
    *number = word ? ~word + 1 : 0;
    return word ? ea_device_clear(dev, dev->matrix_fault.at, sizeof word, err) : EA_OK;
}
