/* The numbers and strings of a JFR chunk. Each call reads at `*at` and moves it on. */
#pragma once

#include "profile/format/jfr_chunk.h"

void jfr_note_fault(struct jfr_chunk *chunk, size_t at, const char *cause);
void jfr_skip_bytes(struct jfr_chunk *chunk, size_t *at, size_t size);
unsigned jfr_read_byte(struct jfr_chunk *chunk, size_t *at);
uint64_t jfr_read_integer(struct jfr_chunk *chunk, size_t *at);
/* A number of things that follow; each takes a byte at least, which bounds it. */
size_t jfr_read_count(struct jfr_chunk *chunk, size_t *at);
/* Appends UTF-8 unless `out` is NULL. For a pooled string it returns true, and sets `*key`. */
bool jfr_read_string(struct jfr_chunk *chunk, size_t *at, struct buffer *out, uint64_t *key);

/* Reads the metadata event at `at` into the chunk's classes. */
void jfr_read_metadata(struct jfr_chunk *chunk, size_t at);
