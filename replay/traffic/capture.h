/*
 * Reads captures as streams, in memory that does not grow with the file. The format is told from
 * the content. A broken record is skipped and counted; only a file that is no capture is an error.
 */
#pragma once

#include "replay/traffic/sink.h"

/* Each path is a file, "-" for standard input, or a folder whose files are read in name order. */
int capture_read(const struct strlist *paths, struct sink *sink, struct error *err);
int capture_read_memory(const void *data, size_t size, struct sink *sink, struct error *err);
