/* pprof's drop_frames and keep_frames: patterns by which a producer disowns its own frames. */
#pragma once

#include "profile/profile.h"

/*
 * Ends each stack above its first frame whose whole name matches `drop` and not `keep` (which may
 * be ""). A pattern that cannot be used safely leaves the stacks alone and adds a warning.
 */
void pprof_prune(struct profile *profile, const char *drop, const char *keep);
