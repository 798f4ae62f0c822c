/*
 * Profiles in and out of bytes. The format is told from the content, gzipped or not. Once a format
 * has claimed a file, its error stands. Threads may call these at once.
 */
#pragma once

#include "profile/measure.h"
#include "profile/profile.h"
#include "util/buffer.h"
#include "util/error.h"

/* "-" is standard input. Errors name the file, and the line or byte. */
int profile_load(struct profile **profile, const char *path, struct error *err);
int profile_parse(struct profile **profile, const void *data, size_t size, struct error *err);

/* Appends standard gzipped pprof, with the origin in its comments. */
void profile_encode_pprof(const struct profile *profile, struct buffer *out);
/* Append one measure as folded stacks, or as speedscope's JSON. Labels are lost. */
void profile_encode_folded(const struct profile *profile, const struct measure *measure,
                           struct buffer *out);
void profile_encode_speedscope(const struct profile *profile, const struct measure *measure,
                               struct buffer *out);
/* Writes pprof to a file, whole or not at all. */
int profile_save(const struct profile *profile, const char *path, struct error *err);
