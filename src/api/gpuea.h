/* The C interface of gpuea. Link with -lgpuea. The manual's embedding.md has an example. */
#ifndef GPUEA_H
#define GPUEA_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An instance of the engine, with its own Lua state. One thread may use it at a time, and different
 * contexts may run at once. */
typedef struct gpuea_context gpuea_context;

/* A reference to a value in a context: options, a table, a model, an optimizer or a result. To use
 * it is to use its context. A function that makes one stores it through its last argument, or NULL
 * if it does not succeed, and the caller releases it. */
typedef struct gpuea_object gpuea_object;

typedef enum { GPUEA_OK, GPUEA_FAILED, GPUEA_CANCELLED } gpuea_status;

typedef enum {
    GPUEA_NO_ERROR,
    GPUEA_VALUE_ERROR,  /* bad data, or an option's value */
    GPUEA_TYPE_ERROR,   /* an option of the wrong type, or an unknown one */
    GPUEA_FILE_ERROR,   /* a file cannot be read or written */
    GPUEA_MEMORY_ERROR, /* on the host or on a card */
    GPUEA_DEVICE_ERROR, /* a card or a compiler is missing or has failed */
    GPUEA_OTHER_ERROR
} gpuea_error_type;

typedef enum {
    GPUEA_NOTICE,      /* a warning, or other news that is not the result */
    GPUEA_PROGRESS,    /* a line that replaces the last one, at most ten times a second */
    GPUEA_RESULT_TEXT, /* the text of ea.result */
    GPUEA_RESULT_JSON  /* the record of ea.result, as a JSON object */
} gpuea_message;

/* It is called on the thread that is using the context. The text is valid until it returns. */
typedef void gpuea_callback(const char *text, void *data);

gpuea_context *gpuea_new(void);          /* NULL if memory has run out */
void gpuea_free(gpuea_context *context); /* accepts NULL; no other call may be using the context */

/* Messages of a kind that has no callback are dropped. NULL removes a callback. */
void gpuea_set_callback(gpuea_context *context, gpuea_message kind, gpuea_callback *callback,
                        void *data);

/* Runs Lua source, in which the library is the global `ea`. Errors call the chunk by `name`. */
gpuea_status gpuea_run(gpuea_context *context, const char *source, const char *name);

/* As gpuea_run, but the chunk gets `argument` as `...`, and its first value is the result, which is
 * NULL for nil. Either of the two may be NULL. */
gpuea_status gpuea_run_with(gpuea_context *context, const char *source, const char *name,
                            const gpuea_object *argument, gpuea_object **result);

/* Why the context's last call did not succeed, or "" if it did. It is valid until the next call. */
const char *gpuea_error(const gpuea_context *context);
gpuea_error_type gpuea_error_kind(const gpuea_context *context);

/* Asks the call that is under way, if any, to stop as Ctrl-C stops a script. It does not wait, and
 * may be called from any thread, a callback or a signal handler. */
void gpuea_cancel(gpuea_context *context);

/* Options and fields. A callback may use these functions on its own context, but no others. A name
 * of digits, such as "1", is a position in a list, counted from 1. */

gpuea_object *gpuea_options(gpuea_context *context); /* empty; NULL if memory has run out */

/* It accepts NULL, and may be called on any thread at any time, also after gpuea_free. The value is
 * left to the context's garbage collector from that context's next call on. */
void gpuea_release(gpuea_object *object);

/* Numbers and text are copied. A NULL text or object removes the option. JSON gives the rest: true,
 * false, lists of text and nested tables. The function that gets the options checks them. */
gpuea_status gpuea_set_number(gpuea_object *options, const char *name, double value);
gpuea_status gpuea_set_numbers(gpuea_object *options, const char *name, const double *values,
                               size_t count);
gpuea_status gpuea_set_text(gpuea_object *options, const char *name, const char *text);
gpuea_status gpuea_set_object(gpuea_object *options, const char *name, const gpuea_object *value);
gpuea_status gpuea_set_json(gpuea_object *options, const char *name, const char *json);

/* A NULL name means the object itself. A missing field is a failure, except that gpuea_get_object
 * gives NULL for it. As numbers, true and false are 1 and 0. In JSON, an infinity is 1e999 or
 * -1e999 and NaN is null. Text and lists of numbers are valid until the context's next call. */
gpuea_status gpuea_get_number(const gpuea_object *object, const char *name, double *value);
gpuea_status gpuea_get_numbers(const gpuea_object *object, const char *name, const double **values,
                               size_t *count);
gpuea_status gpuea_get_text(const gpuea_object *object, const char *name, const char **text);
gpuea_status gpuea_get_object(const gpuea_object *object, const char *name, gpuea_object **value);
gpuea_status gpuea_get_json(const gpuea_object *object, const char *name, const char **json);

/* Tables, learning, models and predicting. */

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

    uint64_t reserved[4]; /* for later releases; it must be zero */
} gpuea_column;

/* Makes a table whose columns each have `rows` rows. A column means what it would in a CSV file
 * (see the manual's files.md). The structs and names are copied, but the cells are only borrowed:
 * gpuea_learn and gpuea_predict read them. Messages count rows from 0. */
gpuea_status gpuea_table(gpuea_context *context, const gpuea_column *columns, size_t count,
                         size_t rows, gpuea_object **table);

/* Learns a model. The options, which may be NULL, are those of ea.learn, such as algorithm, target,
 * task, seed and max_rules; `test` may be a table. The algorithm "rulesum" also takes a numeric
 * target. The result has the keys of the learner's --json, and also `model`, `first_rows` (by
 * class, the index of the first row that has it) and, if the option html is true, `html`, the page
 * of --report. A model has the fields `kind`, `task`, `target` and `classes`. */
gpuea_status gpuea_learn(const gpuea_object *table, const gpuea_object *options,
                         gpuea_object **result);

/* Reads a model from its file, or from the text of one. */
gpuea_status gpuea_load_model(gpuea_context *context, const char *path, gpuea_object **model);
gpuea_status gpuea_parse_model(gpuea_context *context, const char *text, gpuea_object **model);

/* Writes the file whole, or leaves the old one. A file that is not a model is never replaced. */
gpuea_status gpuea_save_model(const gpuea_object *model, const char *path);

/* The format is "text" for the printed rules, "json" for the model's file, or "sql", "python", "c",
 * "lua" or "biohel". The options, which may be NULL, are `result` and `class` as in the script
 * `export`, and say what the code gives. The text is valid until the context's next call. */
gpuea_status gpuea_export_model(const gpuea_object *model, const gpuea_object *options,
                                const char *format, const char **text);

/* Applies a model to each row of a table, whose columns are found by name. `count` must be the
 * number of values that this output has:
 *
 *   "prediction"  for each row, the index of its class among the model's `classes`, from 0
 *   "confidence"  for each row, the score of that class
 *   "rule"        for each row, the index of the rule that decided it, from 0 through all lists
 *   "scores"      row after row, a probability for each class
 *
 * For a numeric target, "prediction" is the number itself, and there is no "confidence". A sum's
 * "rule" is the term that does most for the prediction, or the number of terms if none helps. A
 * formula's is 1 where it is undefined, and else 0. The class with index 0 is the one that the
 * getters call "1". The options, which may be NULL, are threads and missing. */
gpuea_status gpuea_predict(const gpuea_object *model, const gpuea_object *table,
                           const gpuea_object *options, const char *output, double *values,
                           size_t count);

/* Minimising. The options are those of ea.minimize, in the manual's minimizing.md. */

/* How a function wants its batches. With no flag, they are doubles in host memory. */
enum {
    GPUEA_BATCH_ON_DEVICE = 1, /* in the memory of the search's device, which may be a card */
    GPUEA_BATCH_FP32 = 2,      /* points and values are floats */
    GPUEA_BATCH_DENSE = 4      /* `stride` equals `columns`, and `points` is aligned to 64 bytes */
};

/* Variable j of point i is points[i * stride + j], and must not be changed. Its k-th value goes in
 * values[i * width + k]. NaN counts as the worst value. With the option permutation, a point has
 * each of the numbers from 1 to `columns` once. Later releases may add fields at the end. */
typedef struct {
    const void *points;
    void *values;
    size_t rows, columns, stride, width;
    void *stream; /* on a card: the CUstream that makes the points and will read the values */
    int card;     /* its CUDA device number, or -1 for host memory */
    unsigned flags;
} gpuea_batch;

/* Evaluates a batch, on the thread that is using the context. On a card it need not wait: it queues
 * its work on `stream`, or else orders its own stream after and before that one with events. A
 * result other than 0 makes the search fail. */
typedef int gpuea_function(const gpuea_batch *batch, void *data);

/* Makes a function the objective. Its batches' `width` is the option objectives, or else 1. `data`
 * must stay valid while the options are in use. If there are constraints from gpuea_add_constraint,
 * it gets infeasible points only from the local search "sqp", which the option keep_feasible rules
 * out. With GPUEA_BATCH_ON_DEVICE it gets all points. */
gpuea_status gpuea_set_objective(gpuea_object *options, gpuea_function *function, void *data,
                                 unsigned flags);

/* Requires lower[k] <= value k <= upper[k], for a function with `width` values. Bounds are copied
 * and may be infinite. Equal ones make an equality, onto which points are moved: that takes further
 * calls, and doubles. It goes with any objective, but not with constraints in Lua. */
gpuea_status gpuea_add_constraint(gpuea_object *options, gpuea_function *function, void *data,
                                  unsigned flags, const double *lower, const double *upper,
                                  size_t width);

/* In a gpuea_function: makes an object that keeps the memory of the batch allocated, until it is
 * released or its context is freed. The search still writes later batches there. */
gpuea_status gpuea_keep_batch(const gpuea_batch *batch, gpuea_object **kept);

/* Is called after each generation. It may read the result so far, which has the fields best, x,
 * feasible, violation, evaluations, generations and seconds; the first two only once there is a
 * finite value. With several objectives it has front, knee and values in place of best. It must not
 * release it. Anything but 0 ends the search, which still succeeds. */
typedef int gpuea_monitor(const gpuea_object *so_far, void *data);

gpuea_status gpuea_set_monitor(gpuea_object *options, gpuea_monitor *monitor, void *data);

/* Runs a search. The result has the fields of ea.minimize's. */
gpuea_status gpuea_minimize(const gpuea_object *options, gpuea_object **result);

/* Gives the result so far of the context's latest search, if that failed or was cancelled after it
 * had found a value, and otherwise NULL. Like any call it replaces the text of gpuea_error. */
gpuea_status gpuea_unfinished_result(gpuea_context *context, gpuea_object **result);

/* Starts a search whose points the caller evaluates. The options have no objective. */
gpuea_status gpuea_optimizer(const gpuea_object *options, gpuea_object **optimizer);

/* Gives the next points, one after another, and the same ones until they have been told. They are
 * valid until the context's next call. `rows` is 0 once the search has stopped. */
gpuea_status gpuea_ask(gpuea_object *optimizer, const double **points, size_t *rows);

/* Takes the values of those points: one for each, or with several objectives a row for each. */
gpuea_status gpuea_tell(gpuea_object *optimizer, const double *values, size_t rows);

/* The optimizer's result so far. */
gpuea_status gpuea_optimizer_result(const gpuea_object *optimizer, gpuea_object **result);

#ifdef __cplusplus
}
#endif

#endif
