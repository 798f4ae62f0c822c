/* A finding's cost in each round, as an SVG figure inside the HTML page. */
#pragma once

#include "gate/report/document.h"

/* Appends nothing for a finding without rounds. */
void plot_add_rounds(struct buffer *out, struct document *document, const json_t *finding);
