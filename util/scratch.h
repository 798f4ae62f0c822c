/* A private temporary folder that goes when it is freed or we die, even by SIGKILL. */
#pragma once

#include "util/error.h"

struct scratch;

/* Under $TMPDIR, or /tmp. */
int scratch_new(struct scratch **scratch, struct error *err);
/* For a folder that another user must be able to reach. `parent` is absolute. */
int scratch_new_in(struct scratch **scratch, const char *parent, struct error *err);
/* Absolute. */
const char *scratch_path(const struct scratch *scratch);
void scratch_free(struct scratch *scratch);
