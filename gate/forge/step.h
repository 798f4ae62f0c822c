/* What a step of GitHub or Gitea Actions can publish without a token; elsewhere, nothing. */
#pragma once

#include <stddef.h>

#include "util/error.h"

/* How many bytes the summary can still take; 0 if there is none. */
size_t step_summary_room(void);
int step_add_summary(const char *markdown, struct error *err);
/* Sets one of the step's outputs to the text, made into one line. */
int step_set_output(const char *name, const char *text, struct error *err);
