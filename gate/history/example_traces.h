/* Links to traces in which a function was costly, for samples that carry a trace's or span's id. */
#pragma once

#include "gate/history/causes.h"

/* The template is an http or https URL that names the label once, as in "…/trace/{trace_id}". */
int example_traces_check_template(const char *url_template, struct error *err);
/* Appends a few URLs, from the profiles after the change. */
int example_traces_find(json_t *urls, struct timeline *timeline, const struct cause *cause,
                        const char *url_template, struct error *err);
