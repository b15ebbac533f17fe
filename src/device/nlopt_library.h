/* NLopt is loaded when it is first needed, so that it costs nothing at start-up. */
#ifndef EA_DEVICE_NLOPT_LIBRARY_H
#define EA_DEVICE_NLOPT_LIBRARY_H

#include <nlopt.h>

#define EA_NLOPT_CALLS(X)                                                                          \
    X(algorithm_from_string)                                                                       \
    X(create)                                                                                      \
    X(destroy)                                                                                     \
    X(optimize)                                                                                    \
    X(force_stop)                                                                                  \
    X(set_min_objective)                                                                           \
    X(set_lower_bounds)                                                                            \
    X(set_upper_bounds)                                                                            \
    X(add_inequality_mconstraint)                                                                  \
    X(add_equality_mconstraint)                                                                    \
    X(set_initial_step)                                                                            \
    X(set_xtol_abs1)                                                                               \
    X(set_ftol_rel)

typedef struct {
#define EA_DECLARE(name) __typeof__(nlopt_##name) *(name);
    EA_NLOPT_CALLS(EA_DECLARE)
#undef EA_DECLARE
} ea_nlopt;

/* NULL if the machine has no NLopt 2.7 or later. It stays loaded for good. */
const ea_nlopt *ea_nlopt_load(void);

#endif
