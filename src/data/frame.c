#include "data/frame.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

#define FRAME_NAME "table"

static ea_frame *copy_pieces(const ea_frame_piece *pieces, size_t count, size_t rows)
{
    size_t bytes = ea_times(count + 1, 2 * sizeof *pieces + sizeof(size_t));
    ea_frame *frame = malloc(ea_plus(sizeof *frame, bytes));
    if (!frame)
        return NULL;
    ea_frame_piece *categories = frame->pieces + count;
    frame->rows = rows;
    frame->starts = (size_t *)(categories + count);
    for (size_t p = 0; p < count; p++) {
        frame->pieces[p] = pieces[p];
        if (pieces[p].categories) {
            categories[p] = *pieces[p].categories;
            frame->pieces[p].categories = &categories[p];
        }
    }
    return frame;
}

static ea_status add_column(ea_file *file, const ea_frame_piece *piece, ea_error *err)
{
    ea_header *header = &file->header;
    ea_field name = {piece->name, strlen(piece->name), false};
    if (ea_dictionary_find(&header->names, name.text, name.length) != EA_ABSENT)
        return ea_fail(err, EA_INVALID, "%s: two columns are named \"%s\"", file->name, name.text);
    EA_TRY(ea_header_add(header, &(ea_cursor){.path = file->name}, name, err));
    header->columns[header->names.count - 1].declared = piece->nominal ? EA_NOMINAL : EA_UNDECLARED;
    return EA_OK;
}

static ea_status check_column(const ea_file *file, size_t c, ea_error *err)
{
    const ea_frame *frame = file->frame;
    const char *name = file->header.names.words[c].text;
    size_t rows = 0;
    for (size_t p = frame->starts[c]; p < frame->starts[c + 1]; p++) {
        const char *fault = ea_piece_fault(&frame->pieces[p]);
        if (fault)
            return ea_fail(err, EA_INVALID, "%s: %s: %s", file->name, name, fault);
        rows = ea_plus(rows, frame->pieces[p].rows);
    }
    if (rows != frame->rows)
        return ea_fail(err, EA_INVALID, "%s: %s: expected %zu rows, got %zu", file->name, name,
                       frame->rows, rows);
    return EA_OK;
}

static ea_status find_columns(ea_file *file, size_t count, ea_error *err)
{
    ea_frame *frame = file->frame;
    for (size_t p = 0; p < count; p++)
        if (frame->pieces[p].name) {
            frame->starts[file->header.names.count] = p;
            EA_TRY(add_column(file, &frame->pieces[p], err));
        }
    frame->starts[file->header.names.count] = count;
    for (size_t c = 0; c < file->header.names.count; c++)
        EA_TRY(check_column(file, c, err));
    return EA_OK;
}

ea_status ea_frame_open(const ea_frame_piece *pieces, size_t count, size_t rows, ea_file **out,
                        ea_error *err)
{
    if (count && !pieces->name)
        return ea_fail(err, EA_INVALID, "%s: the first column has no name", FRAME_NAME);
    ea_file *file = calloc(1, sizeof *file);
    if (!file || !(file->name = strdup(FRAME_NAME)) ||
        !(file->frame = copy_pieces(pieces, count, rows))) {
        ea_file_free(file);
        return ea_no_memory(err, "a table");
    }
    file->rows = (ea_cursor){
        .path = file->name, .delimiter = ',', .decimal = '.', .missing = &file->missing};
    EA_TRY_OR(find_columns(file, count, err), ea_file_free(file));
    *out = file;
    return EA_OK;
}

bool ea_frame_has_numbers(const ea_frame *frame, size_t column)
{
    const ea_frame_piece *piece = &frame->pieces[frame->starts[column]];
    return ea_cell_is_number((piece->categories ? piece->categories : piece)->type);
}

ea_status ea_intake_fail(const ea_intake *intake, size_t row, ea_error *err, const char *format,
                         ...)
{
    char problem[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    return ea_fail(err, EA_INVALID, "%s: row %zu: %s: %s", intake->file->name, row,
                   intake->column->name, problem);
}

ea_status ea_intake_skip_rows(const ea_intake *intake, ea_error *err)
{
    bool ok = !intake->labelled || ea_cells_keep(&intake->column->cells, intake->labelled);
    return ok ? EA_OK : ea_no_memory(err, "a table");
}
