/* The $NAME and ${NAME} in a dependency's `url` and `variables`. */
#pragma once

#include "replay/dependency/server/address.h"
#include "util/buffer.h"
#include "util/strlist.h"

/*
 * Appends the URL with values from our environment. For a server that `run` starts, the port is
 * left out, since it is chosen later.
 */
int variables_expand_url(struct buffer *out, const char *url, bool has_run, struct error *err);
/* Appends "NAME=value" for `env`, which may be NULL, and for each pair of name and template. */
void variables_add(struct strlist *environment, const char *env, const struct strlist *templates,
                   const struct address *address);
