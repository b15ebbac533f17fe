/* These quickly read the short numbers and bare words of which most files are made. They look up to
 * eight bytes ahead, which a text has room for, and leave anything unusual to the cursor. */
#ifndef EA_DATA_PLAIN_H
#define EA_DATA_PLAIN_H

#include "data/dictionary.h"
#include "data/number.h"

/* How many of these eight bytes come before a stop, a blank, a quote, a % or the line's end. */
static inline unsigned ea_bare_bytes(uint64_t eight, char stop)
{
    const uint64_t each = 0x0101010101010101u;
    uint64_t others = eight ^ each * (unsigned char)stop;
    uint64_t ends = ((others - each) & ~others) | ((eight - each * ('\'' + 1)) & ~eight);
    ends &= each << 7;
    return ends ? (unsigned)__builtin_ctzll(ends) / 8 : 8;
}

/* Reads the number of a word that is among `values`. Returns its end, or NULL. */
static inline const char *ea_scan_value(const char *at, char stop, const ea_dictionary *values,
                                        double *cell)
{
    uint64_t head = ea_text_head(at, 8);
    size_t length = ea_bare_bytes(head, stop);
    head &= ((uint64_t)1 << 4 * length << 4 * length) - 1; /* no shift may be by 64 */
    for (size_t more = length; more == 8; length += more)
        more = ea_bare_bytes(ea_text_head(at + length, 8), stop);
    size_t value = ea_dictionary_find_by_head(values, at, length, head);
    *cell = (double)(uint32_t)value;
    return value == EA_ABSENT ? NULL : at + length;
}

/* Says whether there are four cells of one digit here, as in tables of flags and counts. */
static inline bool ea_four_digits(const char *at, char stop)
{
    const uint64_t each = 0x0001000100010001u;
    uint64_t digits = ea_text_head(at, 8) ^ each * ('0' | (unsigned char)stop << 8);
    return !((digits | (digits + each * 6)) & each * 0xfff0);
}

/* Reads up to `most` numbers with few digits, no leading zero and no exponent, each followed by
 * `stop`, into cells that are `step` apart. Returns how many it read. It calls nothing, so that its
 * variables stay in registers. */
static inline size_t ea_scan_numbers(const char **place, char stop, char mark, size_t most,
                                     double *cell, size_t step)
{
    static const double of_digit[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    const char *at = *place;
    size_t left = most;
    while (left) {
        if (at[1] == stop && ea_is_digit(*at)) {
            if (left >= 4 && ea_four_digits(at, stop)) {
                for (size_t i = 0; i < 4; i++)
                    cell[i * step] = of_digit[at[2 * i] - '0'];
                at += 8, cell += 4 * step, left -= 4;
            } else {
                *cell = of_digit[*at - '0'];
                at += 2, cell += step, left--;
            }
            continue;
        }
        uint64_t digits = 0, minus = *at == '-';
        const char *first = at + minus, *point = ea_scan_digits(first, &digits);
        const char *end = *point == mark ? ea_scan_digits(point + 1, &digits) : point;
        bool leading_zero = (*first == '0') & (point - first > 1);
        if (*end != stop || point == first || end - first > EA_EXACT_DIGITS || leading_zero)
            break;
        double value = (double)(int64_t)((digits ^ -minus) + minus);
        *cell = end > point ? value / ea_powers_of_ten[end - point - 1] : value;
        at = end + 1, cell += step, left--;
    }
    *place = at;
    return most - left;
}

#endif
