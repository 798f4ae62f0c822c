/* Reads a YAML mapping into a struct, by a table of util/options.h. */
#pragma once

#include "util/arena.h"
#include "util/json.h"
#include "util/options.h"

/* Text values go to `arena`, and each key as written to `written`. Errors begin with the line. */
int yaml_keys_read(const void *text, size_t size, const struct option *table, void *values,
                   struct arena *arena, json_t *written, struct error *err);
