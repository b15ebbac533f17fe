/* Reads decimal numbers from text. All is inline, as readers spend most of their time here. */
#ifndef EA_DATA_NUMBER_H
#define EA_DATA_NUMBER_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    EA_EXACT_DIGITS = 15,  /* that a double always holds */
    EA_NUMBER_BYTES = 400, /* the longest with a decimal comma or grouped digits */
    EA_NO_MARK = -1        /* as a decimal mark: no byte of UTF-8 */
};

static const double ea_powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                          1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                          1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static inline bool ea_is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

static inline const char *ea_scan_digits(const char *at, uint64_t *digits)
{
    for (; ea_is_digit(*at); at++)
        *digits = *digits * 10 + (uint64_t)(*at - '0');
    return at;
}

static inline const char *ea_scan_exponent(const char *at, long *exponent)
{
    const char *first = at + 1 + (at[1] == '-' || at[1] == '+');
    uint64_t digits = 0;
    const char *end = ea_scan_digits(first, &digits);
    long size = end - first > 6 ? 1000000 : (long)digits;
    *exponent += at[1] == '-' ? -size : size;
    return end == first ? at : end;
}

/* Reads a number that is too long or too large for the quick way. */
static inline double ea_exact_number(const char *text, size_t length, char mark)
{
    char copy[EA_NUMBER_BYTES];
    if (length >= sizeof copy)
        return mark == '.' ? strtod(text, NULL) : NAN;
    for (size_t i = 0; i < length; i++)
        copy[i] = (char)(text[i] == mark ? '.' : text[i]);
    copy[length] = '\0';
    return strtod(copy, NULL);
}

/* Reads a finite number, correctly rounded and never -0. Returns its end, or NULL if there is
 * none. The text must end in a character that no number holds. */
static inline const char *ea_scan_number(const char *text, char mark, double *value)
{
    const char *first = text + (*text == '-' || *text == '+');
    uint64_t digits = 0;
    const char *at = ea_scan_digits(first, &digits);
    long count = at - first, exponent = 0;
    if (*at == mark) {
        const char *fraction = at + 1;
        at = ea_scan_digits(fraction, &digits);
        exponent = fraction - at;
        count -= exponent;
    }
    if (!count)
        return NULL;
    if ((*at | 0x20) == 'e')
        at = ea_scan_exponent(at, &exponent);
    if (count > 19 || digits > (uint64_t)1 << 53 || exponent < -22 || exponent > 22) {
        *value = ea_exact_number(text, (size_t)(at - text), mark) + 0.0;
        return isfinite(*value) ? at : NULL;
    }
    /* Both operands are exact, so one operation rounds correctly. */
    double size = (double)(int64_t)digits;
    if (exponent)
        size =
            exponent < 0 ? size / ea_powers_of_ten[-exponent] : size * ea_powers_of_ten[exponent];
    *value = *text == '-' ? 0.0 - size : size;
    return at;
}

#endif
