/* A primitive that meets bad data on a device notes it in one of the device's fault words, and
 * skips that row. The host raises the error when it next looks. */
#ifndef EA_KERNELS_FAULTS_H
#define EA_KERNELS_FAULTS_H

#include "common.h"

typedef enum {
    EA_GATHER_INDEX,
    EA_ADD_INDEX,
    EA_MIN_INDEX,
    EA_MATE_INDEX,
    EA_NO_PERMUTATION,
    EA_NO_OPERATOR,
    EA_PARENT_INDEX,
    EA_NO_TREE,
    EA_NO_VARIATION,
    EA_SCAN_OVERFLOW,
    EA_ADD_OVERFLOW,
    EA_FAULT_KINDS
} ea_fault_kind;

/* The greatest word stays, so the message does not depend on which thread comes first. */
EA_INLINE void ea_note_fault(uint64_t *faults, ea_fault_kind kind, uint32_t rows, int32_t index)
{
    uint64_t word = (uint64_t)rows << 32 | (uint32_t)index;
#ifdef __CUDACC__
    atomicMax(faults + kind, word);
#else
    uint64_t seen = 0;
    while (seen < word && !__atomic_compare_exchange_n(faults + kind, &seen, word, false,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
#endif
}

EA_INLINE bool ea_fits_integer(double sum)
{
    return sum >= -0x1p31 && sum < 0x1p31;
}

#endif
