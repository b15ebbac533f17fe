/* Code for the CPU that the system's C compiler builds at run time, through the kernel cache. */
#ifndef EA_DEVICE_NATIVE_H
#define EA_DEVICE_NATIVE_H

#include "device/device.h"
#include "device/source.h"

/* Finds the function `ea_entry` of a source, which stays loaded for as long as the device lives.
 * The status is EA_DEVICE if there is no compiler, and EA_INVALID if it refuses the source. */
ea_status ea_native_entry(ea_device *dev, const ea_source *source, void (**entry)(void),
                          ea_error *err);
void ea_native_unload(ea_device *dev);

#endif
