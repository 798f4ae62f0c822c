/* A finding's cost in each round, as an SVG figure inside the HTML page. */
#pragma once

#include "gate/report/story.h"

/* Appends nothing for a finding without rounds. */
void plot_add_rounds(struct buffer *out, struct story *story, const json_t *finding);
