/* A program is the C source of a user's function, with the data that it needs on a device. */
#ifndef EA_COMPUTE_PROGRAM_H
#define EA_COMPUTE_PROGRAM_H

#include "device/device.h"
#include "device/source.h"
#include "inputs.h"

/* Launch shapes are chosen from these rough counts of operations. */
typedef struct {
    double cost;        /* of one call */
    double parallelism; /* how many iterations a team can share; 0 if the function is serial */
} ea_work;

/* Gives each CPU thread 3e4 operations at least, as fewer are done before another thread wakes. */
static inline int ea_threads_for(int most, double operations)
{
    return operations >= 3e4 * most ? most : operations >= 3e4 ? (int)(operations / 3e4) : 1;
}

typedef struct {
    const char *source; /* the text of "generated.h" */
    const void *data;   /* what it captured */
    size_t data_bytes;
    ea_work work;
    ea_rounding rounding;
    bool fp64;
    bool checks;   /* it may report a fault */
    bool branches; /* a vector cannot hold several individuals */
    bool serial;   /* only the calling thread may run it */
} ea_program;

typedef struct {
    bool happened;
    int code;
    double value;
} ea_fault;

/* Uploads the data, and points `inputs` at that and at a word for faults. */
ea_status ea_program_upload(ea_device *dev, const ea_program *program, ea_buffer *buffer,
                            ea_inputs *inputs, ea_error *err);
/* Builds the program for the CPU, as the "generated.h" of a file of kernels/. */
ea_status ea_program_build(ea_device *dev, const ea_program *program, const char *file,
                           void (**entry)(void), ea_error *err);

/* Waits for the device. Taking a fault also forgets it. */
ea_status ea_read_fault(ea_device *dev, const ea_inputs *inputs, bool take, ea_fault *fault,
                        ea_error *err);

#endif
