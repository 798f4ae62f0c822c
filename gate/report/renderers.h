/* One function for each format. Each takes a document without rows, and appends to `out`. */
#pragma once

#include "gate/report/document.h"
#include "gate/report/report.h"

void terminal_render(struct document *document, const struct report_style *style,
                     struct buffer *out);
void markdown_render(struct document *document, const struct report_style *style,
                     struct buffer *out);
void html_render(struct document *document, const struct report_style *style, struct buffer *out);
void svg_render(struct document *document, const struct report_style *style, struct buffer *out);
void junit_render(struct document *document, const struct report_style *style, struct buffer *out);
void codequality_render(struct document *document, const struct report_style *style,
                        struct buffer *out);
void sarif_render(struct document *document, const struct report_style *style, struct buffer *out);

/* The rows that the document has now. */
void markdown_add_rows(const struct document *document, struct buffer *out);
