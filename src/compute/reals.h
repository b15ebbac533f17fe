/* These copy between doubles on the host and reals of either precision on a device. */
#ifndef EA_COMPUTE_REALS_H
#define EA_COMPUTE_REALS_H

#include "device/device.h"

static inline size_t ea_real_bytes(bool fp64)
{
    return fp64 ? sizeof(double) : sizeof(float);
}

static inline double ea_get_real(const void *reals, size_t at, bool fp64)
{
    return fp64 ? ((const double *)reals)[at] : ((const float *)reals)[at];
}

static inline void ea_set_real(void *reals, size_t at, double value, bool fp64)
{
    if (fp64)
        ((double *)reals)[at] = value;
    else
        ((float *)reals)[at] = (float)value;
}

/* Writes `count` numbers, and zeros after them up to `room`. */
ea_status ea_write_reals(ea_device *dev, void *d_to, const double *from, size_t count, size_t room,
                         bool fp64, ea_error *err);
ea_status ea_read_reals(ea_device *dev, double *to, const void *d_from, size_t count, bool fp64,
                        ea_error *err);

#endif
