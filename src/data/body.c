#include "data/body.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/chunk.h"

enum {
    MIN_CHUNK_BYTES = 1 << 17,
    SAMPLE_ROWS = 1000,
    STRAY_WORD_RARITY = 20 /* a column with fewer words than one in this many cells is numeric */
};

typedef struct {
    const ea_header *header;
    ea_table *table;
    ea_chunk *chunks;
    size_t chunk_count;
    int threads;
} body;

static size_t count_lines(const char *at, const char *end)
{
    size_t lines = 0;
    for (; at < end && (at = memchr(at, '\n', (size_t)(end - at))); at++)
        lines++;
    return lines;
}

/* A whole row has a delimiter or a line end for each field. */
static size_t max_rows(size_t lines, size_t bytes, size_t fields)
{
    return ea_min(lines, bytes / fields);
}

size_t ea_body_max_rows(const ea_cursor *cursor, const char *end, size_t fields)
{
    size_t rows = max_rows(count_lines(cursor->at, end), (size_t)(end - cursor->at), fields);
    return rows + (size_t)(end - cursor->at) / MIN_CHUNK_BYTES + 1; /* see split() */
}

/* The start of the first row after `near`. CSV may have line breaks inside quotes, so where it has
 * quotes, the fields from the row at `from` are walked. A fault ends the splitting. */
static const char *next_row(ea_cursor from, const char *near, const char *end)
{
    const char *guess = strchr(near, '\n') + 1;
    if (from.arff || !memchr(from.at, '"', (size_t)(guess - from.at)))
        return guess;
    ea_field field;
    ea_error ignored;
    while (from.at < guess || from.at[-1] != '\n')
        from.at = ea_cursor_field(&from, &field, &ignored) == EA_OK ? from.at + 1 : end;
    free(from.scratch);
    return from.at;
}

/* Each chunk gets a spare row, which a last, broken row may write to. */
static void split(body *b, ea_cursor cursor, const char *end, size_t wanted)
{
    size_t step = (size_t)(end - cursor.at) / wanted, row = 0;
    do {
        bool last = b->chunk_count + 1 == wanted || (size_t)(end - cursor.at) <= step;
        const char *stop = last ? end : next_row(cursor, cursor.at + step, end);
        b->chunks[b->chunk_count++] = (ea_chunk){.start = cursor, .end = stop, .first_row = row};
        if (stop < end) {
            size_t lines = count_lines(cursor.at, stop);
            row += max_rows(lines, (size_t)(stop - cursor.at), b->header->names.count) + 1;
            cursor.line += lines;
        }
        cursor.at = stop;
    } while (cursor.at < end);
}

static ea_status parse(body *b, size_t row_limit, ea_error *err)
{
#pragma omp parallel for num_threads(b->threads) if (b->chunk_count > 1)
    for (size_t k = 0; k < b->chunk_count; k++)
        ea_chunk_parse(&b->chunks[k], b->header, b->table, row_limit);
    for (size_t k = 0; k < b->chunk_count; k++)
        if (b->chunks[k].status != EA_OK) {
            *err = b->chunks[k].error;
            return b->chunks[k].status;
        }
    return EA_OK;
}

/* Makes nominal the numeric columns in which words are common. Says whether there were any. */
static bool promote_wordy_columns(body *b)
{
    bool any = false;
    for (size_t c = 0; c < b->header->names.count; c++) {
        size_t words = 0, known = 0;
        for (size_t k = 0; k < b->chunk_count; k++) {
            words += b->chunks[k].columns[c].words;
            known += b->chunks[k].rows - b->chunks[k].columns[c].missing;
        }
        if (words * STRAY_WORD_RARITY > known) {
            ea_column *column = &b->table->columns[b->header->columns[c].column];
            any = column->nominal = column->guessed = true;
        }
    }
    return any;
}

static ea_status refuse_stray_words(const body *b, ea_error *err)
{
    for (size_t c = 0; c < b->header->names.count; c++)
        for (size_t k = 0; k < b->chunk_count; k++)
            if (b->chunks[k].columns[c].words)
                return ea_chunk_refuse_word(&b->chunks[k], b->header, c, err);
    return EA_OK;
}

static bool labelled(const body *b, const ea_chunk *chunk, size_t row)
{
    return !chunk->unlabelled || !isnan(ea_table_target(b->table)->cells[chunk->first_row + row]);
}

/* Adds the values of a chunk's labelled rows to the column's dictionary. */
static bool gather_values(const body *b, const ea_chunk *chunk, size_t c, ea_dictionary *values)
{
    const ea_chunk_column *part = &chunk->columns[c];
    size_t count = chunk->unlabelled ? chunk->rows : part->values.count;
    for (size_t i = 0; i < count; i++) {
        if (chunk->unlabelled && (!labelled(b, chunk, i) || isnan(part->cells[i])))
            continue;
        ea_word word = part->values.words[chunk->unlabelled ? (size_t)part->cells[i] : i];
        if (ea_dictionary_add(values, word.text, word.length) == EA_ABSENT)
            return false;
    }
    return true;
}

static bool renumber_values(const ea_chunk *chunk, size_t c, const ea_dictionary *values)
{
    const ea_chunk_column *part = &chunk->columns[c];
    double *numbers = ea_alloc(part->values.count, sizeof *numbers);
    if (!numbers)
        return false;
    for (size_t i = 0; i < part->values.count; i++) {
        ea_word word = part->values.words[i];
        numbers[i] = (double)ea_dictionary_find(values, word.text, word.length);
    }
    for (size_t row = 0; row < chunk->rows; row++)
        if (!isnan(part->cells[row]))
            part->cells[row] = numbers[(uint32_t)part->cells[row]];
    free(numbers);
    return true;
}

/* Gives column `c` of the file one dictionary, and closes the gaps between its chunks. */
static bool join_column(const body *b, size_t c)
{
    ea_column *column = &b->table->columns[b->header->columns[c].column];
    for (size_t k = 0; k < b->chunk_count && column->nominal; k++)
        if (!gather_values(b, &b->chunks[k], c, &column->values))
            return false;
    ea_dictionary_sort(&column->values);
    double *to = column->cells;
    for (const ea_chunk *chunk = b->chunks; chunk < b->chunks + b->chunk_count; chunk++) {
        if (column->nominal && !renumber_values(chunk, c, &column->values))
            return false;
        const double *from = chunk->columns[c].cells;
        if (!chunk->unlabelled) {
            to = (double *)memmove(to, from, chunk->rows * sizeof *to) + chunk->rows;
            continue;
        }
        for (size_t row = 0; row < chunk->rows; row++)
            if (labelled(b, chunk, row))
                *to++ = from[row];
    }
    return true;
}

static ea_status join(body *b, ea_error *err)
{
    size_t target = EA_ABSENT;
    bool ok = true;
#pragma omp parallel for num_threads(b->threads) schedule(dynamic) reduction(&& : ok) \
    if (b->chunk_count > 1)
    for (size_t c = 0; c < b->header->names.count; c++) {
        if (b->header->columns[c].column == b->table->attributes)
            target = c;
        else if (b->header->columns[c].column != EA_ABSENT)
            ok = ok && join_column(b, c);
    }
    /* The target comes last, as it tells the others which rows to keep. */
    if (!ok || (target != EA_ABSENT && !join_column(b, target)))
        return ea_no_memory(err, b->chunks->start.path);
    b->table->rows = 0;
    for (size_t k = 0; k < b->chunk_count; k++) {
        b->table->rows += b->chunks[k].rows - b->chunks[k].unlabelled;
        b->table->unlabelled += b->chunks[k].unlabelled;
    }
    return EA_OK;
}

static ea_status read_chunks(body *b, ea_chunk *sample, ea_error *err)
{
    if (!sample->start.arff) { /* a look at the first rows nearly always saves the second pass */
        body first = {b->header, b->table, sample, 1, 1};
        EA_TRY(parse(&first, SAMPLE_ROWS, err));
        promote_wordy_columns(&first);
    }
    do
        EA_TRY(parse(b, SIZE_MAX, err));
    while (promote_wordy_columns(b));
    EA_TRY(refuse_stray_words(b, err));
    return join(b, err);
}

ea_status ea_body_read(const ea_cursor *cursor, const char *end, const ea_header *header,
                       int threads, ea_table *table, ea_error *err)
{
    size_t wanted = ea_min((size_t)threads, (size_t)(end - cursor->at) / MIN_CHUNK_BYTES + 1);
    body b = {header, table, calloc(wanted, sizeof(ea_chunk)), 0, threads};
    if (!b.chunks)
        return ea_no_memory(err, cursor->path);
    ea_chunk sample = {.start = *cursor, .end = end};
    sample.start.scratch = NULL;
    split(&b, sample.start, end, wanted);
    ea_status status = read_chunks(&b, &sample, err);
    ea_chunk_clear(&sample, header);
    for (size_t k = 0; k < b.chunk_count; k++)
        ea_chunk_clear(&b.chunks[k], header);
    free(b.chunks);
    return status;
}
