/* Moving a native loop to another address can really slow it, though its code is the same. */
#pragma once

#include "util/json.h"

/* Adds a warning with the way out, if that could explain every regression in the result. */
void layout_add_advice(json_t *result);
