/* One page that loads nothing. Only the flame graph and the table's sorting need its script. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "gate/report/flame.h"
#include "gate/report/format.h"
#include "gate/report/markup.h"
#include "gate/report/plot.h"
#include "gate/report/renderers.h"
#include "util/embed.h"

EMBED_TEXT(asset_shades_css, "gate/report/page/shades.css");
EMBED_TEXT(asset_page_css, "gate/report/page/page.css");
EMBED_TEXT(asset_page_js, "gate/report/page/page.js");

#define MOST_TABLE_ROWS 2000
#define GRAPH_DIGITS 6

static const char *const tone_classes[] = {
    [TONE_NEUTRAL] = "neutral", [TONE_BAD] = "bad", [TONE_GOOD] = "good", [TONE_DOUBT] = "doubt"};

/* Rows of one kind that follow each other share the element that `open` and `close` make. */
static const struct {
    const char *open, *tag, *close;
} elements[] = {
    [ROW_HEADLINE] = {"", "h1", ""},
    [ROW_PARAGRAPH] = {"", "p", ""},
    [ROW_FINDING] = {"", "h2", ""},
    [ROW_ITEM] = {"<ul>", "li", "</ul>"},
    [ROW_WARNING] = {"<ul class=\"warnings\">", "li", "</ul>"},
    [ROW_TABLE_HEAD] = {"", "tr", ""},
    [ROW_TABLE] = {"", "tr", ""},
    [ROW_HUNK] = {"<div class=\"hunk\">", "p", "</div>"},
    [ROW_DIFF] = {"<div class=\"diff\">", "div", "</div>"},
    [ROW_FOLD] = {"<details>", "summary", ""},
    [ROW_FOLD_END] = {"", NULL, "</details>"},
};

static void add_row(struct buffer *out, const struct document_row *row)
{
    const char *tag = elements[row->kind].tag;
    bool is_head = row->kind == ROW_TABLE_HEAD;

    if (!tag)
        return;
    buffer_printf(out, "<%s class=\"%s\">%s", tag, tone_classes[row->tone],
                  is_head                  ? "<th>"
                  : row->kind == ROW_TABLE ? "<td>"
                                           : "");
    markup_add_inline(out, row->content, is_head ? "<th>" : "<td>");
    buffer_printf(out, "</%s>\n", tag);
}

static bool is_evidence(enum row_kind kind)
{
    return kind == ROW_ITEM || kind == ROW_HUNK || kind == ROW_DIFF;
}

void html_add_rows(struct buffer *out, struct document *document, size_t first, size_t end)
{
    bool in_finding = false;

    for (size_t i = first; i < end; i++) {
        const struct document_row *row = &document->rows[i];
        enum row_kind next = i + 1 < end ? row[1].kind : ROW_HEADLINE;

        if (row->kind == ROW_FINDING)
            buffer_printf(out, "<section class=\"finding %s\">", tone_classes[row->tone]);
        if (row->kind == ROW_TABLE_HEAD)
            buffer_add_text(out, "<table>");
        if (i == first || row[-1].kind != row->kind)
            buffer_add_text(out, elements[row->kind].open);
        add_row(out, row);
        if (next != row->kind)
            buffer_add_text(out, elements[row->kind].close);
        if ((row->kind == ROW_TABLE_HEAD || row->kind == ROW_TABLE) && next != ROW_TABLE)
            buffer_add_text(out, "</table>\n");
        if (row->kind == ROW_FINDING)
            plot_add_rounds(out, document, row->finding);
        in_finding |= row->kind == ROW_FINDING;
        if (in_finding && !is_evidence(next)) {
            buffer_add_text(out, "</section>\n");
            in_finding = false;
        }
    }
}

static void add_flame(struct buffer *out, struct document *document)
{
    struct flame flame = {0};

    if (!flame_read(&flame, document))
        return;

    json_t *graph = flame_to_json(&flame);
    AUTO_FREE char *data = json_dumps(graph, JSON_COMPACT | JSON_REAL_PRECISION(GRAPH_DIGITS));

    json_decref(graph);
    buffer_add_text(out, "<section><div class=\"toolbar\"><h2>Flame graph of ");
    markup_add_inline(out, cost_words_of(document, document->result)->noun, "");
    buffer_add_text(out, "</h2><output id=\"matches\"></output>"
                         "<input id=\"search\" type=\"search\" placeholder=\"Search functions\" "
                         "aria-label=\"Search functions\">"
                         "<button id=\"invert\" aria-pressed=\"false\">Invert</button>"
                         "<button id=\"reset\" disabled>Reset zoom</button></div>\n"
                         "<p class=\"legend\"><i class=\"rise3 blamed\"></i>regression"
                         "<i class=\"rise2\"></i>significantly more"
                         "<i class=\"fall2\"></i>significantly less"
                         "<i class=\"same\"></i>no significant change"
                         "<i class=\"same removed\"></i>only in the baseline</p>\n"
                         "<noscript>The graph needs scripts; the SVG report does not.</noscript>"
                         "<p id=\"detail\"></p><div id=\"flame\" data-graph=\"");
    markup_add(out, data, strlen(data));
    buffer_add_text(out, "\"></div></section>\n");
}

static void add_number_cell(struct buffer *out, double value, const char *class,
                            const char *content)
{
    buffer_printf(out, "<td class=\"%s\"", class);
    if (isfinite(value))
        buffer_printf(out, " data-value=\"%g\"", value);
    buffer_add_char(out, '>');
    markup_add_inline(out, content, "");
}

static void add_estimate_cells(struct buffer *out, struct document *document,
                               const json_t *estimate, double largest)
{
    double before = json_get_number(estimate, "baseline");
    double after = json_get_number(estimate, "candidate");
    double change = json_get_number(estimate, "change");
    bool is_significant = json_get_flag(estimate, "significant");
    const char *size = !isnan(change) ? document_printf(document, "%s", format_change(change).text)
                       : after > 0    ? "new"
                                      : "";

    add_number_cell(out, before, "first",
                    format_amount_beside(document, document->result, before, largest));
    add_number_cell(out, after, "",
                    format_amount_beside(document, document->result,
                                         candidate_amount(document, document->result, after),
                                         largest));
    add_number_cell(out, change,
                    !is_significant  ? "quiet"
                    : after > before ? "rose"
                                     : "fell",
                    size);
    add_number_cell(out, json_get_number(estimate, "low"), "quiet",
                    format_interval(document, estimate));
}

static void add_functions(struct buffer *out, struct document *document)
{
    static const char *const columns[] = {"Before", "After", "Change", "95% interval"};
    static const char *const measures[] = {"inclusive", "self"};
    const json_t *functions = json_object_get(document->result, "functions");

    if (!json_array_size(functions))
        return;
    buffer_add_text(out, "<section><h2>Functions <small>");
    markup_add_plain(out, document_printf(document, "%s%s%s",
                                          cost_words_of(document, document->result)->noun,
                                          format_counted(document, document->result),
                                          format_per(document, document->result)));
    buffer_add_text(out, "</small></h2><div class=\"scroll\"><table id=\"functions\">"
                         "<thead><tr><th><th colspan=\"4\" class=\"first\">With callees"
                         "<th colspan=\"4\" class=\"first\">Own code"
                         "<tr><th><button>Function</button>");
    for (size_t i = 0; i < ARRAY_LEN(measures) * ARRAY_LEN(columns); i++)
        buffer_printf(out, "<th%s><button>%s</button>",
                      i % ARRAY_LEN(columns) ? "" : " class=\"first\"",
                      columns[i % ARRAY_LEN(columns)]);
    buffer_add_text(out, "</thead><tbody>\n");
    for (size_t i = 0; i < MIN_OF(json_array_size(functions), MOST_TABLE_ROWS); i++) {
        const json_t *function = json_array_get(functions, i);

        buffer_add_text(out, "<tr><td>");
        markup_add_inline(out, format_name(document, json_get_text(function, "function")), "");
        buffer_add_text(out, " <small>");
        markup_add_inline(out, format_location(document, function), "");
        buffer_add_text(out, "</small>");
        for (size_t m = 0; m < ARRAY_LEN(measures); m++)
            add_estimate_cells(out, document, json_object_get(function, measures[m]),
                               largest_amount(json_object_get(function, "inclusive")));
        buffer_add_text(out, "</tr>\n");
    }
    buffer_add_text(out, "</tbody></table></div></section>\n");
}

void html_add_head(const char *title, const char *allowed, const char *styles, struct buffer *out)
{
    buffer_printf(out,
                  "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "style-src 'unsafe-inline'; %s\">\n<title>",
                  allowed);
    markup_add_plain(out, title);
    buffer_printf(out, "</title>\n<style>\n%s%s%s</style></head><body><main>\n", asset_shades_css,
                  asset_page_css, styles);
}

void html_render(struct document *document, UNUSED const struct report_style *style,
                 struct buffer *out)
{
    document_build(document, true);
    html_add_head(format_headline(document), "script-src 'unsafe-inline'", "", out);
    html_add_rows(out, document, 0, document->background);
    add_flame(out, document);
    add_functions(out, document);
    html_add_rows(out, document, document->background, document->row_count);
    buffer_printf(out, "</main><script type=\"module\">\n%s</script></body></html>\n",
                  asset_page_js);
}
