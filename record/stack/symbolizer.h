/* The native samplers' symbols, for those who get their addresses elsewhere. For one thread. */
#pragma once

#include "profile/profile.h"
#include "record/symbols/cache.h"
#include "util/proctree.h"

struct symbolizer;

/* Frames go into `profile`, which must outlive it. `cache` may be NULL. */
struct symbolizer *symbolizer_new(struct symbol_cache *cache, struct profile *profile);
/* Leaves in the profile the warnings about code without names. */
void symbolizer_free(struct symbolizer *symbolizer);

/* Learns a live process's mappings, after which it may end. False if they cannot be read. */
bool symbolizer_read_process(struct symbolizer *symbolizer, pid_t pid);
/* The same from a saved copy of its /proc/PID/maps. */
void symbolizer_read_maps(struct symbolizer *symbolizer, pid_t pid, const char *maps);

/*
 * Takes return addresses, innermost first, as backtrace() gives them. Returns frames for
 * profile_add_sample(), root first and with inlined calls, valid until the next call.
 */
const uint32_t *symbolizer_name(struct symbolizer *symbolizer, pid_t pid, const uint64_t *addresses,
                                size_t count, bool is_cut, size_t *depth);

/*
 * Adds the build id (or else a digest) of each executable and library that the processes have
 * loaded, each once and sorted: equal lists mean the very same machine code. `cache` may be NULL.
 */
void symbolizer_list_binaries(struct symbol_cache *cache, const struct pid_list *pids,
                              struct strlist *identities);
