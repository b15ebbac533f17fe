/* OpenBLAS, found by dlopen. Our own threads call it, each for a product of its own. */
#ifndef EA_DEVICE_OPENBLAS_H
#define EA_DEVICE_OPENBLAS_H

#include "device/blas.h"

enum { EA_OPENBLAS_CALLERS = 48 }; /* every build has buffers for this many threads at once */

typedef struct ea_openblas ea_openblas;

/* Gives NULL if there is none that we can use. Until it is returned, it runs each call on the
 * caller's thread alone. It then has as many threads as before, since a host program may use it. */
const ea_openblas *ea_openblas_borrow(void);
void ea_openblas_return(const ea_openblas *library); /* accepts NULL */

/* Computes a single product, not a batch. */
void ea_openblas_gemm(const ea_openblas *library, ea_gemm gemm);

#endif
