#include "data/body.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/context.h"
#include "base/memory.h"
#include "cluster/cluster.h"
#include "data/chunk.h"
#include "data/codes.h"
#include "data/share.h"
#include "data/text.h"

enum {
    MIN_CHUNK_BYTES = 1 << 17,
    GLANCE_BYTES = 1 << 19,
    MIN_BYTES_A_COLUMN = 32, /* as a chunk takes memory for every column */
    STRAY_WORD_RARITY = 20   /* a column with fewer words than one in this many cells is numeric */
};

/* Finds the start of the first row after `near`. CSV may have line breaks inside quotes, so if it
 * has quotes, this walks the fields from the row at `from`. A fault ends the splitting. */
static const char *next_row(ea_cursor from, const char *near, const char *end)
{
    const char *guess = strchr(near, '\n') + 1;
    if (from.arff || !ea_text_has(from.text, from.at, guess, '"'))
        return guess;
    ea_field field;
    ea_error ignored;
    from.raw = true;
    for (const char *released = from.at; from.at < guess || from.at[-1] != '\n';) {
        from.at = ea_cursor_field(&from, &field, &ignored) == EA_OK ? from.at + 1 : end;
        if (from.at - released > EA_STRETCH_BYTES) {
            ea_text_release(from.text, released, from.at);
            released = from.at;
        }
    }
    return from.at;
}

/* A dense row has a delimiter or a line end for each field. */
static void place_chunks(ea_body *b, size_t line)
{
#pragma omp parallel for copyin(ea_current) num_threads(b->threads) if (b->chunk_count > 1)
    for (size_t k = 0; k < b->chunk_count; k++)
        b->chunks[k].rows = ea_text_lines(b->start.text, b->chunks[k].start.at, b->chunks[k].end);
    for (ea_chunk *chunk = b->chunks; chunk < b->chunks + b->chunk_count; chunk++) {
        size_t lines = chunk->rows, bytes = (size_t)(chunk->end - chunk->start.at);
        chunk->start.line = line;
        chunk->most_rows = ea_min(lines, bytes / (b->braces ? 1 : b->header->names.count));
        line += lines;
        b->max_rows += chunk->most_rows;
    }
}

static const char *share_mark(const char *first, const char *last, int rank)
{
    return first + ea_share_start((size_t)(last - first), rank);
}

/* Finds where the rows of a rank end, which begin at the cursor. */
static const char *share_end(ea_cursor from, const char *first, const char *last, int rank)
{
    const char *near = share_mark(first, last, rank + 1);
    return near >= last ? last : near < from.at ? from.at : next_row(from, near, last);
}

static const char *line_after(const char *near, const char *last)
{
    return near < last ? strchr(near, '\n') + 1 : last;
}

/* Narrows the text to this rank's rows. Each rank supposes that no quoted cell spans the line break
 * at which it begins, and checks that for the next rank. If one does, they walk from the start. */
static ea_status take_share(ea_cursor *cursor, const char **end, ea_error *err)
{
    const char *first = cursor->at, *last = *end;
    int rank = ea_cluster.rank;
    cursor->at = rank ? line_after(share_mark(first, last, rank), last) : first;
    *end = share_end(*cursor, first, last, rank);
    uint64_t misses = *end != line_after(share_mark(first, last, rank + 1), last);
    EA_TRY(ea_cluster_sum(&misses, 1, err));
    for (int r = 0; misses && r <= rank; r++) {
        cursor->at = r ? *end : first;
        *end = share_end(*cursor, first, last, r);
    }
    cursor->line += ea_text_lines(cursor->text, first, cursor->at);
    return EA_OK;
}

static ea_status split(const ea_cursor *cursor, const char *end, ea_body *b, ea_error *err)
{
    size_t bytes = (size_t)(end - cursor->at);
    size_t least = ea_max(MIN_CHUNK_BYTES, MIN_BYTES_A_COLUMN * b->header->names.count);
    size_t wanted = ea_min((size_t)b->threads, bytes / least + 1), step = bytes / wanted;
    b->chunks = calloc(wanted, sizeof *b->chunks);
    if (!b->chunks)
        return ea_no_memory(err, cursor->path);
    ea_cursor start = *cursor;
    do {
        bool last = b->chunk_count + 1 == wanted || (size_t)(end - start.at) <= step;
        const char *stop = last ? end : next_row(start, start.at + step, end);
        b->chunks[b->chunk_count++] = (ea_chunk){.start = start, .end = stop};
        start.at = stop;
    } while (start.at < end);
    place_chunks(b, cursor->line);
    return EA_OK;
}

ea_status ea_body_split(const ea_cursor *cursor, const char *end, ea_body *b, ea_error *err)
{
    ea_cursor own = b->start = *cursor;
    if (b->glance && end - cursor->at > GLANCE_BYTES)
        end = next_row(*cursor, cursor->at + GLANCE_BYTES, end);
    b->end = end;
    b->braces = cursor->arff && ea_text_has(cursor->text, cursor->at, end, '{');
    b->shared &= !b->braces && !b->weighted && ea_cluster.size > 1;
    if (b->shared)
        EA_TRY(take_share(&own, &end, err));
    b->room_bytes = ea_physical_memory();
    return split(&own, end, b, err);
}

static ea_status parse(ea_body *b, size_t row_limit, ea_error *err)
{
#pragma omp parallel for num_threads(b->threads) if (b->chunk_count > 1) copyin(ea_current)
    for (size_t k = 0; k < b->chunk_count; k++)
        ea_chunk_parse(&b->chunks[k], b, row_limit);
    for (size_t k = 0; k < b->chunk_count; k++)
        if (b->chunks[k].status != EA_OK) {
            *err = b->chunks[k].error;
            return b->chunks[k].status;
        }
    return EA_OK;
}

bool ea_retype(ea_column *column, const ea_file_column *source, const uint64_t *counts)
{
    uint64_t words = counts[EA_WORDS];
    if (words && counts[EA_DATES] == counts[EA_KNOWN])
        return column->date = true;
    if (source->kind != EA_UNDECLARED)
        return false;
    bool dated = column->date || source->declared == EA_DATE;
    if (words * STRAY_WORD_RARITY > counts[EA_KNOWN] || (words && dated)) {
        column->date = false;
        return column->nominal = true;
    }
    if (!counts[EA_PADDED] && !counts[EA_LONG])
        return false;
    column->codes = counts[EA_PADDED] ? EA_LEADING_ZEROS : EA_LONG_INTEGERS;
    return column->nominal = true;
}

/* Says whether any column has changed its type, so that the rows must be parsed again. */
static ea_status choose_types(ea_body *b, bool *any, ea_error *err)
{
    size_t count = b->header->names.count;
    uint64_t(*counts)[EA_COUNTS] = calloc(count, sizeof *counts);
    if (!counts)
        return ea_no_memory(err, b->start.path);
    for (const ea_chunk *chunk = b->chunks; chunk < b->chunks + b->chunk_count; chunk++)
        for (size_t c = 0; c < count; c++) {
            for (size_t i = 0; i < EA_KNOWN; i++)
                counts[c][i] += chunk->columns[c].counts[i];
            counts[c][EA_KNOWN] += chunk->rows - chunk->columns[c].missing;
        }
    ea_status status = b->shared ? ea_cluster_sum(*counts, EA_COUNTS * count, err) : EA_OK;
    *any = false;
    for (size_t c = 0; c < count; c++) {
        ea_file_column *source = &b->header->columns[c];
        source->known = counts[c][EA_KNOWN];
        if (source->column != EA_ABSENT)
            *any |= ea_retype(&b->table->columns[source->column], source, counts[c]);
    }
    free(counts);
    return status;
}

static ea_status refuse_stray_words(const ea_body *b, ea_error *err)
{
    for (size_t c = 0; c < b->header->names.count; c++)
        for (size_t k = 0; k < b->chunk_count; k++)
            if (b->chunks[k].columns[c].counts[EA_WORDS])
                return ea_chunk_refuse_word(&b->chunks[k], b->header, c, err);
    return EA_OK;
}

/* Adds the values of a chunk's labelled rows to the column's dictionary. */
static bool gather_values(const ea_chunk *chunk, size_t c, ea_dictionary *values)
{
    const ea_chunk_column *part = &chunk->columns[c];
    ea_cell_scan cells = {.cells = &part->cells};
    size_t count = chunk->unlabelled ? part->cells.rows : part->values.count;
    for (size_t i = 0; i < count; i++) {
        double value = chunk->unlabelled ? ea_scan_cell(&cells, i) : (double)i;
        if (isnan(value))
            continue;
        ea_word word = part->values.words[(size_t)value];
        if (ea_dictionary_add(values, word.text, word.length) == EA_ABSENT)
            return false;
    }
    return true;
}

static bool renumber_values(ea_chunk_column *part, const ea_dictionary *values)
{
    double *numbers = ea_alloc(part->values.count, sizeof *numbers);
    if (!numbers)
        return false;
    for (size_t i = 0; i < part->values.count; i++) {
        ea_word word = part->values.words[i];
        numbers[i] = (double)ea_dictionary_find(values, word.text, word.length);
    }
    bool ok = ea_cells_translate(&part->cells, numbers);
    free(numbers);
    return ok;
}

/* Gives column `c` of the file one dictionary, and the cells of all chunks. */
static bool join_column(const ea_body *b, size_t c)
{
    ea_column *column = &b->table->columns[b->header->columns[c].column];
    for (size_t k = 0; k < b->chunk_count && column->nominal; k++)
        if (!gather_values(&b->chunks[k], c, &column->values))
            return false;
    ea_dictionary_sort(&column->values);
    for (size_t k = 0; k < b->chunk_count; k++) {
        ea_chunk_column *part = &b->chunks[k].columns[c];
        if ((column->nominal && !renumber_values(part, &column->values)) ||
            !ea_cells_join(&column->cells, &part->cells))
            return false;
        column->missing += part->missing;
        column->unread += part->unread;
    }
    return column->codes == EA_NO_CODES ||
           ea_codes_settle(column, b->header->columns[c].known, &b->start);
}

static bool join_rows(const ea_body *b)
{
    ea_table *table = b->table;
    bool row_weights = false;
    table->rows = 0;
    for (const ea_chunk *chunk = b->chunks; chunk < b->chunks + b->chunk_count; chunk++) {
        for (size_t i = 0; i < chunk->lines.count; i++) {
            ea_jump jump = chunk->lines.jumps[i];
            if (!ea_lines_add(&table->lines, table->rows + jump.row, jump.line))
                return false;
        }
        table->rows += chunk->rows - chunk->unlabelled;
        table->unlabelled += chunk->unlabelled;
        row_weights |= chunk->row_weights;
    }
    if (!table->weights || b->weighted)
        return true;
    for (size_t k = 0; k < b->chunk_count; k++)
        if (!ea_cells_join(&table->columns[table->attributes + 1].cells, &b->chunks[k].weights))
            return false;
    return row_weights || ea_table_drop_weights(table);
}

static ea_status join(ea_body *b, ea_error *err)
{
    bool ok = true;
#pragma omp parallel for copyin(ea_current) num_threads(b->threads) schedule(dynamic) reduction(&& : ok) \
    if (b->chunk_count > 1)
    for (size_t c = 0; c < b->header->names.count; c++)
        ok = ok && (b->header->columns[c].column == EA_ABSENT || join_column(b, c));
    if (!ok || !join_rows(b))
        return ea_no_memory(err, b->chunks->start.path);
    return EA_OK;
}

/* A look at the first rows nearly always saves a second pass over them all. */
static ea_status look_ahead(const ea_body *b, ea_error *err)
{
    ea_chunk sample = {
        .start = b->start, .end = b->end, .most_rows = ea_min(EA_TYPE_SAMPLE_ROWS, b->max_rows)};
    ea_body first = *b;
    first.chunks = &sample;
    first.chunk_count = 1;
    first.shared = false;
    first.room_bytes = SIZE_MAX;
    ea_status status = parse(&first, EA_TYPE_SAMPLE_ROWS, err);
    bool any;
    if (status == EA_OK)
        status = choose_types(&first, &any, err);
    ea_chunk_clear(&sample, b->header);
    return status;
}

/* A text that is a copy cannot be read there again. */
static void forget_text(const char *from, const char *to)
{
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    size_t skipped = ea_round_up((uintptr_t)from, page) - (uintptr_t)from;
    if (to > from && (size_t)(to - from) > skipped)
        madvise((void *)(from + skipped), ((size_t)(to - from) - skipped) / page * page,
                MADV_DONTNEED);
}

/* Gives each nominal column the values of all ranks, before its cells are numbered by them. */
static ea_status unite_values(const ea_body *b, ea_error *err)
{
    for (size_t c = 0; c < b->header->names.count; c++) {
        size_t own = b->header->columns[c].column;
        if (own == EA_ABSENT || !b->table->columns[own].nominal)
            continue;
        for (size_t k = 0; k < b->chunk_count; k++)
            if (!gather_values(&b->chunks[k], c, &b->table->columns[own].values))
                return ea_no_memory_final(err, b->start.path);
        EA_TRY(ea_dictionary_unite(&b->table->columns[own].values, err));
    }
    return EA_OK;
}

static ea_status finish_share(ea_table *table, ea_error *err)
{
    uint64_t *counts = ea_alloc(table->attributes + 2, sizeof *counts);
    if (!counts)
        return ea_no_memory_final(err, "a table");
    for (size_t c = 0; c <= table->attributes; c++)
        counts[c + 1] = table->columns[c].missing;
    counts[0] = table->unlabelled;
    ea_status status = ea_cluster_sum(counts, table->attributes + 2, err);
    for (size_t c = 0; c <= table->attributes; c++)
        table->columns[c].missing = counts[c + 1];
    table->unlabelled = counts[0];
    free(counts);
    return status == EA_OK ? ea_table_declare_share(table, err) : status;
}

ea_status ea_body_read(ea_body *b, ea_table *table, ea_error *err)
{
    b->table = table;
    if (!b->chunks->start.arff)
        EA_TRY(look_ahead(b, err));
    if (b->shared && !b->start.text->mapped_bytes) {
        forget_text(b->start.at, b->chunks->start.at);
        forget_text(b->chunks[b->chunk_count - 1].end + 1, b->end);
    }
    for (bool again = true; again;) {
        EA_TRY(parse(b, SIZE_MAX, err));
        EA_TRY(choose_types(b, &again, err));
    }
    EA_TRY(refuse_stray_words(b, err));
    for (size_t k = 0; k < b->chunk_count; k++)
        if (b->chunks[k].rows > b->chunks[k].most_rows)
            return ea_fail(err, EA_INVALID, "%s: the file changed while it was read",
                           b->start.path);
    if (b->shared)
        EA_TRY(unite_values(b, err));
    EA_TRY(join(b, err));
    return b->shared ? finish_share(table, err) : EA_OK;
}

void ea_body_clear(ea_body *b)
{
    for (size_t k = 0; k < b->chunk_count; k++)
        ea_chunk_clear(&b->chunks[k], b->header);
    free(b->chunks);
}
