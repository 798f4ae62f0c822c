/* Reads what node_profiler.js writes, with the names, files and lines of the sources. */
#pragma once

#include "record/runtime/combine.h"
#include "record/source_map/script_cache.h"

/* Gives the window the types of a "cpu", "alloc", "heap" or "waiting" profile. */
void node_profile_init_window(struct combiner *window, const char *type, int64_t period_ns);
/* `text` has one line for each thread of process `pid`. Leaves out the stacks that hold `agent`. */
int node_profile_add(struct combiner *window, const char *text, pid_t pid, const char *agent,
                     struct script_cache *scripts, struct error *err);
