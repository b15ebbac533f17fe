/* Some numbers are codes, which reading them as numbers could merge: 038 and 38, or two integers
 * that round to the same double. A column that may hold codes is first read as text. */
#ifndef EA_DATA_CODES_H
#define EA_DATA_CODES_H

#include "data/cursor.h"
#include "data/number.h"
#include "data/table.h"

/* Says what kind of code, if any, the text of a number with this value is. */
static inline ea_codes ea_code_kind(const char *text, const char *end, double value)
{
    uint64_t ignored = 0;
    text += *text == '-' || *text == '+';
    if (text[0] == '0' && ea_is_digit(text[1]))
        return EA_LEADING_ZEROS;
    return fabs(value) >= 0x1p53 && ea_scan_digits(text, &ignored) == end ? EA_LONG_INTEGERS
                                                                          : EA_NO_CODES;
}

/* Makes a nominal column with `codes` numeric, unless that would merge a code with another value.
 * One with words stays nominal, and loses the mark. Padded numbers that hardly repeat in its
 * `known` cells are no categories, and always become numeric. False when out of memory. */
bool ea_codes_settle(ea_column *column, size_t known, const ea_cursor *dialect);

#endif
