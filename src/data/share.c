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

static ea_status gather_cells(const ea_table *share, const double *own, double *all, ea_error *err)
{
    memcpy(all + share->first_row, own, share->rows * sizeof *all);
    return ea_cluster_complete(all, share->rows * sizeof *all, err);
}

ea_status ea_table_gather_column(const ea_table *share, size_t column, double *cells, ea_error *err)
{
    return gather_cells(share, share->columns[column].cells, cells, err);
}

static ea_status gather_response(const ea_table *share, ea_table *whole, ea_error *err)
{
    if (!share->response)
        return EA_OK;
    if (ea_table_add_response(whole, err) != EA_OK)
        return ea_no_memory_final(err, SHARED_TABLE);
    return gather_cells(share, share->response, whole->response, err);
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
                      ? ea_table_gather_column(share, c, whole->columns[c].cells, err)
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
                          .cells = ea_alloc(share->all_rows, sizeof(double)),
                          .names = share->names,
                          .share = ea_table_retain(share)};
    for (size_t c = 0; outline->columns && c <= share->attributes; c++) {
        outline->columns[c] = share->columns[c];
        outline->columns[c].cells = c < share->attributes ? NULL : outline->cells;
    }
    EA_TRY_OR(outline->columns && outline->cells
                  ? ea_table_gather_column(share, share->attributes, outline->cells, err)
                  : ea_no_memory_final(err, SHARED_TABLE),
              ea_table_free(outline));
    EA_TRY_OR(gather_response(share, outline, err), ea_table_free(outline));
    *out = outline;
    return EA_OK;
}
