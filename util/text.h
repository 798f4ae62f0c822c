/* Questions about strings, and safe ways to pass users' text on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/buffer.h"

/* Two NULLs are equal; NULL equals nothing else. */
bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* What follows `prefix`, or NULL if the text starts otherwise. */
const char *text_after(const char *text, const char *prefix);
/* Cuts white space off both ends, in place. */
char *text_trim(char *text);
/* Only `*` and `?` are special, since brackets and backslashes occur in function names. */
bool text_matches(const char *pattern, const char *text);
/* Edits that turn one word into the other, for "did you mean". */
size_t text_distance(const char *a, const char *b);
/* "" for one and "s" for any other number. */
const char *text_plural(size_t count);

/* The length of the valid UTF-8 character at `text`, stored in `*code`; 0 if it is invalid. */
size_t text_decode_utf8(const char *text, size_t length, uint32_t *code);
/* Appends valid UTF-8: each bad byte becomes U+FFFD. */
void text_add_utf8(struct buffer *out, const char *text, size_t length);
/* Appends one line that is safe on a terminal or in a CI log: no control codes, no `##[` or `::`.
 */
void text_add_printable(struct buffer *out, const char *text, size_t length);
/* Appends one word for sh, quoted if it needs to be. */
void text_add_shell_word(struct buffer *out, const char *text);
/* Percent-encodes all but A-Z a-z 0-9 - . _ ~ and the bytes in `keep`. */
void text_add_url_encoded(struct buffer *out, const char *text, const char *keep);
