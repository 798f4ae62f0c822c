/*
 * Makes one profile of callgrind's dumps. Functions are named from their addresses as a sampler's
 * are, with inlined calls, so that counts and samples can be set side by side.
 */
#pragma once

#include "profile/profile.h"
#include "record/symbols/cache.h"
#include "util/error.h"

/* `launcher` is the pid whose `sh -c` is left out, or 0. `symbols` may be NULL. */
int dumps_to_profile(struct profile **profile, const struct strlist *paths, pid_t launcher,
                     struct symbol_cache *symbols, struct error *err);
