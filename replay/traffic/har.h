/* What the HAR reader and writer share. */
#pragma once

#include "replay/traffic/raw_json.h"
#include "replay/traffic/request.h"

/* A URL needs a host, so this stands in where the capture named none. */
#define HAR_UNKNOWN_HOST "unknown.invalid"

/* Our own member of a request, for a target with a "#", which a URL cannot hold. */
#define HAR_EXACT_TARGET "_target"

/* Appends "name=value" for an item of a list of parameters, encoded unless it already is. */
void har_add_parameter(struct buffer *out, const struct raw_value *parameter);
/* Sets the body from an entry's `request` member, or marks it as lost. The headers must be set. */
void har_read_body(struct request *request, const struct raw_value *source, struct arena *arena);
