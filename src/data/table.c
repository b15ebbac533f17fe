#include "data/table.h"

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
    *table = (ea_table){.references = 1,
                        .rows = rows,
                        .attributes = attributes,
                        .columns = calloc(attributes + 2, sizeof(ea_column))};
    if (!table->columns) {
        ea_table_free(table);
        return ea_no_memory(err, "a table");
    }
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
    for (size_t c = 0; table->columns && c < table->attributes + 2; c++)
        ea_cells_clear(&table->columns[c].cells);
    if (!table->share)
        ea_dictionary_clear(&table->names);
    ea_table_free(table->share);
    free(table->columns);
    free(table->weights);
    free(table->response);
    free(table->lines.jumps);
    free(table);
}

size_t ea_table_bytes(const ea_table *table)
{
    size_t bytes = table->rows * sizeof(double) * (!!table->weights + !!table->response);
    for (size_t c = 0; c <= table->attributes; c++)
        bytes += ea_cells_bytes(&table->columns[c].cells);
    return bytes + (table->share ? ea_table_bytes(table->share) : 0);
}

ea_status ea_check_room(const char *what, size_t rows, size_t bytes, ea_error *err)
{
    enum { ALWAYS_THERE = 16 << 20 }; /* asking the system takes longer than a small table does */
    if (bytes <= ALWAYS_THERE || bytes <= ea_physical_memory())
        return EA_OK;
    return ea_fail(err, EA_INVALID,
                   "out of host memory for %s of %zu rows: about %.0f MB needed, %.0f MB in all",
                   what, rows, (double)bytes / 1e6, (double)ea_physical_memory() / 1e6);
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
    return ea_table_add_column(table, name, false, err);
}

void ea_table_take_weights(ea_table *table)
{
    ea_cells *cells = &table->columns[table->attributes + 1].cells;
    ea_cells_read(cells, 0, table->rows, table->weights);
    ea_cells_clear(cells);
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
    ea_cells_read(&target->cells, 0, table->rows, table->response);
    ea_cells_clear(&target->cells);
    if (!ea_cells_append_zeros(&target->cells, table->rows))
        return ea_no_memory(err, "a table");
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
    ea_cells_clear(&table->columns[table->attributes + 1].cells);
    table->columns[table->attributes + 1] = (ea_column){0};
    return index_names(table);
}

bool ea_table_drop_attributes(ea_table *table, const bool *dropped)
{
    size_t kept = 0, count = table->attributes;
    for (size_t c = 0; c < count + 2; c++) {
        if (c < count && dropped[c]) {
            ea_dictionary_clear(&table->columns[c].values);
            ea_cells_clear(&table->columns[c].cells);
        } else {
            table->columns[kept++] = table->columns[c];
        }
    }
    table->attributes = kept - 2;
    return index_names(table);
}

bool ea_table_rename_values(ea_table *table, size_t column, const char *const *names)
{
    ea_dictionary *values = &table->columns[column].values;
    size_t count = values->count;
    double *numbers = ea_alloc(count, sizeof *numbers);
    bool ok = numbers;
    ea_dictionary_clear(values);
    for (size_t i = 0; ok && i < count; i++)
        ok = ea_dictionary_add(values, names[i], strlen(names[i])) != EA_ABSENT;
    ea_dictionary_sort(values);
    for (size_t i = 0; ok && i < count; i++)
        numbers[i] = (double)ea_dictionary_find(values, names[i], strlen(names[i]));
    ok = ok && ea_cells_translate(&table->columns[column].cells, numbers);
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
