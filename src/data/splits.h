/* Folds that keep rows together. Each row has a key: the number of its group, or the rank of its
 * time. Parts and `folds` are as for ea_deal_folds. */
#ifndef EA_DATA_SPLITS_H
#define EA_DATA_SPLITS_H

#include "data/table.h"

/* Numbers the different cells from 0: in ascending order if `ordered`, and else as they first
 * occur, which does not depend on whether they were read as numbers or as text. None may be NaN. */
ea_status ea_split_keys(const double *cells, size_t rows, bool ordered, uint32_t *keys,
                        ea_error *err);

/* Counts the different keys among a part's rows. */
ea_status ea_count_keys(const uint32_t *keys, size_t rows, const char *part, size_t *count,
                        ea_error *err);

/* Deals whole groups at random into `count` folds, with shares of each class that are as equal as
 * the groups allow. There must be at least as many groups as folds. */
ea_status ea_deal_groups(const ea_table *table, const uint32_t *keys, const char *part,
                         uint32_t count, uint64_t seed, uint16_t *folds, ea_error *err);

/* Cuts a part into `count` periods of about equal size, from 1 for the earliest. Rows with the same
 * key stay together. There must be at least as many keys as periods. */
ea_status ea_cut_periods(const uint32_t *keys, size_t rows, const char *part, uint32_t count,
                         uint16_t *periods, ea_error *err);

#endif
