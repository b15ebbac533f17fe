/* An array holds numbers on a device, for users' kernels. It has memory of its own, or it is a
 * slice of an array that has, or it is a view of another object's memory. */
#ifndef EA_COMPUTE_ARRAY_H
#define EA_COMPUTE_ARRAY_H

#include "array_ops.h"
#include "device/device.h"

typedef struct ea_array ea_array;

/* The owner of a view provides these functions. */
typedef struct {
    /* Brings the memory up to date, and sets matrix.at. */
    ea_status (*open)(ea_array *array, bool reads, ea_error *err);
    void (*wrote)(ea_array *array); /* or NULL */
    void (*release)(void *owner);
} ea_array_owner;

struct ea_array {
    ea_device *dev;
    ea_matrix matrix;
    const void *lower, *upper; /* a row each, if the items must stay in a box */
    const ea_array_owner *kind;
    void *owner;
    ea_array *root; /* itself, or for a slice the array whose memory and scratch it uses */
    size_t references;
    ea_buffer memory, scratch;
    ea_buffer claims; /* for scatter_min, which leaves them cleared */
};

static inline size_t ea_item_bytes(const ea_matrix *matrix)
{
    return matrix->element == EA_OF_FP64 ? 8 : 4;
}

/* `shape` needs only its rows, columns and element. The items start as 0. */
ea_status ea_array_new(ea_device *dev, ea_matrix shape, ea_array **out, ea_error *err);
/* On success the caller must count one more reference to the owner. */
ea_status ea_array_view(const ea_array *view, ea_array **out, ea_error *err);
/* Shares `count` rows from `first`, which the array must have. They outlive ea_array_free(array).
 */
ea_status ea_array_slice(ea_array *array, uint32_t first, uint32_t count, ea_array **out,
                         ea_error *err);
void ea_array_free(ea_array *array);

/* Whether two open arrays share any memory. */
bool ea_arrays_overlap(const ea_array *a, const ea_array *b);

ea_status ea_array_open(ea_array *array, bool reads, ea_error *err);
void ea_array_wrote(ea_array *array);
/* Opens the array for a primitive's result, and refuses one that cannot take it. `others` are the
 * primitive's other arrays, already open, and end with NULL. `whole` says that all results are
 * integers. */
ea_status ea_array_open_result(ea_array *result, ea_array *const *others, bool whole,
                               ea_error *err);
/* Refuses a matrix of any other shape. `name` is for the message. */
ea_status ea_expect_shape(const ea_matrix *matrix, uint32_t rows, uint32_t columns,
                          const char *name, ea_error *err);
/* Finds memory that a primitive may use until the next one on the array or on a slice of it. */
ea_status ea_array_scratch(ea_array *array, size_t bytes, const char *what, void **at,
                           ea_error *err);

/* These copy all items, row by row. An array of integers must be given only integers. */
ea_status ea_array_read(ea_array *array, double *to, ea_error *err);
ea_status ea_array_write(ea_array *array, const double *from, ea_error *err);
/* Copies the array to another device. */
ea_status ea_array_copy(ea_array *array, ea_device *dev, ea_array **out, ea_error *err);

/* In array_ops.c. Queues a reduction or a sort of `from`, into an array on the same device.
 * The k of EA_TOP_K and EA_BOTTOM_K is the length of `to`. */
ea_status ea_array_summarise(ea_array *from, ea_summary summary, ea_array *to, ea_error *err);

#endif
