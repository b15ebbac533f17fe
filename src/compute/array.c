#include "compute/array.h"

#include <stdlib.h>

#include "base/memory.h"

enum { SECTOR_BYTES = 32 };

static size_t span_bytes(const ea_matrix *matrix)
{
    return ea_times((size_t)matrix->rows * matrix->pitch, ea_item_bytes(matrix));
}

ea_status ea_array_view(const ea_array *view, ea_array **out, ea_error *err)
{
    ea_array *array = malloc(sizeof *array);
    if (!array)
        return ea_no_memory(err, "an array");
    *array = *view;
    array->root = view->root ? view->root : array;
    array->references = 1;
    ea_device_retain(array->dev);
    *out = array;
    return EA_OK;
}

ea_status ea_array_new(ea_device *dev, ea_matrix shape, ea_array **out, ea_error *err)
{
    /* A card writes part of a sector slowly, so long rows start on one. Others are padded to 4. */
    size_t sector = SECTOR_BYTES / ea_item_bytes(&shape);
    shape.pitch = (uint32_t)ea_round_up(shape.columns, shape.columns > 4 * sector ? sector
                                                       : shape.columns > 2        ? 4
                                                                                  : 1);
    ea_array made = {.dev = dev, .matrix = shape};
    EA_TRY(ea_buffer_reserve(dev, &made.memory, span_bytes(&shape), "an array", err));
    made.matrix.at = made.memory.at;
    EA_TRY_OR(ea_device_clear(dev, made.memory.at, made.memory.bytes, err),
              ea_buffer_free(dev, &made.memory));
    EA_TRY_OR(ea_array_view(&made, out, err), ea_buffer_free(dev, &made.memory));
    return EA_OK;
}

/* Rows keep their pitch, so a slice's are aligned for vector loads just as its root's are. */
ea_status ea_array_slice(ea_array *array, uint32_t first, uint32_t count, ea_array **out,
                         ea_error *err)
{
    if (array->kind)
        return ea_fail(err, EA_INVALID, "slice: a population's genes and fitness cannot be sliced");
    ea_array slice = {.dev = array->dev, .matrix = array->matrix, .root = array->root};
    slice.matrix.rows = first;
    slice.matrix.at = (char *)slice.matrix.at + span_bytes(&slice.matrix);
    slice.matrix.rows = count;
    EA_TRY(ea_array_view(&slice, out, err));
    slice.root->references++;
    return EA_OK;
}

bool ea_arrays_overlap(const ea_array *a, const ea_array *b)
{
    uintptr_t a_at = (uintptr_t)a->matrix.at, b_at = (uintptr_t)b->matrix.at;
    return a_at <= b_at ? b_at - a_at < span_bytes(&a->matrix)
                        : a_at - b_at < span_bytes(&b->matrix);
}

void ea_array_free(ea_array *array)
{
    if (!array || --array->references)
        return;
    if (array->root != array)
        ea_array_free(array->root);
    if (array->kind)
        array->kind->release(array->owner);
    ea_buffer_free(array->dev, &array->memory);
    ea_buffer_free(array->dev, &array->scratch);
    ea_buffer_free(array->dev, &array->claims);
    ea_device_free(array->dev);
    free(array);
}

ea_status ea_array_open(ea_array *array, bool reads, ea_error *err)
{
    return array->kind ? array->kind->open(array, reads, err) : EA_OK;
}

void ea_array_wrote(ea_array *array)
{
    if (array->kind && array->kind->wrote)
        array->kind->wrote(array);
}

ea_status ea_array_open_result(ea_array *result, ea_array *const *others, bool whole, ea_error *err)
{
    EA_TRY(ea_array_open(result, false, err));
    for (; *others; others++) {
        if ((*others)->dev != result->dev)
            return ea_fail(err, EA_INVALID, "the arrays are on different devices");
        if (ea_arrays_overlap(*others, result))
            return ea_fail(err, EA_INVALID, "the result needs an array of its own");
    }
    if (result->lower || (result->kind && result->matrix.columns > 1))
        return ea_fail(err, EA_INVALID, "the result cannot go into a population's genes");
    if (result->matrix.element == EA_OF_INTEGERS && !whole)
        return ea_fail(err, EA_INVALID, "the result does not fit a list of integers");
    return EA_OK;
}

ea_status ea_expect_shape(const ea_matrix *matrix, uint32_t rows, uint32_t columns,
                          const char *name, ea_error *err)
{
    if (matrix->rows == rows && matrix->columns == columns)
        return EA_OK;
    if (matrix->columns == 1 && columns == 1)
        return ea_fail(err, EA_INVALID, "%s: expected a list of %u, got one of %u", name, rows,
                       matrix->rows);
    return ea_fail(err, EA_INVALID, "%s: expected %u x %u items, got %u x %u", name, rows, columns,
                   matrix->rows, matrix->columns);
}

ea_status ea_array_scratch(ea_array *array, size_t bytes, const char *what, void **at,
                           ea_error *err)
{
    EA_TRY(ea_buffer_reserve(array->dev, &array->root->scratch, bytes, what, err));
    *at = array->root->scratch.at;
    return EA_OK;
}

/* On success host->at is for free(). */
static ea_status download(ea_array *array, ea_matrix *host, ea_error *err)
{
    EA_TRY(ea_array_open(array, true, err));
    *host = array->matrix;
    host->at = ea_alloc(span_bytes(host), 1);
    if (!host->at)
        return ea_no_memory(err, "a copy of an array");
    EA_TRY_OR(ea_device_read(array->dev, host->at, array->matrix.at, span_bytes(host), err),
              free(host->at));
    return EA_OK;
}

ea_status ea_array_read(ea_array *array, double *to, ea_error *err)
{
    ea_cuda *on_card = array->dev->cuda;
    ea_matrix copy;
    EA_TRY(on_card ? download(array, &copy, err) : ea_array_open(array, true, err));
    const ea_matrix host = on_card ? copy : array->matrix;
    for (size_t row = 0; row < host.rows; row++)
        for (uint32_t column = 0; column < host.columns; column++)
            *to++ = ea_item(&host, row, column);
    if (on_card)
        free(host.at);
    return EA_OK;
}

ea_status ea_array_write(ea_array *array, const double *from, ea_error *err)
{
    ea_matrix host = array->matrix;
    if (array->kind)
        return ea_fail(err, EA_INVALID, "set: for a population, use set_genes or set_fitness");
    host.at = calloc(span_bytes(&host), 1);
    if (!host.at)
        return ea_no_memory(err, "a copy of an array");
    for (size_t row = 0; row < host.rows; row++)
        for (uint32_t column = 0; column < host.columns; column++)
            ea_set_item(&host, row, column, *from++);
    ea_status status =
        ea_device_write(array->dev, array->matrix.at, host.at, span_bytes(&host), err);
    free(host.at);
    return status;
}

ea_status ea_array_copy(ea_array *array, ea_device *dev, ea_array **out, ea_error *err)
{
    ea_matrix host;
    ea_array *copy = NULL;
    if (array->kind || array->root != array)
        return ea_fail(err, EA_INVALID, "a view cannot move to another device");
    EA_TRY(download(array, &host, err));
    ea_status status = ea_array_new(dev, host, &copy, err);
    if (status == EA_OK)
        status = ea_device_write(dev, copy->matrix.at, host.at, span_bytes(&host), err);
    free(host.at);
    EA_TRY_OR(status, ea_array_free(copy));
    *out = copy;
    return EA_OK;
}
