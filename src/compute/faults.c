/* Keeps a device's fault words, which kernels/compute/faults.h describes. */
#include "compute/primitives.h"

enum { FAULT_BYTES = EA_FAULT_KINDS * sizeof(uint64_t) };

ea_status ea_fault_words(ea_device *dev, uint64_t **d_words, ea_error *err)
{
    if (!dev->faults.at) {
        EA_TRY(ea_buffer_reserve(dev, &dev->faults, FAULT_BYTES, "checking indices", err));
        EA_TRY(ea_device_clear(dev, dev->faults.at, FAULT_BYTES, err));
    }
    *d_words = dev->faults.at;
    return EA_OK;
}

ea_status ea_take_fault(ea_device *dev, ea_error *err)
{
    static const char *const callers[] = {
        [EA_GATHER_INDEX] = "gather",   [EA_ADD_INDEX] = "scatter_add",
        [EA_MIN_INDEX] = "scatter_min", [EA_MATE_INDEX] = "cross",
        [EA_SCAN_OVERFLOW] = "scan",    [EA_ADD_OVERFLOW] = "scatter_add",
        [EA_PARENT_INDEX] = "vary"};
    uint64_t words[EA_FAULT_KINDS] = {0};
    EA_TRY(ea_device_read(dev, words, dev->faults.at, dev->faults.at ? FAULT_BYTES : 0, err));
    for (int kind = 0; kind < EA_FAULT_KINDS; kind++) {
        if (!words[kind])
            continue;
        EA_TRY(ea_device_clear(dev, dev->faults.at, FAULT_BYTES, err));
        int32_t index = (int32_t)(uint32_t)words[kind];
        uint32_t most = (uint32_t)(words[kind] >> 32);
        if (kind == EA_NO_PERMUTATION)
            return ea_fail(err, EA_INVALID, "genome: row %d is no order of 1 to %u", index, most);
        if (kind == EA_NO_OPERATOR)
            return ea_fail(err, EA_INVALID, "genome: expected an operator from 0 to %u, got %d",
                           most, index);
        if (kind == EA_NO_TREE)
            return ea_fail(err, EA_INVALID, "trees: row %d holds no tree of this kind", index);
        if (kind == EA_NO_VARIATION)
            return ea_fail(err, EA_INVALID, "vary: expected a variation from 0 to %u, got %d", most,
                           index);
        if (kind >= EA_SCAN_OVERFLOW)
            return ea_fail(err, EA_INVALID, "%s: a sum does not fit a 32-bit integer",
                           callers[kind]);
        return ea_fail(err, EA_INVALID, "%s: the index %d is outside the array's rows, 1 to %u",
                       callers[kind], index, most);
    }
    return EA_OK;
}
