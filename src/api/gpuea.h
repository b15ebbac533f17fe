/* The C interface of gpuea. Link with -lgpuea. The manual's embedding.md has an example. */
#ifndef GPUEA_H
#define GPUEA_H

#include <stddef.h>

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

#ifdef __cplusplus
}
#endif

#endif
