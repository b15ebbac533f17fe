/* The bindings of objectives and of kernels share these helpers. */
#ifndef EA_BIND_PROGRAM_H
#define EA_BIND_PROGRAM_H

#include "bind/bind.h"
#include "compute/layout.h"
#include "optim/problem.h"

/* The table must stay as it is while the result is in use. */
ea_program ea_check_program(lua_State *L, int table);
/* Reads only those fields of ea_layout_options that tests and tuning overrule. */
ea_layout_options ea_check_overrides(lua_State *L, int table);
/* Pushes the code and the value of a fault, if there was one, and returns how many that are. */
int ea_push_fault(lua_State *L, ea_device *dev, const ea_inputs *inputs);

/* What these two push must stay on the stack while the result is in use. */
ea_problem ea_check_problem(lua_State *L, int table);
/* Reads a list of lists of `length` numbers. */
const double *ea_check_rows(lua_State *L, int index, size_t length, size_t *count);

/* Pushes a copy of device memory as a string. */
void ea_push_device_bytes(lua_State *L, ea_device *dev, const void *d_at, size_t size);

#endif
