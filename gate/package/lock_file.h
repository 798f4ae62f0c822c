/*
 * Reads packages' versions from lock files, and from the manifests that pin them. These only
 * explain a finding, so what cannot be read is passed over.
 */
#pragma once

#include "gate/package/ecosystem.h"
#include "gate/package/package_list.h"

/* Going by the file's name. NULL if it holds no versions that can be read. */
const struct ecosystem *lock_file_ecosystem(const char *path);
/* Whether the file may hold ranges, such as "^8.5", where a lock file would be exact. */
bool lock_file_has_ranges(const char *path);
void lock_file_read(const char *path, const char *text, struct package_list *packages);
