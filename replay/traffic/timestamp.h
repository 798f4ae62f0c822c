/* The times that captures carry, as nanoseconds since the epoch. 0 stands for an unreadable one. */
#pragma once

#include <stdint.h>

#include "util/buffer.h"

/*
 * Takes ISO 8601, the common log format's "10/Oct/2000:13:55:36 -0700", and a number of seconds,
 * milli-, micro- or nanoseconds, told apart by size. The text may be NULL, and may go on.
 */
int64_t timestamp_parse(const char *text);
/* Appends ISO 8601 in UTC, with as many decimals as it takes and at least three. */
void timestamp_add_iso(struct buffer *out, int64_t time_ns);
