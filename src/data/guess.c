/* Guesses from a sample how delimited text is written. docs/files.md has the rules. */
#include <string.h>

#include "data/number.h"
#include "data/sample.h"

enum {
    DELIMITER_ROWS = 100,
    TELLING_ROWS = 12 /* with fewer, a value that never comes again is no surprise */
};

static char last_byte(ea_field field)
{
    return (char)(field.length && !field.quoted ? field.text[field.length - 1] : '\0');
}

/* Says whether a row has commas, and all are in numbers. */
static bool has_only_decimal_commas(const ea_sample *sample, size_t r)
{
    size_t commas = 0, numbers = 0;
    for (size_t c = 0; c < sample->rows[r].width; c++) {
        ea_field field = ea_sample_field(sample, r, c);
        double value;
        bool comma = !field.quoted && memchr(field.text, ',', field.length);
        commas += comma;
        numbers += comma && ea_field_number(field, ',', &value);
    }
    return commas && numbers == commas;
}

/* A score from 0 to 2 is the share of rows of the usual width, plus 1 if the first row has it. */
static double score_delimiter(const ea_sample *sample)
{
    size_t width = ea_sample_width(sample), fitting = 0, first = 0, trailing = 0, torn = 0;
    for (size_t r = sample->count; r--;) {
        if (sample->rows[r].width != width)
            continue;
        fitting++;
        first = r;
        char last = last_byte(ea_sample_field(sample, r, 0));
        trailing += last == ',' || last == ';'; /* so the blank only follows the real delimiter */
        for (size_t c = 0; c < width; c++)
            torn |= last_byte(ea_sample_field(sample, r, c)) == '"';
    }
    bool blanks = sample->cursor.delimiter == EA_BLANKS;
    if (width < 2 || 2 * trailing > fitting ||
        (first && (fitting < 2 || 2 * fitting <= sample->count - first || (blanks && width < 3))))
        return 0;
    double share = (double)fitting / (double)sample->count * (torn ? 0.999 : 1);
    if (blanks && has_only_decimal_commas(sample, sample->count - 1))
        return share + 1.0001;
    if (blanks) /* many cells have spaces in them, so these must fit better than the others */
        return fitting == sample->count ? share : share / 2;
    return share + (!first && 2 * fitting >= sample->count);
}

ea_status ea_guess_delimiter(ea_cursor *cursor, const char *end, ea_error *err)
{
    double best = 0;
    ea_cursor trial = *cursor;
    cursor->delimiter = ',';
    for (const char *delimiter = "\t;|, "; *delimiter; delimiter++) { /* the first wins a tie */
        ea_sample sample;
        trial.delimiter = *delimiter;
        ea_status status = ea_sample_take(trial, end, DELIMITER_ROWS, &sample, err);
        double score = status == EA_OK ? score_delimiter(&sample) : 0;
        ea_sample_clear(&sample);
        EA_TRY(status);
        if (score > best) {
            best = score;
            cursor->delimiter = *delimiter;
        }
    }
    return EA_OK;
}

void ea_guess_marks(const ea_sample *sample, size_t first, ea_marks *marks)
{
    for (size_t r = first; r < sample->count; r++)
        for (size_t c = 0; c < sample->rows[r].width; c++) {
            ea_field field = ea_sample_field(sample, r, c);
            double value;
            bool has_comma = memchr(field.text, ',', field.length);
            if (!has_comma && !memchr(field.text, '.', field.length))
                continue;
            bool point = ea_field_number(field, '.', &value);
            bool comma = ea_field_number(field, ',', &value);
            /* 1.2.2020 is no number, but 192.168.100.200 would be one with a decimal comma. */
            marks->point |= point && !comma;
            marks->comma |= comma && !point && has_comma;
            marks->doubtful_point |= point && comma && !has_comma;
            if (point && has_comma && !marks->doubtful.text) {
                marks->doubtful = field;
                marks->doubtful_line = sample->rows[r].line;
            }
        }
}

static bool same_text(ea_field a, ea_field b)
{
    return a.length == b.length && !memcmp(a.text, b.text, a.length);
}

/* How the cells of a row compare with those below them. */
typedef struct {
    size_t words, numbers; /* above columns of numbers */
    size_t known, strange; /* above other columns: values that come again, or should and do not */
    double last;           /* of the numbers */
    bool ascending;        /* like years or wavelengths */
    bool counting;         /* they are 0, 1, 2..., as pandas names columns */
} evidence;

/* Joined files repeat their header, which must not pass for a value that comes again. */
static bool repeats_row(const ea_sample *sample, size_t first, size_t r)
{
    const char *a = sample->rows[first].at, *b = sample->rows[r].at;
    while (*a == *b && *a != '\n') {
        a++;
        b++;
    }
    return *a == *b;
}

static void weigh_number(evidence *e, double value)
{
    e->counting &= value == (double)e->numbers;
    e->ascending &= !e->numbers || value > e->last;
    e->last = value;
    e->numbers++;
}

static void weigh_column(const ea_sample *sample, size_t first, size_t c, const bool *repeats,
                         evidence *e)
{
    const ea_cursor *cursor = &sample->cursor;
    ea_field top = ea_sample_field(sample, first, c), earlier = top;
    size_t cells = 0, numbers = 0, quoted = 0, recurrences = 0, runs = 0;
    double value;
    if (ea_field_missing(cursor, top, true))
        return;
    for (size_t r = first + 1; r < sample->count; r++) {
        ea_field field = ea_sample_field(sample, r, c);
        if (repeats[r] || ea_field_missing(cursor, field, true))
            continue;
        cells++;
        numbers += ea_field_number(field, cursor->decimal, &value);
        quoted += field.quoted;
        recurrences += same_text(field, top);
        runs += same_text(field, earlier);
        earlier = field;
    }
    bool number = ea_field_number(top, cursor->decimal, &value) && (!top.quoted || quoted);
    if (number)
        weigh_number(e, value);
    else if (2 * numbers > cells)
        e->words++;
    else if (recurrences)
        e->known++;
    else
        e->strange += cells >= TELLING_ROWS && 8 * runs >= cells;
}

ea_row_kind ea_guess_row_kind(const ea_sample *sample, size_t first, size_t width)
{
    evidence e = {.ascending = true, .counting = true};
    bool repeats[EA_SAMPLE_ROWS] = {false};
    size_t copies = 0;
    for (size_t r = first + 1; r < sample->count; r++)
        copies += repeats[r] = repeats_row(sample, first, r);
    for (size_t c = 0; c < width; c++)
        weigh_column(sample, first, c, repeats, &e);
    if (e.words)
        return e.words >= e.numbers || e.ascending || e.strange ? EA_ROW_OF_NAMES : EA_ROW_OF_DATA;
    if (!e.numbers && e.known == e.strange)
        return EA_ROW_IN_DOUBT;
    if (!e.numbers)
        return e.known > e.strange ? EA_ROW_OF_DATA : EA_ROW_OF_NAMES;
    bool named = (e.ascending && e.strange) || (e.counting && e.numbers > 2);
    return named && !e.known && !copies ? EA_ROW_OF_NAMES : EA_ROW_OF_DATA;
}

bool ea_guess_row_names(const ea_sample *sample, size_t first)
{
    for (size_t r = first; r < sample->count; r++) {
        ea_field name = ea_sample_field(sample, r, 0);
        double value;
        if (ea_field_number(name, sample->cursor.decimal, &value) && value != floor(value))
            return false;
        for (size_t earlier = first; earlier < r; earlier++)
            if (same_text(name, ea_sample_field(sample, earlier, 0)))
                return false;
    }
    return true;
}
