/*
 * A user's file as a stream of plain bytes: gzip is undone (several members too), a UTF-8
 * byte-order mark is dropped, and UTF-16 with a mark becomes UTF-8. All is told from the content.
 * Errors say what is wrong and where; the caller adds the file's name.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/buffer.h"
#include "util/error.h"

struct input;

/* "-" is standard input. */
int input_open(struct input **input, const char *path, struct error *err);
/* Borrows the bytes until the input is closed. */
int input_open_memory(struct input **input, const void *data, size_t size, struct error *err);
void input_close(struct input *input);

/*
 * Shows the unread bytes without using them up: at least `wanted`, unless the stream ends first.
 * They are followed by a NUL, and stay valid until the next peek.
 */
int input_peek(struct input *input, size_t wanted, const char **bytes, size_t *size,
               struct error *err);
/* Uses up bytes that the last peek showed. */
void input_skip(struct input *input, size_t size);
/* Plain bytes used up so far. */
uint64_t input_offset(const struct input *input);
/* A gzip stream without its end reads as if it ended there. At the end, this tells that it did. */
bool input_was_cut(const struct input *input);

/* Appends all that is left. A cut gzip stream, or more than `limit` bytes, is an error. */
int input_read_all(struct input *input, size_t limit, struct buffer *out, struct error *err);
/* Opens, reads all and closes. Its errors do name the file. */
int input_read_file(const char *path, size_t limit, struct buffer *out, struct error *err);
