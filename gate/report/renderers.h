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
void terminal_add_rows(const struct document *document, const struct report_style *style,
                       struct buffer *out);
void html_add_rows(struct buffer *out, struct document *document, size_t first, size_t end);
/* Up to the opening of `main`. `allowed` is a directive of the page's Content Security Policy. */
void html_add_head(const char *title, const char *allowed, const char *styles, struct buffer *out);
