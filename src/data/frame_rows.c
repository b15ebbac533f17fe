/* Reads a frame into a table. Threads first copy all numbers and dates, sharing out the rows, and
 * then finish the columns, sharing out those. */
#include <math.h>
#include <stdlib.h>

#include "base/context.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "data/date.h"
#include "data/frame.h"

enum {
    BLOCK_ROWS = 1 << 14, /* a task copies this many rows of a group of pieces */
    GROUP_PIECES = 64,
    PACKED_TILE_ROWS = 2048, /* a tile is checked while it is in the first cache */
    STRIDED_TILE_ROWS = 256, /* and the next column of a row-major matrix finds its lines there */
    CELLS_A_THREAD = 1 << 16
};

static const double first_date = -62135596800, last_date = 253402300800; /* years 1 and 10000 */

typedef struct {
    const ea_frame_piece *piece;
    ea_intake *intake;
    double *to;
} copy;

typedef struct {
    const copy *copies;
    size_t count, blocks;
} copying;

static void copy_tile(const copy *c, size_t first, size_t count)
{
    double *cells = c->to + first, missing = 0, extreme = 0; /* as doubles, they go in vectors */
    double least = c->piece->ticks_per_day ? first_date : -0x1p53 + 1;
    double beyond = c->piece->ticks_per_day ? last_date : 0x1p53;
    ea_piece_numbers(c->piece, first, count, cells);
#pragma omp simd reduction(+ : missing, extreme)
    for (size_t i = 0; i < count; i++) {
        missing += cells[i] != cells[i] ? 1 : 0;
        extreme += (cells[i] < least ? 1.0 : 0.0) + (cells[i] >= beyond ? 1.0 : 0.0);
    }
    if (missing)
        __atomic_fetch_add(&c->intake->column->missing, (size_t)missing, __ATOMIC_RELAXED);
    if (extreme)
        __atomic_store_n(&c->intake->extreme, true, __ATOMIC_RELAXED);
}

static void copy_block(const void *context, size_t task)
{
    const copying *all = context;
    size_t group = task / all->blocks * GROUP_PIECES, start = task % all->blocks * BLOCK_ROWS;
    const copy *first = all->copies + group,
               *end = first + ea_min(GROUP_PIECES, all->count - group);
    bool packed = (size_t)labs(first->piece->stride) <= sizeof(double);
    size_t tile = packed ? PACKED_TILE_ROWS : STRIDED_TILE_ROWS;
    for (size_t row = start; row < start + BLOCK_ROWS && !ea_current->interrupted; row += tile)
        for (const copy *c = first; c < end; c++)
            if (row < c->piece->rows)
                copy_tile(c, row, ea_min(tile, c->piece->rows - row));
}

/* Each thread gets consecutive blocks, so that it alone faults in most of the pages it writes. */
static ea_status copy_numbers(ea_intake *intakes, size_t count, int threads, ea_error *err)
{
    size_t pieces = 0, longest = 0;
    for (size_t i = 0; i < count; i++)
        pieces += (size_t)(intakes[i].end - intakes[i].first);
    copy *copies = ea_alloc(pieces, sizeof *copies);
    if (!copies)
        return ea_no_memory(err, "a table");
    copying all = {.copies = copies};
    for (ea_intake *intake = intakes; intake < intakes + count; intake++) {
        double *to = intake->column->cells;
        for (const ea_frame_piece *p = intake->first; intake->copied && p < intake->end; p++) {
            copies[all.count++] = (copy){p, intake, to};
            to += p->rows;
            longest = ea_max(longest, p->rows);
        }
    }
    all.blocks = ea_ceil_div(longest, BLOCK_ROWS);
    ea_parallel(threads, all.blocks * ea_ceil_div(all.count, GROUP_PIECES), copy_block, &all);
    free(copies);
    return ea_poll_interrupt(err);
}

/* The user's words for a missing value may be numbers, such as -999 or inf, or dates. */
static void blank_missing_numbers(const ea_intake *intake)
{
    const ea_dictionary *words = &intake->file->missing.anywhere;
    ea_column *column = intake->column;
    for (const ea_word *word = words->words; word < words->words + words->count; word++) {
        char *end;
        double number = strtod(word->text, &end);
        if (column->date ? !ea_date_parse(word->text, word->length, &number)
                         : *end || !word->length)
            continue;
        for (size_t row = 0; row < intake->file->frame->rows; row++)
            if (column->cells[row] == number) {
                column->cells[row] = NAN;
                column->missing++;
            }
    }
}

static ea_status refuse_extremes(const ea_intake *intake, ea_error *err)
{
    ea_column *column = intake->column;
    for (size_t row = 0; row < intake->file->frame->rows; row++) {
        double cell = column->cells[row];
        if (!(column->date ? cell < first_date || cell >= last_date : isinf(cell)))
            continue;
        if (intake->kind == EA_NUMERIC_OR_MISSING || intake->kind == EA_DATE_OR_MISSING) {
            column->cells[row] = NAN;
            column->missing++;
            column->unread++;
        } else if (column->date) {
            return ea_intake_fail(intake, row, err, "expected a date in the years 1 to 9999");
        } else {
            return ea_intake_fail(intake, row, err,
                                  "expected a finite number, got %g (if that means a missing "
                                  "value, list it in missing=)",
                                  cell);
        }
    }
    return EA_OK;
}

static ea_status check_weights(const ea_intake *intake, ea_error *err)
{
    const double *weights = intake->column->cells;
    for (size_t row = 0; row < intake->file->frame->rows; row++) {
        if (weights[row] >= 0 || (intake->labels && isnan(intake->labels[row])))
            continue;
        if (isnan(weights[row]))
            return ea_intake_fail(intake, row, err, "the weight is missing");
        return ea_intake_fail(intake, row, err, "expected a weight of at least 0, got %g",
                              weights[row]);
    }
    return EA_OK;
}

static ea_status finish_column(const ea_intake *intake, ea_error *err)
{
    bool may_be_codes = intake->extreme && intake->kind == EA_UNDECLARED && !intake->column->date &&
                        !ea_cell_is_float(intake->first->type);
    if (!intake->copied || may_be_codes)
        return ea_intake_words(intake, err);
    if (intake->file->missing.given)
        blank_missing_numbers(intake);
    if (intake->extreme)
        EA_TRY(refuse_extremes(intake, err));
    ea_intake_skip_rows(intake);
    return EA_OK;
}

/* If several fail, the first one's error is told, whatever the threads. */
static ea_status finish_columns(const ea_intake *intakes, size_t count, int threads, ea_error *err)
{
    size_t failed = count;
    ea_status status = EA_OK;
#pragma omp parallel for copyin(ea_current) num_threads(threads) schedule(dynamic) if (threads > 1)
    for (size_t i = 0; i < count; i++) {
        ea_error own;
        ea_status outcome = finish_column(&intakes[i], &own);
        if (outcome == EA_OK)
            continue;
#pragma omp critical(ea_frame_failure)
        if (i < failed)
            failed = i, status = outcome, *err = own;
    }
    return status;
}

static bool can_copy(const ea_intake *intake, bool dated)
{
    for (const ea_frame_piece *p = intake->first; p < intake->end; p++)
        if (!ea_cell_is_number(p->type) || p->categories || (p->ticks_per_day != 0) != dated)
            return false;
    if (intake->kind == EA_UNDECLARED || intake->kind == EA_NUMERIC_OR_DATE)
        return true;
    if (dated)
        return intake->kind == EA_DATE || intake->kind == EA_DATE_OR_MISSING;
    return !intake->column->nominal && !intake->column->date;
}

static ea_intake intake_of(const ea_file *file, size_t source, ea_column *column)
{
    const ea_frame *frame = file->frame;
    ea_intake intake = {.file = file,
                        .first = frame->pieces + frame->starts[source],
                        .end = frame->pieces + frame->starts[source + 1],
                        .kind = file->header.columns[source].kind,
                        .column = column};
    bool dated = intake.first->ticks_per_day;
    intake.copied = can_copy(&intake, dated);
    column->date |= intake.copied && dated;
    return intake;
}

/* Reads the target, which says which rows are kept. A label is the user's choice, so like a quoted
 * cell, it is not missing just because it reads NA. */
static ea_status read_labels(ea_intake *target, ea_table *table, ea_error *err)
{
    if (target->column->nominal)
        target->kind = EA_STRING;
    EA_TRY(copy_numbers(target, 1, 1, err));
    EA_TRY(finish_column(target, err));
    table->unlabelled = target->column->missing;
    target->labels = table->unlabelled ? target->column->cells : NULL;
    return EA_OK;
}

static ea_status read_weights(ea_intake *weights, const double *labels, ea_error *err)
{
    EA_TRY(copy_numbers(weights, 1, 1, err));
    EA_TRY(finish_column(weights, err));
    weights->labels = labels;
    EA_TRY(check_weights(weights, err));
    ea_intake_skip_rows(weights);
    return EA_OK;
}

/* A row's "line" is its index plus 1. */
static bool number_rows(ea_table *table, const double *labels)
{
    if (!labels)
        return ea_lines_add(&table->lines, 0, 1);
    for (size_t row = 0, kept = 0; row < table->rows; row++)
        if (!isnan(labels[row]) && !ea_lines_add(&table->lines, kept++, row + 1))
            return false;
    return true;
}

static ea_status read_attributes(const ea_file *file, const ea_plan *plan, ea_table *table,
                                 const double *labels, ea_error *err)
{
    size_t count = plan->attributes;
    int threads = (int)ea_min((size_t)file->threads, table->rows * count / CELLS_A_THREAD + 1);
    ea_intake *intakes = ea_alloc(count, sizeof *intakes);
    if (!intakes)
        return ea_no_memory(err, "a table");
    for (size_t a = 0; a < count; a++) {
        intakes[a] = intake_of(file, plan->sources[a], &table->columns[a]);
        intakes[a].labels = labels;
    }
    ea_status status = copy_numbers(intakes, count, threads, err);
    if (status == EA_OK)
        status = finish_columns(intakes, count, threads, err);
    free(intakes);
    return status;
}

ea_status ea_frame_read(const ea_file *file, const ea_plan *plan, ea_table *table, ea_error *err)
{
    size_t last = plan->attributes;
    ea_intake target = {.file = file, .column = &table->columns[last]};
    if (plan->sources[last] != EA_ABSENT) {
        target = intake_of(file, plan->sources[last], target.column);
        EA_TRY(read_labels(&target, table, err));
    }
    if (table->weights) {
        ea_intake weights = intake_of(file, plan->sources[last + 1], &table->columns[last + 1]);
        EA_TRY(read_weights(&weights, target.labels, err));
    }
    EA_TRY(read_attributes(file, plan, table, target.labels, err));
    if (!number_rows(table, target.labels))
        return ea_no_memory(err, "a table");
    table->rows = ea_intake_skip_rows(&target);
    return EA_OK;
}
