/*
 * A tail call leaves no frame of its caller. When an edit makes or unmakes one, the callee shows up
 * under another function, and a library charged to its callers would look like a rise there.
 */
#pragma once

#include "stats/align/model.h"

/* Unfolds the library functions whose calls moved between an edited function and its caller. */
void tail_calls_unfold(struct model *model);
