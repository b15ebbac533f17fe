/* Tables, learning, models and predicting. */
#ifndef GPUEA_DRAFT_LEARN_H
#define GPUEA_DRAFT_LEARN_H

#include <stdint.h>

#include "api/gpuea.h"

typedef enum {
    GPUEA_FLOAT64, /* NaN is missing */
    GPUEA_FLOAT32, /* likewise; it stands for its shortest decimal, so 0.1f is 0.1 */
    GPUEA_INT8,
    GPUEA_INT16,
    GPUEA_INT32,
    GPUEA_INT64,
    GPUEA_UINT8,
    GPUEA_UINT16,
    GPUEA_UINT32,
    GPUEA_UINT64,
    GPUEA_BOOL,       /* a byte that is 0 for false */
    GPUEA_BIT,        /* booleans packed from the lowest bit, with no stride */
    GPUEA_STRING,     /* a const char * to UTF-8; NULL is missing */
    GPUEA_UTF8,       /* as in Arrow: rows + 1 offsets of 32 bits into buffers[0] */
    GPUEA_LARGE_UTF8, /* the same with offsets of 64 bits */
    GPUEA_UTF8_VIEW   /* as in Arrow: views of 16 bytes into `buffers` */
} gpuea_cell_type;

/* A column in memory. Only the first four fields are needed; leave the others zero. */
typedef struct gpuea_column {
    const char *name; /* NULL if these are further rows of the column before it */
    gpuea_cell_type type;
    const void *cells; /* NULL if all are missing */
    size_t rows;
    ptrdiff_t stride;     /* bytes from a cell to the next, if they are not packed */
    size_t offset;        /* cells to skip at the start of `cells`, and bits of `valid` */
    const uint8_t *valid; /* a bit for each cell, from the lowest, which is 0 if it is missing */
    const char *const *buffers;

    /* If it is set, the cells are dates: signed integers of 32 or 64 bits that count from 1970 in
     * UTC. Give 1 for days, 86400 for seconds, and so on. INT64_MIN is missing. */
    int64_t ticks_per_day;

    /* If it is set, the cells are indices into this column, and a negative one is missing. */
    const struct gpuea_column *categories;
    int nominal; /* if not 0, it holds categories even if they look like numbers */
} gpuea_column;

/* Makes a table whose columns each have `rows` rows. A column means what it would in a CSV file
 * (see the manual's files.md). The structs and names are copied, but the cells are only borrowed:
 * gpuea_learn and gpuea_predict read them. Messages count rows from 0. */
gpuea_status gpuea_table(gpuea_context *context, const gpuea_column *columns, size_t count,
                         size_t rows, gpuea_object **table);

/* Learns a model. The options, which may be NULL, are those of ea.learn, such as target, seed and
 * max_rules; `test` may be a table. The result has the keys of `biohel --json`, and also `model`,
 * `first_rows` (by class, the index of the first row that has it) and, if the option html is true,
 * `html`, the page of --report. A model has the fields `target` and `classes`. */
gpuea_status gpuea_learn(const gpuea_object *table, const gpuea_object *options,
                         gpuea_object **result);

/* Reads a model from its file, or from the text of one. */
gpuea_status gpuea_load_model(gpuea_context *context, const char *path, gpuea_object **model);
gpuea_status gpuea_parse_model(gpuea_context *context, const char *text, gpuea_object **model);

/* Writes the file whole, or leaves the old one. A file that is not a model is never replaced. */
gpuea_status gpuea_save_model(const gpuea_object *model, const char *path);

/* The format is "text" for the printed rules, "json" for the model's file, or "sql", "python", "c",
 * "lua" or "biohel". The text is valid until the context's next call. */
gpuea_status gpuea_export_model(const gpuea_object *model, const char *format, const char **text);

/* Applies a model to each row of a table, whose columns are found by name. `count` must be the
 * number of values that this output has:
 *
 *   "prediction"  for each row, the index of its class among the model's `classes`, from 0
 *   "confidence"  for each row, the score of that class
 *   "rule"        for each row, the index of the rule that decided it, from 0 through all lists
 *   "scores"      row after row, a probability for each class
 *
 * The options, which may be NULL, are threads and missing. */
gpuea_status gpuea_predict(const gpuea_object *model, const gpuea_object *table,
                           const gpuea_object *options, const char *output, double *values,
                           size_t count);

#endif
