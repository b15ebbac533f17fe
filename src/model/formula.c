/* Applies a formula in double precision, each step to a block of rows at a time. */
#include "model/model.h"

#include <math.h>

#include "base/context.h"
#include "base/memory.h"
#include "base/parallel.h"

enum { BLOCK_ROWS = 256, STACK_NUMBERS = 4096, TASK_ROWS = 1 << 13, TASKS_AT_ONCE = 256 };

typedef struct {
    const ea_applied_formula *formula;
    const ea_results *results;
    size_t first; /* the first row of task 0 */
} applying;

static void read_leaf(const ea_formula_step *step, ea_slice rows, double *to)
{
    if (step->cells)
        ea_cells_read(step->cells, rows.first, rows.count, to);
    for (size_t i = 0; i < rows.count; i++) {
        bool missing = !step->cells || isnan(to[i]);
        if (step->code == EA_STEP_MISSING)
            to[i] = missing;
        else if (step->code == EA_STEP_IS)
            to[i] = missing ? 0 : step->marks[(size_t)to[i]];
        else if (missing)
            to[i] = step->value;
    }
}

#define BINARY_CASE(name, value)                                                                   \
    case EA_STEP_##name:                                                                           \
        for (size_t i = 0; i < count; i++) {                                                       \
            double a = left[i], b = right[i];                                                      \
            left[i] = (value);                                                                     \
        }                                                                                          \
        break;

#define UNARY_CASE(name, value)                                                                    \
    case EA_STEP_##name:                                                                           \
        for (size_t i = 0; i < count; i++) {                                                       \
            double a = operand[i];                                                                 \
            operand[i] = (value);                                                                  \
        }                                                                                          \
        break;

static void combine(ea_step_code code, double *restrict left, const double *right, size_t count)
{
    switch (code) {
        EA_FORMULA_BINARY(BINARY_CASE)
    default:
        break;
    }
}

static void transform(ea_step_code code, double *operand, size_t count)
{
    switch (code) {
        EA_FORMULA_UNARY(UNARY_CASE)
    default:
        break;
    }
}

static void apply_block(const applying *job, ea_slice rows)
{
    const ea_applied_formula *f = job->formula;
    double stack[STACK_NUMBERS] = {0}, faults[BLOCK_ROWS] = {0};
    size_t waiting = 0;
    for (const ea_formula_step *step = f->steps; step < f->steps + f->count; step++) {
        size_t operands = ea_step_operands(step->code);
        double *top = stack + (waiting - operands) * rows.count;
        waiting = waiting + 1 - operands;
        if (operands == 0)
            read_leaf(step, rows, top);
        else if (operands == 1)
            transform(step->code, top, rows.count);
        else
            combine(step->code, top, top + rows.count, rows.count);
        for (size_t i = 0; operands && i < rows.count; i++)
            faults[i] += top[i] * 0; /* NaN unless the value is finite */
    }
    for (size_t i = 0; i < rows.count; i++) {
        if (job->results->scores) /* adding 0 takes the sign off a zero */
            job->results->scores[rows.first + i] = isnan(faults[i]) ? f->otherwise : stack[i] + 0;
        if (job->results->backers)
            job->results->backers[rows.first + i] = isnan(faults[i]) ? 1 : 0;
    }
}

static void apply_task(const void *context, size_t number)
{
    const applying *job = context;
    size_t first = job->first + number * TASK_ROWS;
    size_t end = ea_min(first + TASK_ROWS, job->formula->rows);
    size_t block = ea_min(BLOCK_ROWS, STACK_NUMBERS / job->formula->depth);
    for (; first < end; first += block)
        apply_block(job, (ea_slice){first, ea_min(block, end - first)});
}

ea_status ea_apply_formula(const ea_applied_formula *formula, const ea_results *results,
                           ea_error *err)
{
    applying job = {formula, results, 0};
    for (; job.first < formula->rows; job.first += (size_t)TASKS_AT_ONCE * TASK_ROWS) {
        size_t tasks = (formula->rows - job.first + TASK_ROWS - 1) / TASK_ROWS;
        ea_parallel(formula->threads, ea_min(tasks, TASKS_AT_ONCE), apply_task, &job);
        EA_TRY(ea_poll_interrupt(err));
    }
    return EA_OK;
}
