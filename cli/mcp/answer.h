/* A tool's answer, short enough for a model's context. The caller owns each result. */
#pragma once

#include "util/json.h"

json_t *answer_from_text(const char *text, bool is_error);
/* Leaves out what only plots need, and cuts lists until it fits. Each cut list says so. */
json_t *answer_from_json(const char *text);
/* Appends one more block of text. */
void answer_add_text(json_t *answer, const char *text);
