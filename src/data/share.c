#include "data/share.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cluster/cluster.h"

#define SHARED_TABLE "a table that the ranks share"

ea_status ea_table_declare_share(ea_table *share, ea_error *err)
{
    size_t *rows;
    EA_TRY(ea_cluster_gather(&share->rows, sizeof share->rows, (void **)&rows, NULL, err));
    share->shared = true;
    share->first_row = share->all_rows = 0;
    for (int r = 0; r < ea_cluster.size; r++) {
        share->first_row += r < ea_cluster.rank ? rows[r] : 0;
        share->all_rows += rows[r];
    }
    free(rows);
    if (share->all_rows > EA_MAX_ROWS)
        return ea_fail(err, EA_INVALID, "a table can have at most %d rows", EA_MAX_ROWS);
    return EA_OK;
}

ea_status ea_dictionary_unite(ea_dictionary *dictionary, ea_error *err)
{
    size_t size = 0;
    for (size_t i = 0; i < dictionary->count; i++)
        size += dictionary->words[i].length + 1;
    char *own = ea_alloc(size, 1), *to = own, *all = NULL;
    size_t *sizes = calloc((size_t)ea_cluster.size, sizeof *sizes);
    for (size_t i = 0; own && i < dictionary->count; i++)
        to = mempcpy(to, dictionary->words[i].text, dictionary->words[i].length + 1);
    ea_status status = own && sizes ? ea_cluster_gather(own, size, (void **)&all, sizes, err)
                                    : ea_no_memory_final(err, SHARED_TABLE);
    size = 0;
    for (int r = 0; status == EA_OK && r < ea_cluster.size; r++)
        size += sizes[r];
    for (size_t at = 0; at < size && status == EA_OK; at += strlen(all + at) + 1)
        if (ea_dictionary_add(dictionary, all + at, strlen(all + at)) == EA_ABSENT)
            status = ea_no_memory_final(err, SHARED_TABLE);
    free(own);
    free(all);
    free(sizes);
    return status;
}

static size_t travel_bytes(const ea_segment *segment)
{
    return sizeof *segment + ea_round_up(ea_segment_bytes(segment), sizeof(double));
}

/* Segments travel as they are, each followed by its items. Returns NULL when out of memory. */
static void *write_segments(const ea_cells *cells, size_t *size)
{
    char *bytes = ea_alloc_zeroed(ea_cells_bytes(cells), 1);
    *size = 0;
    for (size_t s = 0; bytes && s < cells->count; s++) {
        const ea_segment *segment = &cells->segments[s];
        char *items = mempcpy(bytes + *size, segment, sizeof *segment);
        if (segment->items)
            memcpy(items, segment->items, ea_segment_bytes(segment));
        *size += travel_bytes(segment);
    }
    return bytes;
}

static bool read_segments(const char *at, size_t size, ea_cells *cells)
{
    for (const char *end = at + size; at < end;) {
        ea_segment *segment = ea_cells_extend(cells, 1);
        if (!segment)
            return false;
        memcpy(segment, at, sizeof *segment);
        size_t bytes = ea_segment_bytes(segment);
        segment->items = bytes ? ea_pool_take(&cells->pool, bytes) : NULL;
        if (bytes && !segment->items)
            return false;
        if (bytes)
            memcpy(segment->items, at + sizeof *segment, bytes);
        at += travel_bytes(segment);
        ea_cells_number(cells, 1);
    }
    return true;
}

enum { EVERY_RANK = -1 };

static ea_status send_segments(const void *own, size_t size, int root, ea_cells *cells,
                               ea_error *err)
{
    uint64_t total = size;
    void *all = NULL;
    bool receives = root == EVERY_RANK || root == ea_cluster.rank;
    EA_TRY(ea_cluster_sum(&total, 1, err));
    if (root == ea_cluster.rank && !(all = ea_alloc(total, 1)))
        return ea_no_memory_final(err, SHARED_TABLE);
    ea_status status = root == EVERY_RANK
                           ? ea_cluster_gather(own, size, &all, NULL, err)
                           : ea_cluster_collect(own, size / sizeof(double), all, root, err);
    if (status == EA_OK && receives && !read_segments(all, total, cells))
        status = ea_no_memory_final(err, SHARED_TABLE);
    free(all);
    return status;
}

ea_status ea_table_collect_column(const ea_table *share, size_t column, int root, ea_cells *cells,
                                  ea_error *err)
{
    size_t size;
    void *own = write_segments(&share->columns[column].cells, &size);
    ea_status status =
        own ? send_segments(own, size, root, cells, err) : ea_no_memory_final(err, SHARED_TABLE);
    free(own);
    return status;
}

ea_status ea_table_gather_column(const ea_table *share, size_t column, ea_cells *cells,
                                 ea_error *err)
{
    return ea_table_collect_column(share, column, EVERY_RANK, cells, err);
}

static ea_status gather_response(const ea_table *share, ea_table *whole, ea_error *err)
{
    if (!share->response)
        return EA_OK;
    if (ea_table_add_response(whole, err) != EA_OK)
        return ea_no_memory_final(err, SHARED_TABLE);
    size_t bytes = share->rows * sizeof *share->response;
    memcpy(whole->response + share->first_row, share->response, bytes);
    return ea_cluster_complete(whole->response, bytes, err);
}

ea_status ea_table_gather(const ea_table *share, ea_table **out, ea_error *err)
{
    ea_table *whole;
    if (!share->shared)
        return ea_fail(err, EA_INVALID, "only a share can be gathered");
    if (ea_table_new(share->all_rows, share->attributes, &whole, err) != EA_OK)
        return ea_no_memory_final(err, SHARED_TABLE);
    for (size_t c = 0; c <= share->attributes; c++)
        EA_TRY_OR(ea_table_add_like(whole, share, c, err) == EA_OK
                      ? ea_table_gather_column(share, c, &whole->columns[c].cells, err)
                      : ea_no_memory_final(err, SHARED_TABLE),
                  ea_table_free(whole));
    EA_TRY_OR(gather_response(share, whole, err), ea_table_free(whole));
    *out = whole;
    return EA_OK;
}

ea_status ea_table_outline(ea_table *share, ea_table **out, ea_error *err)
{
    if (!share->shared || share->weights)
        return ea_fail(err, EA_INVALID, "only a share with no weights has an outline");
    ea_table *outline = malloc(sizeof *outline);
    if (!outline)
        return ea_no_memory_final(err, SHARED_TABLE);
    *outline = (ea_table){.references = 1,
                          .rows = share->all_rows,
                          .attributes = share->attributes,
                          .columns = calloc(share->attributes + 2, sizeof(ea_column)),
                          .names = share->names,
                          .share = ea_table_retain(share)};
    for (size_t c = 0; outline->columns && c <= share->attributes; c++) {
        outline->columns[c] = share->columns[c];
        outline->columns[c].cells = (ea_cells){0};
    }
    EA_TRY_OR(outline->columns
                  ? ea_table_gather_column(share, share->attributes,
                                           &outline->columns[share->attributes].cells, err)
                  : ea_no_memory_final(err, SHARED_TABLE),
              ea_table_free(outline));
    EA_TRY_OR(gather_response(share, outline, err), ea_table_free(outline));
    *out = outline;
    return EA_OK;
}
