#include "compute/bundled.h"

#include <string.h>

/* They are weak, because the program that writes them is linked without them. */
extern __attribute__((weak)) const ea_bundled ea_bundled_fp32_portable[], ea_bundled_fp32_avx2[],
    ea_bundled_fp32_avx512[], ea_bundled_fp64_portable[], ea_bundled_fp64_avx2[],
    ea_bundled_fp64_avx512[];

ea_status ea_bundled_kernel_new(ea_device *dev, const char *name, bool fp64, ea_user_kernel **out,
                                ea_error *err)
{
    const ea_bundled *found =
        fp64 ? EA_FOR_SIMD(dev->simd, ea_bundled_fp64) : EA_FOR_SIMD(dev->simd, ea_bundled_fp32);
    while (found && found->name && strcmp(found->name, name) != 0)
        found++;
    if (dev->cuda || !found || !found->name)
        return ea_fail(err, EA_INVALID, "the kernel %s was not built for this device", name);
    ea_user_kernel_options options = {
        .program = {.data = found->data, .data_bytes = found->data_bytes, .work.cost = found->cost},
        .reads = found->reads,
        .writes = found->writes,
        .built = found->entry};
    return ea_user_kernel_new(dev, &options, out, err);
}
