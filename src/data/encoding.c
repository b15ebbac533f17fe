/* Converts a file's bytes to UTF-8 with plain line ends. */
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/context.h"
#include "base/memory.h"
#include "data/text.h"

enum { BLOCK_BYTES = 1 << 20, MOST_GROWTH = 3 };

typedef struct {
    const char *start, *meaning;
} signature;

static bool starts_with(const ea_text *text, const char *start)
{
    return text->size >= strlen(start) && !memcmp(text->bytes, start, strlen(start));
}

static size_t line_at(const ea_text *text, size_t offset)
{
    return 1 + ea_count_lines(text->bytes, text->bytes + offset);
}

static ea_status refuse_known_binary(const ea_text *text, const char *name, ea_error *err)
{
    static const signature kinds[] = {
        {"PK\3\4", "a workbook or a zip archive: save the sheet as CSV, or unpack it"},
        {"\xd0\xcf\x11\xe0", "an Excel workbook: save the sheet as CSV"},
        {"PAR1\x15", "Parquet: save the table as CSV"},
        {"BZh91AY&SY", "packed with bzip2: unpack it"},
        {"\3757zXZ", "packed with xz: unpack it"},
        {"\x28\xb5\x2f\xfd", "packed with zstd: unpack it"},
        {"\x1f\x8b", "gzipped twice: unpack it"}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (starts_with(text, kinds[i].start))
            return ea_fail(err, EA_INVALID, "%s: this is %s", name, kinds[i].meaning);
    return EA_OK;
}

/* Says whether all bytes are ASCII, and none is a NUL or a CR: so it is with most files. */
static bool is_plain(const ea_text *text, int threads)
{
    const signed char *bytes = (const signed char *)text->bytes;
    size_t size = text->size;
    unsigned char odd = 0;
#pragma omp parallel for copyin(ea_current) num_threads(threads)                                   \
    reduction(|                                                                                    \
              : odd) if (size > BLOCK_BYTES)
    for (size_t first = 0; first < size; first += BLOCK_BYTES) {
        size_t end = odd ? first : ea_min(first + BLOCK_BYTES, size);
        for (size_t i = first; i < end; i++)
            odd |= (bytes[i] <= 0) | (bytes[i] == '\r');
    }
    return !odd;
}

/* Counts the characters beyond ASCII that are UTF-8 and the bytes that are not. */
static void survey(const ea_text *text, size_t *good, size_t *bad, size_t *first_bad)
{
    const unsigned char *bytes = (const unsigned char *)text->bytes;
    for (size_t i = 0; i < text->size;) {
        uint64_t eight = UINT64_MAX;
        if (i + sizeof eight <= text->size)
            memcpy(&eight, bytes + i, sizeof eight);
        if (!(eight & 0x8080808080808080u) || bytes[i] < 0x80) {
            i += eight & 0x8080808080808080u ? 1 : sizeof eight;
            continue;
        }
        utf8proc_int32_t point;
        utf8proc_ssize_t length =
            utf8proc_iterate(bytes + i, (utf8proc_ssize_t)(text->size - i), &point);
        if (length < 0 && !(*bad)++)
            *first_bad = i;
        *good += length > 0;
        i += length > 0 ? (size_t)length : 1;
    }
}

static const char *wide_encoding(const ea_text *text)
{
    const char *b = text->bytes;
    if (text->size >= 4 && (!memcmp(b, "\xff\xfe\0\0", 4) || !memcmp(b, "\0\0\xfe\xff", 4)))
        return "UTF-32";
    if (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff"))
        return "UTF-16";
    if (text->size >= 4 && !b[0] == !b[2] && !b[1] == !b[3] && !b[0] != !b[1])
        return b[0] ? "UTF-16LE" : "UTF-16BE";
    return NULL;
}

/* Guesses the encoding, and leaves it NULL for UTF-8. */
static ea_status guess_encoding(const ea_text *text, const char *name, const char **encoding,
                                ea_error *err)
{
    size_t good = 0, bad = 0, first_bad = 0;
    *encoding = wide_encoding(text);
    if (*encoding || memchr(text->bytes, '\0', text->size))
        return EA_OK;
    survey(text, &good, &bad, &first_bad);
    if (bad && (good >= bad || starts_with(text, EA_UTF8_MARK)))
        return ea_fail(err, EA_INVALID, "%s:%zu: this line is not UTF-8, though others are", name,
                       line_at(text, first_bad));
    *encoding = bad ? "Windows-1252" : NULL;
    return EA_OK;
}

static ea_status convert(ea_text *text, const char *name, const char *encoding, ea_error *err)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return ea_fail(err, EA_INVALID, "%s: this system knows no encoding \"%s\"", name, encoding);
    size_t left = text->size, room = ea_times(text->size, MOST_GROWTH);
    char *from = text->bytes, *converted = ea_alloc(ea_plus(room, EA_TEXT_SPARE), 1),
         *to = converted;
    bool sound = converted && iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    iconv_close(converter);
    if (!converted)
        return ea_fail(err, EA_INVALID, "out of host memory for %s", name);
    free(text->bytes);
    *text = (ea_text){.bytes = converted, .size = (size_t)(to - converted), .encoding = encoding};
    if (sound)
        return EA_OK;
    return ea_fail(err, EA_INVALID, "%s:%zu: this line is not %s text", name,
                   line_at(text, text->size), encoding);
}

/* Python's csv module writes CR CR LF on Windows, and Excel on a Mac a lone CR. */
static void drop_returns(ea_text *text, const char *from)
{
    const char *end = text->bytes + text->size;
    char *to = text->bytes;
    while (from < end) {
        const char *stop = memchr(from, '\r', (size_t)(end - from));
        size_t length = (size_t)((stop ? stop : end) - from), returns = 0;
        to = (char *)memmove(to, from, length) + length;
        for (from += length; from < end && *from == '\r'; from++)
            returns++;
        if (from == end || *from != '\n')
            to = (char *)memset(to, '\n', returns) + returns;
    }
    text->size = (size_t)(to - text->bytes);
}

static ea_status make_plain(ea_text *text, const char *name, const char *encoding, ea_error *err)
{
    EA_TRY(refuse_known_binary(text, name, err));
    if (!encoding)
        EA_TRY(guess_encoding(text, name, &encoding, err));
    if (encoding)
        EA_TRY(convert(text, name, encoding, err));
    drop_returns(text, text->bytes + (starts_with(text, EA_UTF8_MARK) ? strlen(EA_UTF8_MARK) : 0));
    const char *nul = memchr(text->bytes, '\0', text->size);
    if (nul)
        return ea_fail(err, EA_INVALID, "%s:%zu: expected text, but found a NUL byte", name,
                       line_at(text, (size_t)(nul - text->bytes)));
    return EA_OK;
}

ea_status ea_text_decode(ea_text *text, const char *name, const char *encoding, int threads,
                         ea_error *err)
{
    if (encoding || !is_plain(text, threads))
        EA_TRY(make_plain(text, name, encoding, err));
    if (text->size && text->bytes[text->size - 1] == EA_DOS_END_OF_FILE)
        text->size--;
    if (text->size && text->bytes[text->size - 1] != '\n')
        text->bytes[text->size++] = '\n';
    memset(text->bytes + text->size, 0, EA_TEXT_SPARE - 1);
    return EA_OK;
}
