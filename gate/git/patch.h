/* Reads the unified diff that libgit2 and the git program both print. */
#pragma once

#include "gate/git/change.h"
#include "util/arena.h"

/* Sets the change's files, which live in `arena`. What is no part of a diff is passed over. */
void patch_parse(const char *text, size_t size, struct arena *arena, struct change *change);
