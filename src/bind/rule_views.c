/* Offers a rule population's scores and fitness as arrays, to a fitness compiled from Lua. */
#include "bind/bind.h"
#include "compute/array.h"
#include "rules/population.h"

static void release(void *owner)
{
    ea_rule_population_free(owner);
}

static ea_status open_view(ea_array *array, bool reads, ea_error *err)
{
    const ea_runs *runs = &((ea_rule_population *)array->owner)->device;
    (void)reads, (void)err;
    array->matrix.at = array->matrix.columns > 1 ? (void *)runs->rules.first.head : runs->fitness;
    return EA_OK;
}

static void push_view(lua_State *L, ea_rule_population *p, uint32_t columns, ea_element element)
{
    static const ea_array_owner kind = {open_view, NULL, release};
    uint32_t slots = (uint32_t)ea_first_slot(&p->device, p->device.runs);
    ea_array view = {
        .dev = p->rows->dev,
        .matrix = {.rows = slots, .columns = columns, .pitch = columns, .element = element},
        .kind = &kind,
        .owner = p};
    ea_array **slot = ea_push_array_handle(L);
    EA_CALL(L, ea_array_view(&view, slot, err));
    p->references++;
}

#define SET_COLUMN(field) ea_set_number(L, #field, (double)offsetof(ea_rule_head, field) / 4 + 1)

/* Gives each slot's head as a row of integers, its fitness, and the columns of a head. */
static int rule_arrays(lua_State *L)
{
    ea_rule_population *p = ea_check_handle(L, 1, EA_RULE_POPULATION_HANDLE);
    push_view(L, p, sizeof(ea_rule_head) / 4, EA_OF_INTEGERS);
    push_view(L, p, 1, EA_OF_FP64);
    lua_newtable(L);
    ea_set_number(L, "rows", (double)ea_first_slot(&p->device, p->device.runs));
    ea_set_number(L, "columns", (double)sizeof(ea_rule_head) / 4);
    ea_set_number(L, "rows_a_unit", p->rows->weights.rows_a_unit);
    ea_set_number(L, "whole_length",
                  p->device.goals ? 1
                                  : (double)(EA_GENE_ONE >> EA_LENGTH_SHIFT) *
                                        (double)p->rows->table->attributes);
    SET_COLUMN(class_id);
    SET_COLUMN(conditions);
    SET_COLUMN(length);
    SET_COLUMN(matched);
    SET_COLUMN(correct);
    SET_COLUMN(positives);
    return 3;
}

const luaL_Reg ea_rule_view_functions[] = {{"rule_arrays", rule_arrays}, {NULL, NULL}};
