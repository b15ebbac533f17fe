#include "data/file.h"

#include <stdlib.h>
#include <string.h>

#include "data/body.h"
#include "data/frame.h"

static ea_status read_text(ea_file *file, const char *path, const char *encoding, int threads,
                           bool together, ea_error *err)
{
    if (!encoding)
        EA_TRY(ea_text_map(path, threads, together, &file->text, err));
    if (file->text.bytes)
        return EA_OK;
    EA_TRY(ea_text_read(path, file->name, threads, &file->text, err));
    return ea_text_decode(&file->text, file->name, encoding, threads, err);
}

ea_status ea_file_open(const char *path, const char *encoding, int threads, bool together,
                       ea_file **out, ea_error *err)
{
    ea_file *file = calloc(1, sizeof *file);
    if (!file || !(file->name = strdup(strcmp(path, "-") ? path : "standard input"))) {
        ea_file_free(file);
        return ea_fail(err, EA_INVALID, "out of host memory for %s", path);
    }
    EA_TRY_OR(read_text(file, path, encoding, threads, together, err), ea_file_free(file));
    file->threads = threads;
    file->rows = (ea_cursor){.at = file->text.bytes + file->text.start};
    file->rows.arff = ea_arff_detect(file->rows, file->text.bytes + file->text.size);
    *out = file;
    return EA_OK;
}

void ea_file_free(ea_file *file)
{
    if (!file)
        return;
    ea_header_clear(&file->header);
    ea_dictionary_clear(&file->missing.anywhere);
    ea_dictionary_clear(&file->missing.among_numbers);
    ea_text_clear(&file->text);
    free(file->frame);
    free(file->name);
    free(file);
}

ea_status ea_file_read_header(ea_file *file, const ea_text_format *given, ea_error *err)
{
    if (file->frame)
        return EA_OK;
    const char *end = file->text.bytes + file->text.size;
    ea_cursor *cursor = &file->rows;
    *cursor = (ea_cursor){.path = file->name,
                          .text = &file->text,
                          .at = file->text.bytes + file->text.start,
                          .line = 1,
                          .arff = cursor->arff,
                          .decimal = '.',
                          .missing = &file->missing};
    ea_header_clear(&file->header);
    ea_status status = cursor->arff ? ea_arff_header(cursor, end, &file->header, err)
                                    : ea_delimited_header(cursor, end, given, &file->header, err);
    free(cursor->scratch);
    cursor->scratch = NULL;
    file->header.first_line = cursor->line;
    if (status != EA_OK)
        ea_header_clear(&file->header);
    return status;
}

static ea_kind kind_of(const ea_plan *plan, size_t a)
{
    if (a < plan->attributes)
        return plan->kinds[a];
    return a > plan->attributes || plan->numeric_target ? EA_NUMERIC : EA_NOMINAL;
}

static ea_status direct_columns(ea_header *header, const ea_plan *plan, ea_error *err)
{
    for (size_t c = 0; c < header->names.count; c++)
        header->columns[c].column = EA_ABSENT;
    for (size_t a = 0; a < plan->attributes + 2; a++) {
        size_t c = plan->sources[a];
        if (c == EA_ABSENT && a >= plan->attributes)
            continue;
        if (c >= header->names.count || header->columns[c].column != EA_ABSENT)
            return ea_fail(err, EA_INVALID, "a column is not in the file, or is wanted twice");
        header->columns[c].column = a;
        header->columns[c].kind = kind_of(plan, a);
    }
    return EA_OK;
}

static ea_status fill_table(ea_file *file, const ea_plan *plan, ea_table *table, ea_body *body,
                            ea_error *err)
{
    size_t weights = plan->sources[plan->attributes + 1];
    for (size_t a = 0; a <= plan->attributes; a++) {
        ea_kind kind = kind_of(plan, a);
        EA_TRY(ea_table_add_column(table, plan->names[a],
                                   kind == EA_NOMINAL || (kind == EA_STRING && file->frame), err));
        table->columns[a].date = kind == EA_DATE || kind == EA_DATE_OR_MISSING;
    }
    if (weights != EA_ABSENT)
        EA_TRY(ea_table_add_weights(table, file->header.names.words[weights].text, err));
    else if (plan->row_weights && body->braces)
        EA_TRY(ea_table_add_weights(table, EA_ROW_WEIGHTS, err));
    if (plan->sources[plan->attributes] == EA_ABSENT) {
        ea_column *target = &table->columns[table->attributes];
        if (ea_dictionary_add(&target->values, "", 0) == EA_ABSENT)
            return ea_no_memory(err, file->name);
    }
    EA_TRY(file->frame ? ea_frame_read(file, plan, table, err) : ea_body_read(body, table, err));
    ea_cells *classes = &table->columns[table->attributes].cells;
    if (!body->labelled && !ea_cells_append_zeros(classes, table->rows))
        return ea_no_memory(err, file->name);
    if (table->weights)
        ea_table_take_weights(table);
    return plan->numeric_target ? ea_table_take_response(table, err) : EA_OK;
}

static ea_status read_body(ea_file *file, const ea_plan *plan, ea_body *body, ea_table **table,
                           ea_error *err)
{
    if (file->frame)
        body->max_rows = file->frame->rows;
    else
        EA_TRY(ea_body_split(&file->rows, file->text.bytes + file->text.size, body, err));
    ea_error cause;
    ea_status status = ea_table_new(body->max_rows, plan->attributes, table, &cause);
    if (status != EA_OK)
        return ea_fail(err, status, "%s: %s", file->name, cause.message);
    return fill_table(file, plan, *table, body, err);
}

ea_status ea_file_read_rows(ea_file *file, const ea_plan *plan, ea_table **out, ea_error *err)
{
    if (!file->header.names.count && !file->frame)
        return ea_fail(err, EA_INVALID, "%s: there are no columns", file->name);
    EA_TRY(direct_columns(&file->header, plan, err));
    ea_table *table = NULL;
    ea_body body = {.header = &file->header,
                    .threads = file->threads,
                    .shared = plan->share,
                    .glance = plan->glance,
                    .labelled = plan->sources[plan->attributes] != EA_ABSENT,
                    .weighted = plan->sources[plan->attributes + 1] != EA_ABSENT};
    ea_status status = read_body(file, plan, &body, &table, err);
    ea_body_clear(&body);
    if (body.shared)
        ea_header_clear(&file->header);
    EA_TRY_OR(status, ea_table_free(table));
    *out = table;
    return EA_OK;
}
