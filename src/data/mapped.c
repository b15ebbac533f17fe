/* Maps a file in place of copying it, so that only the stretches being read take memory. One pass
 * notes what each stretch has, which spares later searches from reading it. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utf8proc.h>

#include "base/context.h"
#include "base/memory.h"
#include "cluster/cluster.h"
#include "data/text.h"

/* A stretch's word has its count of lines in the low half, and these flags above that. */
#define QUOTE ((uint64_t)1 << 32)
#define COMMA ((uint64_t)1 << 33)
#define BRACE ((uint64_t)1 << 34)
#define UNFIT ((uint64_t)1 << 35) /* it has a NUL or a CR, or is not UTF-8 */

enum { LONGEST_CHARACTER = 4 };

static bool is_utf8(const ea_text *text, size_t first, size_t end)
{
    const unsigned char *bytes = (const unsigned char *)text->bytes;
    for (int back = 1; back < LONGEST_CHARACTER && first && (bytes[first] & 0xc0) == 0x80; back++)
        first--;
    for (size_t i = first; i < end;) {
        uint64_t eight;
        memcpy(&eight, bytes + i, sizeof eight);
        if (!(eight & 0x8080808080808080u) || bytes[i] < 0x80) {
            i += eight & 0x8080808080808080u ? 1 : sizeof eight;
            continue;
        }
        utf8proc_int32_t point;
        utf8proc_ssize_t length = utf8proc_iterate(bytes + i, LONGEST_CHARACTER, &point);
        if (length < 0)
            return false;
        i += (size_t)length;
    }
    return true;
}

static uint64_t survey_stretch(const ea_text *text, size_t first)
{
    size_t size = ea_min(EA_STRETCH_BYTES, text->size - first);
    const char *at = text->bytes + first;
    unsigned char odd = 0;
    for (size_t i = 0; i < size; i++)
        odd |= ((signed char)at[i] <= 0) | (at[i] == '\r');
    if (odd &&
        (memchr(at, 0, size) || memchr(at, '\r', size) || !is_utf8(text, first, first + size)))
        return UNFIT;
    return ea_count_lines(at, at + size) | (memchr(at, '"', size) ? QUOTE : 0) |
           (memchr(at, ',', size) ? COMMA : 0) | (memchr(at, '{', size) ? BRACE : 0);
}

static void survey(const ea_text *text, size_t first, size_t end, int threads)
{
    uint64_t flags = 0;
#pragma omp parallel for copyin(ea_current) num_threads(threads) firstprivate(flags)
    for (size_t s = first; s < end; s++) {
        if (flags & UNFIT || ea_current->interrupted)
            continue;
        const char *at = text->bytes + s * EA_STRETCH_BYTES;
        flags = text->stretches[s] = survey_stretch(text, s * EA_STRETCH_BYTES);
        ea_text_release(text, at, at + ea_min(EA_STRETCH_BYTES, text->size - s * EA_STRETCH_BYTES));
    }
}

/* The file lies over a longer run of zeros. The end of its last line is ours to write. */
static void map_file(int file, size_t size, ea_text *text)
{
    size_t room = size + EA_TEXT_SPARE, page = (size_t)sysconf(_SC_PAGESIZE);
    size_t last_page = (size - 1) / page * page;
    char *bytes = mmap(NULL, room, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return;
    *text = (ea_text){.bytes = bytes,
                      .size = size,
                      .mapped_bytes = room,
                      .stretches = calloc(size / EA_STRETCH_BYTES + 1, sizeof *text->stretches)};
    if (!text->stretches ||
        mmap(bytes, last_page, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0) == MAP_FAILED ||
        mprotect(bytes + last_page, room - last_page, PROT_READ | PROT_WRITE) ||
        pread(file, bytes + last_page, size - last_page, (off_t)last_page) !=
            (ssize_t)(size - last_page) ||
        bytes[size - 1] == EA_DOS_END_OF_FILE) {
        ea_text_clear(text);
        return;
    }
    if (bytes[size - 1] != '\n')
        bytes[text->size++] = '\n';
    text->start = memcmp(bytes, EA_UTF8_MARK, strlen(EA_UTF8_MARK)) ? 0 : strlen(EA_UTF8_MARK);
}

/* Opening a pipe would take its writer from the reading that follows. */
static void map_path(const char *path, ea_text *text)
{
    struct stat about;
    if (!strcmp(path, "-") || stat(path, &about) || !S_ISREG(about.st_mode) ||
        about.st_size < EA_STRETCH_BYTES)
        return;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    if (!fstat(file, &about) && about.st_size >= EA_STRETCH_BYTES)
        map_file(file, (size_t)about.st_size, text);
    close(file);
}

/* Says whether every rank has mapped a file of the same size. */
static ea_status agree_on_size(const ea_text *text, bool *alike, ea_error *err)
{
    size_t *sizes;
    EA_TRY(ea_cluster_gather(&text->size, sizeof text->size, (void **)&sizes, NULL, err));
    for (int r = 0; r < ea_cluster.size; r++)
        *alike &= sizes[r] == text->size;
    free(sizes);
    return EA_OK;
}

ea_status ea_text_map(const char *path, int threads, bool together, ea_text *text, ea_error *err)
{
    *text = (ea_text){0};
    map_path(path, text);
    if (together)
        EA_TRY(agree_on_size(text, &together, err));
    if (!text->bytes)
        return EA_OK;
    size_t count = ea_ceil_div(text->size, EA_STRETCH_BYTES);
    survey(text, together ? ea_share_start(count, ea_cluster.rank) : 0,
           together ? ea_share_start(count, ea_cluster.rank + 1) : count, threads);
    EA_TRY(ea_poll_interrupt(err));
    if (together)
        EA_TRY(ea_cluster_sum(text->stretches, count, err));
    for (size_t s = 0; text->bytes && s < count; s++)
        if (text->stretches[s] & UNFIT)
            ea_text_clear(text);
    return EA_OK;
}

/* Finds the whole stretches in a range, and says whether there are any. */
static bool find_stretches(const ea_text *text, const char *at, const char *end, size_t *first,
                           size_t *beyond)
{
    *first = ea_ceil_div((size_t)(at - text->bytes), EA_STRETCH_BYTES);
    *beyond = (size_t)(end - text->bytes) / EA_STRETCH_BYTES;
    return text->stretches && *first < *beyond;
}

size_t ea_text_lines(const ea_text *text, const char *at, const char *end)
{
    size_t first, beyond;
    if (!find_stretches(text, at, end, &first, &beyond))
        return ea_count_lines(at, end);
    size_t lines = ea_count_lines(at, text->bytes + first * EA_STRETCH_BYTES) +
                   ea_count_lines(text->bytes + beyond * EA_STRETCH_BYTES, end);
    for (size_t s = first; s < beyond; s++)
        lines += (uint32_t)text->stretches[s];
    return lines;
}

bool ea_text_has(const ea_text *text, const char *at, const char *end, char sign)
{
    size_t first, beyond;
    if (!find_stretches(text, at, end, &first, &beyond))
        return memchr(at, sign, (size_t)(end - at));
    for (size_t s = first; s < beyond; s++)
        if (text->stretches[s] & (sign == '"' ? QUOTE : sign == ',' ? COMMA : BRACE))
            return true;
    const char *tail = text->bytes + beyond * EA_STRETCH_BYTES;
    return memchr(at, sign, (size_t)(text->bytes + first * EA_STRETCH_BYTES - at)) ||
           memchr(tail, sign, (size_t)(end - tail));
}

/* The system maps some pages around each that is touched, so two stretches behind go again. */
void ea_text_release(const ea_text *text, const char *at, const char *end)
{
    if (!text->mapped_bytes)
        return;
    size_t first = (size_t)(at - text->bytes) / EA_STRETCH_BYTES;
    size_t last_byte = text->mapped_bytes - EA_TEXT_SPARE - 1; /* whose page is not the file's */
    size_t beyond = ea_min((size_t)(end - text->bytes), last_byte) / EA_STRETCH_BYTES;
    if (first >= beyond)
        return;
    first -= ea_min(first, 2);
    madvise(text->bytes + first * EA_STRETCH_BYTES, (beyond - first) * EA_STRETCH_BYTES,
            MADV_DONTNEED);
}
