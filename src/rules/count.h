/* These are the ways to run an ea_count_job, which counts the rows that rules match. */
#ifndef EA_RULES_COUNT_H
#define EA_RULES_COUNT_H

#include "device/device.h"
#include "rules/index.h"

typedef enum {
    EA_BY_INDEX,     /* bit-parallel, on either device */
    EA_AS_PUBLISHED, /* the paper's two kernels, on a card; needs the index's values */
    EA_BY_ROW        /* the scalar reference, on one CPU thread; needs the index's values */
} ea_counting;

ea_status ea_count_cpu(const ea_device *dev, const ea_count_job *job, ea_error *err);
ea_status ea_count_by_row(const ea_count_job *job, ea_error *err);

/* `checks` says whether any rule may have conditions that must be checked row by row. */
ea_status ea_count_cuda(ea_row_index *index, const ea_count_job *job, bool checks, ea_error *err);
ea_status ea_count_published(ea_device *dev, const ea_count_job *job, ea_buffer *scratch,
                             ea_error *err);

#endif
