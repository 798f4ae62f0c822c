/* What the samplers share that put code into a runtime, or talk to code that is there. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/buffer.h"
#include "util/error.h"
#include "util/strlist.h"

/* Puts `value` in front of what the variable holds in `environment`, or else in our own. */
void environment_prepend(struct strlist *environment, const char *name, const char *value,
                         char separator);

/* A file name that nobody can guess, for a shared /tmp. The caller frees it. */
char *agent_unique_name(void);

/* Connects to a Unix socket, however long its path is. Returns the descriptor, or -1. */
int agent_connect(const char *path, struct error *err);
int agent_send(int fd, const void *data, size_t size, struct error *err);
/*
 * Appends the reply up to the end of the stream, or of a line. Silence for `timeout_ns` is
 * ERROR_UNREACHABLE. A stop signal does not cut it short, since that is how a recording ends.
 */
int agent_receive(int fd, bool one_line, int64_t timeout_ns, struct buffer *reply,
                  struct error *err);
