/*
 * Names of compiled code, from the /tmp/perf-PID.map that JITs write: lines of "START SIZE name"
 * in hex. Code is moved and replaced, so of overlapping entries the last wins.
 */
#pragma once

#include <sys/types.h>

#include "record/symbols/ranges.h"
#include "util/buffer.h"

/* A zeroed map is empty. */
struct jit_map {
    struct buffer text;
    struct ranges ranges;
};

/* The process's map as seen from here, through its root and by the pid that it knows itself by. */
char *jit_map_path(pid_t pid);
/* Fills an empty map. Lines that make no sense, such as a half-written last one, are skipped. */
void jit_map_parse(struct jit_map *map, const void *data, size_t size);
/* From `path`, or once the process has gone from our own /tmp. Without a file it stays empty. */
void jit_map_load(struct jit_map *map, const char *path, pid_t pid);
/* NULL if unknown. */
const char *jit_map_find(const struct jit_map *map, uint64_t address);
void jit_map_release(struct jit_map *map);
