/* This counts many rules on many rows on a card, by way of shared memory: see panel.h. */
#ifndef EA_RULES_PANELS_H
#define EA_RULES_PANELS_H

#include "device/device.h"
#include "panel.h"

typedef struct {
    ea_panel_job layout; /* its places are 0 if panels cannot serve the index */
    ea_buffer d_layout, d_terms;
} ea_panels;

/* `index` has its attributes on the host. */
void ea_panels_init(ea_panels *panels, const ea_index *index, size_t map_count);
void ea_panels_clear(ea_panels *panels, ea_device *dev);

/* Does a job that wants only counts and has no checks, if its sizes suit panels. `done` says
 * whether they did. */
ea_status ea_panels_count(ea_panels *panels, ea_device *dev, const ea_index *index,
                          const ea_count_job *job, bool *done, ea_error *err);

#endif
