#include "data/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

ea_status ea_table_new(size_t rows, size_t attributes, ea_table **out, ea_error *err)
{
    if (rows > EA_MAX_ROWS || attributes > EA_MAX_ATTRIBUTES)
        return ea_fail(err, EA_INVALID, "a table can have at most %d rows and %d attributes",
                       EA_MAX_ROWS, EA_MAX_ATTRIBUTES);
    ea_table *table = calloc(1, sizeof *table);
    if (!table)
        return ea_no_memory(err, "a table");
    /* The stride is an odd number of cache lines, so a row's cells fall in different cache sets. */
    size_t stride = (ea_ceil_div(rows, 8) | 1) * 8;
    *table = (ea_table){.references = 1,
                        .rows = rows,
                        .attributes = attributes,
                        .columns = calloc(attributes + 2, sizeof(ea_column)),
                        .cells = ea_alloc(ea_times(stride, attributes + 1), sizeof(double))};
    if (!table->columns || !table->cells) {
        ea_table_free(table);
        return ea_fail(err, EA_NOMEM, "out of host memory for a table of %zu rows and %zu columns",
                       rows, attributes + 1);
    }
    for (size_t c = 0; c <= attributes; c++)
        table->columns[c].cells = table->cells + c * stride;
    *out = table;
    return EA_OK;
}

ea_table *ea_table_retain(ea_table *table)
{
    table->references++;
    return table;
}

void ea_table_free(ea_table *table)
{
    if (!table || --table->references)
        return;
    for (size_t c = 0; table->columns && !table->share && c <= table->attributes; c++)
        ea_dictionary_clear(&table->columns[c].values);
    if (!table->share)
        ea_dictionary_clear(&table->names);
    ea_table_free(table->share);
    free(table->columns);
    free(table->cells);
    free(table->weights);
    free(table->response);
    free(table->lines.jumps);
    free(table);
}

ea_status ea_table_add_column(ea_table *table, const char *name, bool nominal, ea_error *err)
{
    size_t next = table->names.count, c = ea_dictionary_add(&table->names, name, strlen(name));
    if (c == EA_ABSENT)
        return ea_no_memory(err, "a table");
    if (c != next)
        return ea_fail(err, EA_INVALID, "two columns are named \"%s\"", name);
    table->columns[c].name = table->names.words[c].text;
    table->columns[c].nominal = nominal;
    return EA_OK;
}

ea_status ea_table_add_weights(ea_table *table, const char *name, ea_error *err)
{
    if (!table->weights)
        table->weights = ea_alloc(table->rows, sizeof *table->weights);
    if (!table->weights)
        return ea_no_memory(err, "a table");
    table->columns[table->attributes + 1].cells = table->weights;
    return ea_table_add_column(table, name, false, err);
}

ea_status ea_table_add_response(ea_table *table, ea_error *err)
{
    table->response = ea_alloc(table->rows, sizeof *table->response);
    return table->response ? EA_OK : ea_no_memory(err, "a table");
}

ea_status ea_table_take_response(ea_table *table, ea_error *err)
{
    ea_column *target = &table->columns[table->attributes];
    EA_TRY(ea_table_add_response(table, err));
    memcpy(table->response, target->cells, table->rows * sizeof *target->cells);
    memset(target->cells, 0, table->rows * sizeof *target->cells);
    target->nominal = true;
    return ea_dictionary_add(&target->values, "", 0) == EA_ABSENT ? ea_no_memory(err, "a table")
                                                                  : EA_OK;
}

ea_status ea_table_add_like(ea_table *table, const ea_table *other, size_t column, ea_error *err)
{
    const ea_column *from = &other->columns[column];
    ea_column *to = &table->columns[table->names.count];
    EA_TRY(column > other->attributes ? ea_table_add_weights(table, from->name, err)
                                      : ea_table_add_column(table, from->name, from->nominal, err));
    to->date = from->date;
    for (size_t i = 0; i < from->values.count; i++) {
        const ea_word *word = &from->values.words[i];
        if (ea_dictionary_add(&to->values, word->text, word->length) == EA_ABSENT)
            return ea_no_memory(err, "a table");
    }
    return EA_OK;
}

static bool index_names(ea_table *table)
{
    ea_dictionary names = {0};
    for (size_t c = 0; c < table->attributes + 1 + (table->weights != NULL); c++)
        if (ea_dictionary_add(&names, table->columns[c].name, strlen(table->columns[c].name)) !=
            c) {
            ea_dictionary_clear(&names);
            return false;
        }
    for (size_t c = 0; c < names.count; c++)
        table->columns[c].name = names.words[c].text;
    ea_dictionary_clear(&table->names);
    table->names = names;
    return true;
}

bool ea_table_drop_weights(ea_table *table)
{
    free(table->weights);
    table->weights = NULL;
    table->columns[table->attributes + 1] = (ea_column){0};
    return index_names(table);
}

bool ea_table_drop_attributes(ea_table *table, const bool *dropped)
{
    size_t kept = 0, count = table->attributes;
    for (size_t c = 0; c < count + 2; c++) {
        if (c < count && dropped[c])
            ea_dictionary_clear(&table->columns[c].values);
        else
            table->columns[kept++] = table->columns[c];
    }
    table->attributes = kept - 2;
    return index_names(table);
}

bool ea_table_rename_values(ea_table *table, size_t column, const char *const *names)
{
    ea_dictionary *values = &table->columns[column].values;
    size_t count = values->count;
    double *numbers = ea_alloc(count, sizeof *numbers), *cells = table->columns[column].cells;
    bool ok = numbers;
    ea_dictionary_clear(values);
    for (size_t i = 0; ok && i < count; i++)
        ok = ea_dictionary_add(values, names[i], strlen(names[i])) != EA_ABSENT;
    ea_dictionary_sort(values);
    for (size_t i = 0; ok && i < count; i++)
        numbers[i] = (double)ea_dictionary_find(values, names[i], strlen(names[i]));
    for (size_t row = 0; ok && row < table->rows; row++)
        if (!isnan(cells[row]))
            cells[row] = numbers[(size_t)cells[row]];
    free(numbers);
    return ok;
}

bool ea_lines_add(ea_lines *lines, size_t row, size_t line)
{
    size_t count = lines->count;
    if (count && line - lines->jumps[count - 1].line == row - lines->jumps[count - 1].row)
        return true;
    if (!(count & (count + 1))) { /* full at 0, 1, 3, 7... */
        ea_jump *jumps = realloc(lines->jumps, (2 * count + 1) * sizeof *jumps);
        if (!jumps)
            return false;
        lines->jumps = jumps;
    }
    lines->jumps[lines->count++] = (ea_jump){row, line};
    return true;
}

size_t ea_line_of(const ea_lines *lines, size_t row)
{
    for (size_t i = lines->count; i--;)
        if (lines->jumps[i].row <= row)
            return lines->jumps[i].line + row - lines->jumps[i].row;
    return 0;
}
