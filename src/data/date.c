#include "data/date.h"

#include "data/number.h"

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, FRACTION_DIGITS = 9 };

typedef struct {
    const char *at, *end;
    bool sound;
} scanner;

static bool skip(scanner *s, char mark)
{
    bool there = s->at < s->end && *s->at == mark;
    s->at += there;
    return there;
}

static int two_digits(scanner *s, int least, int most)
{
    s->sound &= s->end - s->at >= 2 && ea_is_digit(s->at[0]) && ea_is_digit(s->at[1]);
    if (!s->sound)
        return least;
    int value = 10 * (s->at[0] - '0') + s->at[1] - '0';
    s->at += 2;
    s->sound = value >= least && value <= most;
    return s->sound ? value : least;
}

/* The C library's timegm takes a lock, which the reader's threads would queue for. */
static int read_days(scanner *s)
{
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    const int days_before_1970 = 719162;
    int year = 100 * two_digits(s, 0, 99);
    year += two_digits(s, !year, 99);
    s->sound &= skip(s, '-');
    int month = two_digits(s, 1, 12), past = year - 1;
    s->sound &= skip(s, '-');
    bool leap = year % 4 == 0 && (year % 100 || year % 400 == 0);
    int day = two_digits(s, 1, days_before[month] - days_before[month - 1] + (leap && month == 2));
    return 365 * past + past / 4 - past / 100 + past / 400 + days_before[month - 1] +
           (leap && month > 2) + day - 1 - days_before_1970;
}

static double read_fraction(scanner *s)
{
    int digits = 0, count = 0;
    for (; s->at < s->end && ea_is_digit(*s->at) && count < FRACTION_DIGITS; count++)
        digits = 10 * digits + *s->at++ - '0';
    s->sound &= count > 0;
    return digits / ea_powers_of_ten[count];
}

/* The seconds by which the zone is ahead of UTC. */
static int read_zone(scanner *s)
{
    int sign = skip(s, '+') ? 1 : -skip(s, '-');
    if (!sign) {
        skip(s, 'Z');
        return 0;
    }
    int hours = two_digits(s, 0, 23);
    int minutes = skip(s, ':') || s->at < s->end ? two_digits(s, 0, 59) : 0;
    return sign * (hours * HOUR + minutes * MINUTE);
}

static int read_time(scanner *s, double *fraction)
{
    int seconds = HOUR * two_digits(s, 0, 23);
    s->sound &= skip(s, ':');
    seconds += MINUTE * two_digits(s, 0, 59);
    if (skip(s, ':')) {
        seconds += two_digits(s, 0, 60); /* 60 is a leap second */
        *fraction = skip(s, '.') ? read_fraction(s) : 0;
    }
    return seconds - read_zone(s);
}

bool ea_date_parse(const char *text, size_t length, double *seconds)
{
    scanner s = {text, text + length, true};
    double whole = (double)read_days(&s) * DAY, fraction = 0;
    if (skip(&s, 'T') || skip(&s, ' '))
        whole += read_time(&s, &fraction);
    if (!s.sound || s.at < s.end)
        return false;
    *seconds = whole + fraction;
    return true;
}
