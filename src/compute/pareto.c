#include "compute/pareto.h"

ea_status ea_pareto_open(const ea_pareto_call *call, bool whole, ea_matrix *values, ea_error *err)
{
    EA_TRY(ea_array_open(call->values, true, err));
    if (call->second)
        EA_TRY(ea_array_open(call->second, true, err));
    EA_TRY(ea_array_open_result(call->result, (ea_array *[]){call->values, call->second, NULL},
                                whole, err));
    *values = call->values->matrix;
    if (call->objectives > values->columns)
        return ea_fail(err, EA_INVALID, "objectives: expected at most the %u columns, got %u",
                       values->columns, call->objectives);
    values->columns = call->objectives;
    return EA_OK;
}
