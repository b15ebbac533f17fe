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
    /* The next column of a row-major matrix finds the lines of so many rows in the cache. */
    STRIDED_SEGMENT_ROWS = 1024,
    CELLS_A_THREAD = 1 << 16
};

static const double first_date = -62135596800, last_date = 253402300800; /* years 1 and 10000 */

typedef struct {
    const ea_frame_piece *piece;
    ea_intake *intake;
    ea_segment *to;
} copy;

typedef struct {
    const copy *copies;
    size_t count, blocks, segment_rows;
    bool *failed;
} copying;

static void note_cells(const copy *c, const double *cells, size_t count)
{
    double missing = 0, extreme = 0; /* as doubles, they go in vectors */
    double least = c->piece->ticks_per_day ? first_date : -0x1p53 + 1;
    double beyond = c->piece->ticks_per_day ? last_date : 0x1p53;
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

static bool copy_segment(const copy *c, size_t first, size_t count, ea_segment *segment)
{
    ea_pool *pool = &c->intake->column->cells.pool;
    double cells[EA_SEGMENT_ROWS];
    if (c->piece->type != EA_CELL_FLOAT32) {
        ea_piece_numbers(c->piece, first, count, cells);
        note_cells(c, cells, count);
        return ea_segment_pack(cells, count, pool, segment);
    }
    float floats[EA_SEGMENT_ROWS];
    ea_piece_floats(c->piece, first, count, floats);
    for (size_t i = 0; i < count; i++)
        cells[i] = floats[i];
    note_cells(c, cells, count);
    return ea_segment_pack_floats(floats, count, pool, segment);
}

static void copy_block(const void *context, size_t task)
{
    const copying *all = context;
    size_t group = task / all->blocks * GROUP_PIECES, start = task % all->blocks * BLOCK_ROWS;
    const copy *first = all->copies + group,
               *end = first + ea_min(GROUP_PIECES, all->count - group);
    size_t step = all->segment_rows;
    for (size_t row = start; row < start + BLOCK_ROWS && !ea_current->interrupted; row += step)
        for (const copy *c = first; c < end; c++)
            if (row < c->piece->rows &&
                !copy_segment(c, row, ea_min(step, c->piece->rows - row), c->to + row / step))
                __atomic_store_n(all->failed, true, __ATOMIC_RELAXED);
}

/* Gives each piece of a column its segments, and lists it to be copied. */
static bool list_pieces(ea_intake *intake, copying *all, copy *copies)
{
    size_t segments = 0;
    for (const ea_frame_piece *p = intake->first; p < intake->end; p++)
        segments += ea_ceil_div(p->rows, all->segment_rows);
    ea_segment *to = ea_cells_extend(&intake->column->cells, segments);
    for (const ea_frame_piece *p = intake->first; to && p < intake->end; p++) {
        copies[all->count++] = (copy){p, intake, to};
        to += ea_ceil_div(p->rows, all->segment_rows);
        all->blocks = ea_max(all->blocks, ea_ceil_div(p->rows, BLOCK_ROWS));
    }
    return to;
}

static ea_status copy_numbers(ea_intake *intakes, size_t count, int threads, ea_error *err)
{
    size_t pieces = 0;
    bool strided = false;
    for (size_t i = 0; i < count; i++) {
        pieces += (size_t)(intakes[i].end - intakes[i].first);
        strided |= (size_t)labs(intakes[i].first->stride) > sizeof(double);
    }
    copy *copies = ea_alloc(pieces, sizeof *copies);
    bool failed = !copies;
    copying all = {.copies = copies,
                   .segment_rows = strided ? STRIDED_SEGMENT_ROWS : EA_SEGMENT_ROWS,
                   .failed = &failed};
    for (size_t i = 0; i < count && !failed; i++)
        failed = intakes[i].copied && !list_pieces(&intakes[i], &all, copies);
    if (!failed)
        ea_parallel(threads, all.blocks * ea_ceil_div(all.count, GROUP_PIECES), copy_block, &all);
    free(copies);
    for (size_t i = 0; i < count; i++)
        ea_cells_number(&intakes[i].column->cells, intakes[i].column->cells.count);
    return failed ? ea_no_memory(err, "a table") : ea_poll_interrupt(err);
}

static bool is_number(double cell, const void *number)
{
    return cell == *(const double *)number;
}

/* The user's words for a missing value may be numbers, such as -999 or inf, or dates. */
static bool blank_missing_numbers(const ea_intake *intake)
{
    const ea_dictionary *words = &intake->file->missing.anywhere;
    ea_column *column = intake->column;
    for (const ea_word *word = words->words; word < words->words + words->count; word++) {
        char *end;
        double number = strtod(word->text, &end);
        if (column->date ? !ea_date_parse(word->text, word->length, &number)
                         : *end || !word->length)
            continue;
        if (!ea_cells_blank(&column->cells, is_number, &number, &column->missing))
            return false;
    }
    return true;
}

static bool is_extreme(double cell, const void *column)
{
    return ((const ea_column *)column)->date ? cell < first_date || cell >= last_date : isinf(cell);
}

static ea_status refuse_extremes(const ea_intake *intake, ea_error *err)
{
    ea_column *column = intake->column;
    if (intake->kind == EA_NUMERIC_OR_MISSING || intake->kind == EA_DATE_OR_MISSING) {
        bool ok = ea_cells_blank(&column->cells, is_extreme, column, &column->unread);
        column->missing += column->unread;
        return ok ? EA_OK : ea_no_memory(err, "a table");
    }
    ea_cell_scan cells = {.cells = &column->cells};
    for (size_t row = 0; row < column->cells.rows; row++) {
        double cell = ea_scan_cell(&cells, row);
        if (!is_extreme(cell, column))
            continue;
        if (column->date)
            return ea_intake_fail(intake, row, err, "expected a date in the years 1 to 9999");
        return ea_intake_fail(intake, row, err,
                              "expected a finite number, got %g (if that means a missing "
                              "value, list it in missing=)",
                              cell);
    }
    return EA_OK;
}

static ea_status check_weights(const ea_intake *intake, ea_error *err)
{
    ea_cell_scan weights = {.cells = &intake->column->cells};
    for (size_t row = 0; row < intake->file->frame->rows; row++) {
        double weight = ea_scan_cell(&weights, row);
        if (weight >= 0 || !ea_has_row(intake->labelled, row))
            continue;
        if (isnan(weight))
            return ea_intake_fail(intake, row, err, "the weight is missing");
        return ea_intake_fail(intake, row, err, "expected a weight of at least 0, got %g", weight);
    }
    return EA_OK;
}

static ea_status finish_column(const ea_intake *intake, ea_error *err)
{
    bool may_be_codes = intake->extreme && intake->kind == EA_UNDECLARED && !intake->column->date &&
                        !ea_cell_is_float(intake->first->type);
    if (!intake->copied || may_be_codes)
        return ea_intake_words(intake, err);
    if (intake->file->missing.given && !blank_missing_numbers(intake))
        return ea_no_memory(err, "a table");
    if (intake->extreme)
        EA_TRY(refuse_extremes(intake, err));
    return ea_intake_skip_rows(intake, err);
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
static ea_status read_labels(ea_intake *target, ea_table *table, char **labelled, ea_error *err)
{
    if (target->column->nominal)
        target->kind = EA_STRING;
    EA_TRY(copy_numbers(target, 1, 1, err));
    EA_TRY(finish_column(target, err));
    table->unlabelled = target->column->missing;
    if (!table->unlabelled)
        return EA_OK;
    if (!(target->labelled = *labelled = ea_alloc(table->rows, 1)))
        return ea_no_memory(err, "a table");
    ea_cell_scan labels = {.cells = &target->column->cells};
    for (size_t row = 0; row < table->rows; row++)
        (*labelled)[row] = (char)!isnan(ea_scan_cell(&labels, row));
    return ea_intake_skip_rows(target, err);
}

static ea_status read_weights(ea_intake *weights, const char *labelled, ea_error *err)
{
    EA_TRY(copy_numbers(weights, 1, 1, err));
    EA_TRY(finish_column(weights, err));
    weights->labelled = labelled;
    EA_TRY(check_weights(weights, err));
    return ea_intake_skip_rows(weights, err);
}

/* A row's "line" is its index plus 1. */
static bool number_rows(ea_table *table, const char *labelled)
{
    if (!labelled)
        return ea_lines_add(&table->lines, 0, 1);
    for (size_t row = 0, kept = 0; row < table->rows; row++)
        if (labelled[row] && !ea_lines_add(&table->lines, kept++, row + 1))
            return false;
    return true;
}

static ea_status read_attributes(const ea_file *file, const ea_plan *plan, ea_table *table,
                                 const char *labelled, ea_error *err)
{
    size_t count = plan->attributes;
    int threads = (int)ea_min((size_t)file->threads, table->rows * count / CELLS_A_THREAD + 1);
    ea_intake *intakes = ea_alloc(count, sizeof *intakes);
    if (!intakes)
        return ea_no_memory(err, "a table");
    for (size_t a = 0; a < count; a++) {
        intakes[a] = intake_of(file, plan->sources[a], &table->columns[a]);
        intakes[a].labelled = labelled;
    }
    ea_status status = copy_numbers(intakes, count, threads, err);
    if (status == EA_OK)
        status = finish_columns(intakes, count, threads, err);
    free(intakes);
    return status;
}

static ea_status read_columns(const ea_file *file, const ea_plan *plan, ea_table *table,
                              char **labelled, ea_error *err)
{
    size_t last = plan->attributes;
    ea_intake target = {.file = file, .column = &table->columns[last]};
    if (plan->sources[last] != EA_ABSENT) {
        target = intake_of(file, plan->sources[last], target.column);
        EA_TRY(read_labels(&target, table, labelled, err));
    }
    if (table->weights) {
        ea_intake weights = intake_of(file, plan->sources[last + 1], &table->columns[last + 1]);
        EA_TRY(read_weights(&weights, *labelled, err));
    }
    EA_TRY(read_attributes(file, plan, table, *labelled, err));
    if (!number_rows(table, *labelled))
        return ea_no_memory(err, "a table");
    table->rows -= table->unlabelled;
    return EA_OK;
}

ea_status ea_frame_read(const ea_file *file, const ea_plan *plan, ea_table *table, ea_error *err)
{
    char *labelled = NULL;
    ea_status status = read_columns(file, plan, table, &labelled, err);
    free(labelled);
    return status;
}
