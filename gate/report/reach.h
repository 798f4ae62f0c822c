/* How far a verdict reaches: the share of the capture behind it, and what was not measured. */
#pragma once

#include "gate/report/document.h"

/* A few sentences, or "". */
const char *format_reach(struct document *document);
/* The first few names of that kind in the result's `unmeasured`, or "". */
const char *format_unmeasured(struct document *document, const char *what);
