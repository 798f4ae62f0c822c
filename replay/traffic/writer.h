/*
 * Writes a capture that reads back without loss: GoReplay's format if the name ends in ".gor", else
 * HAR 1.2 with one entry a line; gzipped if ".gz" follows.
 */
#pragma once

#include "replay/traffic/request.h"
#include "util/error.h"

struct writer_options {
    /* The file is complete after each request. Otherwise it appears only when it is finished. */
    bool is_live;
    bool is_private;     /* readable by its owner alone */
    uint64_t size_limit; /* for a live file; 0: none */
};

struct writer;

/* "-" is standard output. */
int writer_open(struct writer **writer, const char *path, const struct writer_options *options,
                struct error *err);
int writer_add(struct writer *writer, const struct request *request, struct error *err);
/* Whether a request was left out, because it would have broken the size limit. */
bool writer_is_full(const struct writer *writer);
size_t writer_count(const struct writer *writer);
int writer_finish(struct writer *writer, struct error *err);
/* An unfinished file that is not live is removed. */
void writer_free(struct writer *writer);
