/* The C interface of gpuea. Link with -lgpuea. The manual's embedding.md has an example. */
#ifndef GPUEA_H
#define GPUEA_H

#ifdef __cplusplus
extern "C" {
#endif

/* An instance of the engine, with its own Lua state. One thread may use it at a time, and different
 * contexts may run at once. */
typedef struct gpuea_context gpuea_context;

typedef enum { GPUEA_OK, GPUEA_FAILED, GPUEA_CANCELLED } gpuea_status;

typedef enum {
    GPUEA_NOTICE,      /* a warning, or other news that is not the result */
    GPUEA_PROGRESS,    /* a line that replaces the last one, at most ten times a second */
    GPUEA_RESULT_TEXT, /* the text of ea.result */
    GPUEA_RESULT_JSON  /* the record of ea.result, as a JSON object */
} gpuea_message;

/* It is called on the thread of gpuea_run. The text is valid until it returns. */
typedef void gpuea_callback(const char *text, void *data);

gpuea_context *gpuea_new(void);          /* NULL if memory has run out */
void gpuea_free(gpuea_context *context); /* accepts NULL; no other call may be using the context */

/* Messages of a kind that has no callback are dropped. NULL removes a callback. */
void gpuea_set_callback(gpuea_context *context, gpuea_message kind, gpuea_callback *callback,
                        void *data);

/* Runs Lua source, in which the library is the global `ea`. Errors call the chunk by `name`. */
gpuea_status gpuea_run(gpuea_context *context, const char *source, const char *name);

/* Why the last gpuea_run did not succeed, or "" if it did. It is valid until the next one. */
const char *gpuea_error(const gpuea_context *context);

/* Asks the gpuea_run that is under way, if any, to stop as Ctrl-C stops a script. It does not wait,
 * and may be called from any thread, a callback or a signal handler. */
void gpuea_cancel(gpuea_context *context);

#ifdef __cplusplus
}
#endif

#endif
