/* What a credential looks like: by the name that it goes under, or by its own form. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/strlist.h"

/* Names are compared without case and punctuation, so "apiKey" is "API_KEY". */
bool name_is_sensitive(const char *name, const char *value, size_t value_size);
/* As in /reset/TOKEN. `before` is the segment before it. */
bool path_segment_is_secret(const char *before, const char *segment, size_t size);
/* "key", "code" and the like, under which the value decides. */
bool name_is_ambiguous(const char *name);
/* Users' patterns are compared in the same way. "email" also matches "user[email]" and
 * "user.email". */
bool name_matches_any(const char *name, const struct strlist *patterns);
/* Long, without spaces, and a mix of letters and digits. */
bool value_looks_random(const char *value, size_t size);
bool value_is_uuid(const char *value);
/* Changes between small letters, capitals and digits more often than names do. */
bool value_looks_generated(const char *value, size_t size);
/* The length of the twelve or more short words of a wallet's recovery phrase; or 0. */
size_t recovery_phrase_length(const char *text, size_t size, const char *separators);
/* The length of the "Bearer " or other scheme that a header's value starts with; or 0. */
size_t credential_scheme_length(const char *header, const char *value);
/* The length of the JWT, private key, recovery phrase, password hash, social security number or
 * well-known kind of token that starts here; or 0. */
size_t token_length(const char *text, size_t size);
