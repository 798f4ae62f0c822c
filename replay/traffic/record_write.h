/* One request as a record of each format that can be written. `index` counts from 0. */
#pragma once

#include "replay/traffic/request.h"

/* The creator's version is that of this layout, not the program's. */
#define HAR_OPENING                                                                                \
    "{\"log\":{\"version\":\"1.2\",\"creator\":{\"name\":\"profduel\",\"version\":\"1\"},"         \
    "\"entries\":["
#define HAR_CLOSING "\n]}}\n"

void record_write_har(struct buffer *out, const struct request *request, size_t index);
void record_write_gor(struct buffer *out, const struct request *request, size_t index);
