#include "device/driver.h"

#include <dlfcn.h>
#include <math.h>

#define H100_MULTIPROCESSORS 132.0
#define H100_FP64_RATIO 2.0

ea_status ea_driver_open(ea_driver *driver, ea_error *err)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return ea_fail(err, EA_DEVICE,
                       "no CUDA device: the NVIDIA driver (libcuda.so.1) is not installed");
#define FIND(field, symbol, parameters)                                                            \
    if (!(*(void **)&driver->field = dlsym(library, symbol)))                                      \
        return ea_fail(err, EA_DEVICE, "the NVIDIA driver is too old: it lacks %s", symbol);
    EA_DRIVER_CALLS(FIND)
    *(void **)&driver->launch_with = dlsym(library, "cuLaunchKernelEx");
    if (driver->get_version(&driver->version))
        driver->version = 0;
    return EA_OK;
}

ea_status ea_driver_check(const ea_driver *driver, int result, const char *doing, ea_error *err)
{
    const char *text = NULL;
    if (!result)
        return EA_OK;
    driver->error_string(result, &text);
    if (result == EA_CU_OUT_OF_MEMORY)
        return ea_fail(err, EA_NOMEM, "out of device memory while %s", doing);
    if (result == EA_CU_TIMED_OUT)
        return ea_fail(err, EA_DEVICE,
                       "a kernel ran for longer than a card with a display allows: use another "
                       "card, the CPU, or a smaller population");
    return ea_fail(err, EA_DEVICE, "CUDA failed while %s: %s (error %d)", doing,
                   text ? text : "unknown cause", result);
}

ea_status ea_driver_start(const ea_driver *driver, int *card_count, ea_error *err)
{
    *card_count = 0;
    int result = driver->init(0);
    if (!result)
        result = driver->device_count(card_count);
    if (result == EA_CU_NO_DEVICE || (!result && !*card_count))
        return ea_fail(err, EA_DEVICE, "no CUDA device: the NVIDIA driver finds no card");
    return ea_driver_check(driver, result, "starting the driver", err);
}

ea_status ea_driver_describe(const ea_driver *driver, int number, ea_card *card, ea_error *err)
{
    int major = 0, minor = 0;
    const struct {
        int *value, attribute;
    } wanted[] = {{&major, EA_CU_CAPABILITY_MAJOR},
                  {&minor, EA_CU_CAPABILITY_MINOR},
                  {&card->multiprocessors, EA_CU_MULTIPROCESSORS},
                  {&card->watchdog, EA_CU_WATCHDOG},
                  {&card->fp64_ratio, EA_CU_FP64_RATIO},
                  {&card->shared_bytes, EA_CU_BLOCK_SHARED_BYTES}};
    int result = driver->device_get(&card->handle, number);
    if (!result)
        result = driver->device_name(card->name, sizeof card->name, card->handle);
    if (!result)
        result = driver->device_memory(&card->memory_bytes, card->handle);
    for (size_t i = 0; !result && i < sizeof wanted / sizeof *wanted; i++)
        result = driver->device_attribute(wanted[i].value, wanted[i].attribute, card->handle);
    card->capability = 10 * major + minor;
    return ea_driver_check(driver, result, "describing a card", err);
}

double ea_card_slowness(const ea_card *card, bool fp64)
{
    if (!card->watchdog)
        return 1;
    double narrower = fmax(H100_MULTIPROCESSORS / card->multiprocessors, 1);
    return fp64 ? narrower * fmax(card->fp64_ratio / H100_FP64_RATIO, 1) : narrower;
}
