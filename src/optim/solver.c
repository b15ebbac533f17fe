#include "optim/solver.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "base/memory.h"
#include "device/nlopt_library.h"

/* NLopt keeps its arrays on the heap. Most of this is room for a signal's handler. */
enum { STACK_BYTES = 256 << 10 };

struct ea_solver {
    ea_exchange exchange;
    const ea_nlopt *nlopt;
    nlopt_opt opt;
    size_t inequalities;
    double *x;
    void *stack;
    ucontext_t own, caller;
    bool started, abandoned;
};

/* This is swapcontext, about which AddressSanitizer would print a warning. */
static void switch_stacks(ucontext_t *from, const ucontext_t *to)
{
    volatile bool is_back = false;
    getcontext(from);
    if (is_back)
        return;
    is_back = true;
    setcontext(to);
}

static double objective(unsigned dim, const double *x, double *gradient, void *data)
{
    ea_solver *s = data;
    s->exchange.x = x;
    s->exchange.wants_slopes = gradient != NULL;
    if (!s->abandoned)
        switch_stacks(&s->own, &s->caller);
    if (gradient)
        memcpy(gradient, s->exchange.slopes, dim * sizeof *gradient);
    return s->exchange.values[0];
}

/* NLopt calls the constraints after the objective, at the same point. */
static void copy_columns(const ea_exchange *e, size_t first, size_t count, double *values,
                         double *slopes)
{
    memcpy(values, e->values + first, count * sizeof *values);
    if (slopes)
        memcpy(slopes, e->slopes + first * e->dim, count * e->dim * sizeof *slopes);
}

static void inequalities(unsigned count, double *values, unsigned dim, const double *x,
                         double *slopes, void *data)
{
    (void)dim, (void)x;
    const ea_solver *s = data;
    copy_columns(&s->exchange, 1, count, values, slopes);
}

static void equalities(unsigned count, double *values, unsigned dim, const double *x,
                       double *slopes, void *data)
{
    (void)dim, (void)x;
    const ea_solver *s = data;
    copy_columns(&s->exchange, 1 + s->inequalities, count, values, slopes);
}

/* makecontext passes only ints, so the solver's address comes in halves. */
static void solve(unsigned high, unsigned low)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    ea_solver *s = (ea_solver *)(uintptr_t)((uint64_t)high << 32 | low);
    double least;
    nlopt_result result = s->nlopt->optimize(s->opt, s->x, &least);
    s->exchange.ended = result > 0                         ? "converged"
                        : result == NLOPT_ROUNDOFF_LIMITED ? "roundoff"
                                                           : "failed";
}

static void start(ea_solver *s)
{
    uint64_t address = (uintptr_t)s;
    getcontext(&s->own);
    s->own.uc_stack = (stack_t){.ss_sp = s->stack, .ss_size = STACK_BYTES};
    s->own.uc_link = &s->caller;
    makecontext(&s->own, (void (*)(void))solve, 2, (unsigned)(address >> 32), (unsigned)address);
    s->started = true;
    ea_solver_resume(s);
}

static bool allocate(ea_solver *s, const ea_solver_options *o)
{
    ea_exchange *e = &s->exchange;
    e->dim = o->dim;
    e->columns = 1 + o->inequalities + o->equalities;
    e->values = ea_alloc_zeroed(e->columns, sizeof(double));
    e->slopes = ea_alloc_zeroed(ea_times(e->columns, e->dim), sizeof(double));
    s->x = ea_alloc(e->dim, sizeof(double));
    s->stack = ea_alloc(STACK_BYTES, 1);
    return e->values && e->slopes && s->x && s->stack;
}

static bool configure(ea_solver *s, const ea_solver_options *o)
{
    const ea_nlopt *n = s->nlopt;
    unsigned below = (unsigned)o->inequalities, level = (unsigned)o->equalities;
    double *tolerances = s->exchange.values; /* NLopt copies them */
    for (size_t k = 0; k < s->exchange.columns; k++)
        tolerances[k] = o->constraint_tolerance;
    s->inequalities = o->inequalities;
    memcpy(s->x, o->start, o->dim * sizeof *s->x);
    s->opt = n->create(n->algorithm_from_string(o->algorithm), (unsigned)o->dim);
    return s->opt && n->set_min_objective(s->opt, objective, s) > 0 &&
           n->set_lower_bounds(s->opt, o->lower) > 0 && n->set_upper_bounds(s->opt, o->upper) > 0 &&
           n->add_inequality_mconstraint(s->opt, below, inequalities, s, tolerances) > 0 &&
           n->add_equality_mconstraint(s->opt, level, equalities, s, tolerances) > 0 &&
           (!o->steps || n->set_initial_step(s->opt, o->steps) > 0) &&
           n->set_xtol_abs1(s->opt, o->x_tolerance) > 0 &&
           n->set_ftol_rel(s->opt, o->f_tolerance) > 0;
}

static ea_status prepare(ea_solver *s, const ea_solver_options *o, ea_error *err)
{
    s->nlopt = ea_nlopt_load();
    if (!s->nlopt)
        return ea_fail(err, EA_OTHER, "this algorithm needs NLopt 2.7 or later (libnlopt0)");
    if (!allocate(s, o))
        return ea_no_memory(err, "a local solver");
    if (!configure(s, o))
        return ea_fail(err, EA_INVALID, "NLopt's %s cannot take this problem", o->algorithm);
    return EA_OK;
}

ea_status ea_solver_new(const ea_solver_options *options, ea_solver **out, ea_error *err)
{
    ea_solver *s = calloc(1, sizeof *s);
    if (!s)
        return ea_no_memory(err, "a local solver");
    EA_TRY_OR(prepare(s, options, err), ea_solver_free(s));
    start(s);
    *out = s;
    return EA_OK;
}

void ea_solver_free(ea_solver *s)
{
    if (!s)
        return;
    if (s->started) { /* NLopt frees its arrays on its way out */
        s->abandoned = true;
        s->nlopt->force_stop(s->opt);
        ea_solver_resume(s);
    }
    if (s->opt)
        s->nlopt->destroy(s->opt);
    free(s->exchange.values);
    free(s->exchange.slopes);
    free(s->x);
    free(s->stack);
    free(s);
}

const ea_exchange *ea_solver_exchange(const ea_solver *solver)
{
    return &solver->exchange;
}

void ea_solver_resume(ea_solver *solver)
{
    if (!solver->exchange.ended)
        switch_stacks(&solver->caller, &solver->own);
}
