/* A first guess at a service's `dependencies`, from its Compose file and its manifests' drivers. */
#pragma once

#include "util/buffer.h"
#include "util/strlist.h"

/* Appends the config's key with a comment, and the kinds in it; nothing if none is found. */
void dependencies_propose(const char *folder, struct buffer *config, struct strlist *kinds);
