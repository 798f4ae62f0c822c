/*
 * Leaks, from snapshots of what a process holds after equal amounts of work. A stack leaks what it
 * gained between the last two snapshots, unless over all processes that is under half of what it
 * gained before: then it is levelling off, as a cache does. Gains are signed, so that what only
 * fluctuates comes to nothing.
 */
#pragma once

#include "profile/profile.h"
#include "util/error.h"

#define GROWTH_SNAPSHOTS 3

/*
 * `snapshots` holds GROWTH_SNAPSHOTS for each process, each with the requests since the last.
 * Adds one profile for each process, with the single type `growth_type`.
 */
int growth_derive(const struct profile_list *snapshots, const char *held_type,
                  const char *growth_type, struct profile_list *growths, struct error *err);
