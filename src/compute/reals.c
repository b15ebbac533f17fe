#include "compute/reals.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

ea_status ea_write_reals(ea_device *dev, void *d_to, const double *from, size_t count, size_t room,
                         bool fp64, ea_error *err)
{
    size_t size = ea_real_bytes(fp64);
    void *reals = ea_alloc_zeroed(ea_max(room, 1), size);
    if (!reals)
        return ea_no_memory(err, "numbers on their way to the device");
    for (size_t i = 0; i < count; i++)
        ea_set_real(reals, i, from[i], fp64);
    ea_status status = ea_device_write(dev, d_to, reals, room * size, err);
    free(reals);
    return status;
}

ea_status ea_read_reals(ea_device *dev, double *to, const void *d_from, size_t count, bool fp64,
                        ea_error *err)
{
    EA_TRY(ea_device_read(dev, to, d_from, count * ea_real_bytes(fp64), err));
    for (size_t i = count; !fp64 && i--;) { /* widened in place, from the end */
        float narrow;
        memcpy(&narrow, (const char *)to + i * sizeof narrow, sizeof narrow);
        to[i] = narrow;
    }
    return EA_OK;
}
