#include "gate/history/page.h"

#include <math.h>
#include <string.h>

#include "gate/history/wording.h"
#include "gate/report/format.h"
#include "gate/report/markup.h"
#include "gate/report/renderers.h"
#include "util/embed.h"
#include "util/text.h"

EMBED_TEXT(asset_history_css, "gate/history/page.css");

enum { WIDTH = 1200, HEIGHT = 210, LEFT = 56, RIGHT = 1190, TOP = 22, BOTTOM = 180, TICK = 6 };
/* Each graph may take some hundred kilobytes. */
enum { MOST_FLAMES = 30 };

struct plot {
    struct document *document;
    struct buffer *out;
    const json_t *points;
    double low, high;
};

static double x_of(const struct plot *plot, double point)
{
    return LEFT + (point + 0.5) * (RIGHT - LEFT) / (double)json_array_size(plot->points);
}

static double y_of(const struct plot *plot, double share)
{
    return BOTTOM - (CLAMP(share, plot->low, plot->high) - plot->low) * (BOTTOM - TOP) /
                        (plot->high - plot->low);
}

static void add_axes(const struct plot *plot)
{
    size_t count = json_array_size(plot->points);

    for (int i = 0; i <= 2; i++) {
        double share = plot->low + (plot->high - plot->low) * i / 2;
        double y = y_of(plot, share);

        buffer_printf(plot->out,
                      "<line class=\"grid\" x1=\"%d\" x2=\"%d\" y1=\"%.1f\" y2=\"%.1f\"/>"
                      "<text class=\"end\" x=\"%d\" y=\"%.1f\">%.3g%%</text>",
                      LEFT, RIGHT, y, y, LEFT - TICK, y + 4, 100 * share);
    }
    buffer_printf(
        plot->out,
        "<text x=\"%d\" y=\"%d\">%s; each tick is a deploy</text>"
        "<text class=\"end\" x=\"%d\" y=\"%d\">%s</text>\n",
        LEFT, HEIGHT - TICK, history_time(plot->document, json_array_get(plot->points, 0)), RIGHT,
        HEIGHT - TICK, history_time(plot->document, json_array_get(plot->points, count - 1)));
}

static void add_point(const struct plot *plot, size_t index, double share)
{
    const json_t *point = json_array_get(plot->points, index);
    double edge = x_of(plot, (double)index - 0.5);

    if (json_get_flag(point, "deploy"))
        buffer_printf(plot->out,
                      "<line class=\"deploy\" x1=\"%.1f\" x2=\"%.1f\" y1=\"%d\" y2=\"%d\"/>", edge,
                      edge, BOTTOM, BOTTOM + TICK);
    buffer_printf(plot->out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\"><title>",
                  x_of(plot, (double)index), y_of(plot, share));
    markup_add_plain(plot->out, format_commit(plot->document, json_get_text(point, "commit")));
    buffer_printf(plot->out, ", %s: %.3g%%</title></circle>\n", history_time(plot->document, point),
                  100 * share);
}

static void add_mark(const struct plot *plot, const json_t *change, size_t number, bool has_flame)
{
    double x = x_of(plot, json_get_number(change, "point") - 0.5);

    buffer_add_text(plot->out, "<a class=\"change\"");
    if (has_flame)
        buffer_printf(plot->out, " href=\"#flame-%zu\"", number);
    buffer_printf(plot->out,
                  "><line x1=\"%.1f\" x2=\"%.1f\" y1=\"%d\" y2=\"%d\"/>"
                  "<text class=\"%s\" x=\"%.1f\" y=\"%d\">%s</text></a>",
                  x, x, TOP - 3, BOTTOM, 2 * x > WIDTH ? "end" : "", x, TOP - TICK,
                  has_flame ? "Open the flame graph" : "");
}

static void add_plot(struct document *document, const json_t *change, size_t number, bool has_flame,
                     struct buffer *out)
{
    struct plot plot = {document, out, json_object_get(document->result, "points"), INFINITY, 0};
    json_t *value = NULL;
    size_t index = 0;

    json_array_foreach (json_object_get(change, "series"), index, value) {
        plot.low = fmin(plot.low, json_number_value(value));
        plot.high = fmax(plot.high, json_number_value(value));
    }

    double margin = (plot.high - plot.low) / 10 + 1e-6;

    plot.low = fmax(plot.low - margin, 0);
    plot.high += margin;
    buffer_printf(out,
                  "<svg class=\"series\" viewBox=\"0 0 %d %d\" "
                  "aria-label=\"The share of the service at each deploy\">",
                  WIDTH, HEIGHT);
    add_axes(&plot);
    json_array_foreach (json_object_get(change, "series"), index, value)
        add_point(&plot, index, json_number_value(value));
    buffer_add_text(out, "<polyline points=\"");
    json_array_foreach (json_object_get(change, "fitted"), index, value)
        buffer_printf(out, "%.1f,%.1f ", x_of(&plot, (double)index),
                      y_of(&plot, json_number_value(value)));
    buffer_add_text(out, "\"/>");
    add_mark(&plot, change, number, has_flame);
    buffer_add_text(out, "</svg>\n");
}

/* The picture is that of a result with this one finding. As an image it has its own styles. */
static void add_flame(const struct document *history, const json_t *change, size_t number,
                      struct buffer *out)
{
    bool is_rise = json_get_number(change, "after") > json_get_number(change, "before");
    json_auto_t *result = json_pack(
        "{ss ss ss sO sO s[{ss sO sO sO sO sO sO sO}]}", "verdict", is_rise ? "regression" : "pass",
        "design", "independent", "per", "share", "type", json_object_get(history->result, "type"),
        "flame", json_object_get(change, "flame"), "findings", "kind",
        is_rise ? "regression" : "improvement", "function", json_object_get(change, "function"),
        "measure", json_object_get(change, "measure"), "baseline",
        json_object_get(change, "before"), "candidate", json_object_get(change, "after"), "change",
        json_object_get(change, "change"), "low", json_object_get(change, "low"), "high",
        json_object_get(change, "high"));
    AUTO_DOCUMENT document = {0};
    AUTO_BUFFER picture = {0};

    document_init(&document, result);
    svg_render(&document, NULL, &picture);
    buffer_printf(
        out,
        "<div class=\"flame\" id=\"flame-%zu\"><img alt=\"The flame graph before and after "
        "the change\" src=\"data:image/svg+xml,",
        number);
    text_add_url_encoded(out, buffer_text(&picture), " =:/;,()");
    buffer_add_text(out, "\"></div>\n");
}

void history_page_render(struct document *document, struct buffer *out)
{
    json_t *change = NULL;
    size_t index = 0;

    html_add_head(history_headline(document), "img-src data:", asset_history_css, out);
    history_add_summary(document);
    html_add_rows(out, document, 0, document->row_count);
    json_array_foreach (json_object_get(document->result, "changes"), index, change) {
        bool has_flame = index < MOST_FLAMES && json_object_get(change, "flame");
        size_t first = document->row_count;

        history_add_change(document, change);
        html_add_rows(out, document, first, document->row_count);
        /* The plot belongs inside the finding's section, which the rows have closed. */
        buffer_set_length(out, out->length - strlen("</section>\n"));
        add_plot(document, change, index + 1, has_flame, out);
        if (has_flame)
            add_flame(document, change, index + 1, out);
        buffer_add_text(out, "</section>\n");
    }
    buffer_add_text(out, "</main></body></html>\n");
}
