/* Annotations on the lines where a result's regressions and suspects are. */
#pragma once

#include "gate/forge/api.h"

/* Appends one workflow command for each, as many as GitHub shows. */
void annotations_add_workflow_commands(struct buffer *out, const json_t *result);

/* Comments on an added line of each regression, unless an earlier run has. */
int annotations_post_line_notes(struct api *api, const json_t *result, struct error *err);
