/* One function for each format. Each takes a story without rows, and appends to `out`. */
#pragma once

#include "gate/report/report.h"
#include "gate/report/story.h"

void terminal_render(struct story *story, const struct report_style *style, struct buffer *out);
void markdown_render(struct story *story, const struct report_style *style, struct buffer *out);
void html_render(struct story *story, const struct report_style *style, struct buffer *out);
void svg_render(struct story *story, const struct report_style *style, struct buffer *out);
void junit_render(struct story *story, const struct report_style *style, struct buffer *out);
void codequality_render(struct story *story, const struct report_style *style, struct buffer *out);
void sarif_render(struct story *story, const struct report_style *style, struct buffer *out);

/* The rows that the story has now. */
void markdown_add_rows(const struct story *story, struct buffer *out);
