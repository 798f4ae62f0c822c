/*
 * JSON as recorders write it, which jansson cannot read: gigabytes long, with invalid UTF-8, NULs
 * and control codes in its strings. The caller walks the outer levels as a stream, and takes the
 * small values inside as trees. A lone surrogate from U+DC80 to U+DCFF stands for that byte.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/arena.h"
#include "util/buffer.h"
#include "util/error.h"
#include "util/input.h"

enum raw_kind { RAW_LITERAL, RAW_STRING, RAW_ARRAY, RAW_OBJECT };

struct raw_value {
    enum raw_kind kind;
    const char *key;  /* "" outside an object */
    const char *text; /* a string's bytes, or a number as written; NULL for null and containers */
    size_t size;
    bool was_too_long; /* and so the text is empty */
    struct raw_value *first;
    struct raw_value *next;
};

/* Set `input`, or else `at` and `end`; zero the rest. */
struct raw_parser {
    struct input *input;
    const char *at;
    const char *end;
    const char *const *ignored_keys; /* their values are passed over; NULL, or ends in NULL */
    const char *window;
    struct buffer text;
    size_t tree_size;
    bool has_ended;    /* a byte was wanted after the last one */
    bool input_failed; /* and `input_error` says why */
    struct error input_error;
};

void raw_parser_release(struct raw_parser *parser);
/* Bytes of the input before the parser's position. */
uint64_t raw_offset(const struct raw_parser *parser);
/* The next byte that is not white space, or -1 at the end. */
int raw_peek(struct raw_parser *parser);
/* Uses up that byte if it is `wanted`. */
bool raw_take(struct raw_parser *parser, char wanted);
/* Reads a member's name and its colon. NULL if there is none. Borrowed until the next call. */
const char *raw_take_key(struct raw_parser *parser);
/* NULL if the value is broken or cut off. */
struct raw_value *raw_take_value(struct raw_parser *parser, struct arena *arena);
bool raw_skip_value(struct raw_parser *parser);

/* These take NULL, and give NULL, for what is absent. */
const struct raw_value *raw_member(const struct raw_value *object, const char *key);
const struct raw_value *raw_first(const struct raw_value *container);
/* Also NULL for a text that holds a NUL. */
const char *raw_text(const struct raw_value *value);
const char *raw_member_text(const struct raw_value *object, const char *key);

/* Adds a string to an object, as its first member. Borrows both texts. */
void raw_add_member(struct raw_value *object, const char *key, const char *text,
                    struct arena *arena);
/* Appends a JSON string that reads back as the same bytes. */
void raw_add_string(struct buffer *out, const char *bytes, size_t size);
