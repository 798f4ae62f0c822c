/* A history as one HTML page, which has no script and loads nothing. */
#pragma once

#include "gate/report/document.h"

/* The document's result is the history's JSON, with its flame graphs. */
void history_page_render(struct document *document, struct buffer *out);
