/* What the readers of JSON formats share. */
#pragma once

#include "profile/format/reader.h"
#include "util/json.h"

/* Whether the text starts a JSON object, and mentions one of the keys, which end in NULL. */
bool json_input_has_key(const char *start, const char *const *keys);
/* Parses the text, unless its tree would not fit in memory, and lends the tree to `read`. */
int json_input_read(struct profile *profile, const char *data, size_t size,
                    int (*read)(struct stack_builder *stack, const json_t *root, struct error *err),
                    struct error *err);
/* A line number of a JSON value plus `offset`; 0 if there is none. */
uint32_t json_input_line(const json_t *value, int offset);
