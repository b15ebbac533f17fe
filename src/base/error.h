/* How the core reports failure: a status, and a message in the caller's ea_error. */
#ifndef EA_BASE_ERROR_H
#define EA_BASE_ERROR_H

typedef enum {
    EA_OK,
    EA_INVALID, /* a bad argument or input file */
    EA_NOMEM,   /* the call may be repeated once memory has been freed */
    EA_DEVICE,  /* a device is missing or has failed */
    EA_INTERRUPTED,
    EA_FILE,       /* a file cannot be read or written */
    EA_WRONG_TYPE, /* these two only say what kind a Lua error is */
    EA_OTHER
} ea_status;

typedef struct {
    char message[1024];
} ea_error;

__attribute__((format(printf, 2, 3))) void ea_error_set(ea_error *err, const char *format, ...);

/* A macro, so that static analysis sees which status comes back. */
#define ea_fail(err, status, ...) (ea_error_set(err, __VA_ARGS__), (ea_status)(status))
#define ea_no_memory(err, what) ea_fail(err, EA_NOMEM, "out of host memory for %s", what)
/* One rank cannot try again alone, so work that the ranks share does not report EA_NOMEM. */
#define ea_no_memory_final(err, what) ea_fail(err, EA_INVALID, "out of host memory for %s", what)

/* Returns the status. If it is a failure, its message gets the name in front. */
ea_status ea_name_failure(const char *name, ea_status status, ea_error *err);

/* If the call fails, this runs `cleanup` and returns the call's status. */
#define EA_TRY_OR(call, cleanup)                                                                   \
    do {                                                                                           \
        ea_status try_status = (call);                                                             \
        if (try_status != EA_OK) {                                                                 \
            cleanup;                                                                               \
            return try_status;                                                                     \
        }                                                                                          \
    } while (0)
#define EA_TRY(call) EA_TRY_OR(call, (void)0)

#endif
