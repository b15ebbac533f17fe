/* Writing a file so that it holds either all of its old content or all of the new. */
#ifndef EA_BASE_REPLACE_H
#define EA_BASE_REPLACE_H

#include <stddef.h>

#include "base/error.h"

/* With NULL as `bytes`, it only finds out whether that could be done. Either way it removes the
 * temporary files that killed processes left while they wrote to this path. */
ea_status ea_replace_file(const char *path, const char *bytes, size_t size, ea_error *err);

/* Tries to make the missing folders above a file, for this user alone. The path is not empty; it is
 * changed meanwhile, and restored. */
void ea_make_parents(char *path);

#endif
