/*
 * The account of where each captured request went, as the JSON that commands and results show:
 * {"read", "skipped", "filtered", "reasons": {...}}. "read" includes the other two.
 */
#pragma once

#include "replay/traffic/sink.h"
#include "util/json.h"

#define OVER_THE_LIMIT "over the limit"

json_t *counts_new(void);
/* Adds what a sink took and skipped. */
void counts_add_sink(json_t *counts, const struct sink *sink);
/* Adds to "skipped" or "filtered", and to the reason. */
void counts_add(json_t *counts, const char *category, const char *reason, size_t number);
/* "12 requests read, 2 skipped, 1 filtered, 9 sent (cut off: 2, ...)"; the caller frees it. */
char *counts_describe(const json_t *counts);
