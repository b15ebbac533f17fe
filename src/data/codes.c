#include "data/codes.h"

#include "base/memory.h"

enum { LEAST_CELLS = 20 }; /* in fewer, values that are all different mean nothing */

typedef struct {
    double value; /* NaN for a word that means missing among numbers */
    bool code;
} reading;

static int by_value(const void *left, const void *right)
{
    double a = ((const reading *)left)->value, b = ((const reading *)right)->value;
    return isnan(a) || isnan(b) ? !isnan(b) - !isnan(a) : (a > b) - (a < b);
}

/* False if one of the values is a word. */
static bool read_values(const ea_dictionary *values, const ea_cursor *dialect, reading *readings)
{
    for (size_t i = 0; i < values->count; i++) {
        ea_field field = {values->words[i].text, values->words[i].length, false};
        reading *r = &readings[i];
        if (ea_field_missing(dialect, field, true))
            *r = (reading){NAN, false};
        else if (ea_field_number(field, dialect->decimal, &r->value))
            r->code = ea_code_kind(field.text, field.text + field.length, r->value) != EA_NO_CODES;
        else
            return false;
    }
    return true;
}

static bool would_merge(const reading *readings, size_t count, reading *sorted)
{
    qsort(memcpy(sorted, readings, count * sizeof *sorted), count, sizeof *sorted, by_value);
    for (size_t i = 1; i < count; i++)
        if (sorted[i].value == sorted[i - 1].value && (sorted[i].code || sorted[i - 1].code))
            return true;
    return false;
}

static bool is_marked(double cell, const void *readings)
{
    return !isnan(cell) && isnan(((const reading *)readings)[(size_t)cell].value);
}

static bool make_numeric(ea_column *column, const reading *readings)
{
    double *numbers = ea_alloc(column->values.count, sizeof *numbers);
    for (size_t i = 0; numbers && i < column->values.count; i++)
        numbers[i] = readings[i].value;
    bool ok = numbers && ea_cells_blank(&column->cells, is_marked, readings, &column->missing) &&
              ea_cells_translate(&column->cells, numbers);
    free(numbers);
    ea_dictionary_clear(&column->values);
    column->nominal = false;
    return ok;
}

bool ea_codes_settle(ea_column *column, size_t known, const ea_cursor *dialect)
{
    size_t count = column->values.count;
    bool quantities =
        column->codes == EA_LEADING_ZEROS && known >= LEAST_CELLS && 2 * count > known;
    reading *readings = ea_alloc(2 * count, sizeof *readings);
    if (!readings)
        return false;
    bool ok = true;
    if (!read_values(&column->values, dialect, readings))
        column->codes = EA_NO_CODES;
    else if (quantities || !would_merge(readings, count, readings + count))
        ok = make_numeric(column, readings);
    free(readings);
    return ok;
}
