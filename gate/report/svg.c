/* The differential flame graph as a picture without script. */
#include <math.h>
#include <string.h>

#include "gate/report/flame.h"
#include "gate/report/format.h"
#include "gate/report/markup.h"
#include "gate/report/renderers.h"
#include "util/embed.h"

EMBED_TEXT(asset_shades_css, "gate/report/page/shades.css");
EMBED_TEXT(asset_picture_css, "gate/report/page/picture.css");

#define PICTURE_WIDTH 1200
#define MARGIN 12
#define GRAPH_WIDTH (PICTURE_WIDTH - 2 * MARGIN)
#define GRAPH_TOP 60
#define FRAME_HEIGHT 18
#define FRAME_GAP 1
#define TEXT_INSET 4
#define TEXT_BASELINE 13
#define CHARACTER_WIDTH 6.7
#define FEWEST_LABEL_COLUMNS 3
#define NARROWEST_FRAME 1.0
#define HEADLINE_COLUMNS 125
#define LEGEND_TOP 34
#define LEGEND_STEP 200
/* Where the shades deepen, as in page.js. */
#define CLEAR_CHANGE 0.05
#define STRONG_CHANGE 0.15

static void add_clipped(struct buffer *out, const char *text, size_t columns)
{
    size_t length = strlen(text);
    bool fits = inline_width(text, length) <= columns;

    markup_add(out, text, fits ? length : inline_fit(text, length, columns - 1));
    buffer_add_text(out, fits ? "" : "…");
}

static const char *shade(const struct flame *flame, const struct flame_node *node)
{
    static const char *const shades[2][3] = {{"fall1", "fall2", "fall3"},
                                             {"rise1", "rise2", "rise3"}};
    double rise = node->candidate - node->baseline;
    double size = fabs(rise) / fmin(node->baseline, node->candidate);

    if (!flame_is_significant(flame, node))
        return "same";
    return shades[rise > 0][(size >= CLEAR_CHANGE) + (size >= STRONG_CHANGE)];
}

static double width_of(const struct flame *flame, const struct flame_node *node)
{
    return node->width / flame->nodes[0].width * GRAPH_WIDTH;
}

static void add_frame(struct buffer *out, const struct flame *flame, const struct flame_node *node)
{
    const struct flame_function *function = &flame->functions[node->function];
    const struct flame_node *root = &flame->nodes[0];
    double whole = root->baseline > 0 ? root->baseline : root->candidate;
    double x = MARGIN + node->left / root->width * GRAPH_WIDTH;
    double width = width_of(flame, node);
    double columns = (width - 2 * TEXT_INSET) / CHARACTER_WIDTH;
    size_t y = GRAPH_TOP + node->depth * FRAME_HEIGHT;

    buffer_printf(out, "<g class=\"%s%s%s\"><title>", shade(flame, node),
                  function->role == ROLE_BLAMED ? " blamed" : "",
                  function->is_removed ? " removed" : "");
    markup_add(out, function->name, strlen(function->name));
    buffer_printf(out, ": %s → %s of the baseline</title>",
                  units_percent(node->baseline / whole).text,
                  units_percent(node->candidate / whole).text);
    buffer_printf(out, "<rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\"/>", x, y,
                  width > 2 * FRAME_GAP ? width - FRAME_GAP : width, FRAME_HEIGHT - FRAME_GAP);
    if (columns >= FEWEST_LABEL_COLUMNS) {
        buffer_printf(out, "<text x=\"%.1f\" y=\"%zu\">", x + TEXT_INSET, y + TEXT_BASELINE);
        add_clipped(out, function->name, (size_t)columns);
        buffer_add_text(out, "</text>");
    }
    buffer_add_text(out, "</g>\n");
}

static void add_legend(struct buffer *out)
{
    static const char *const entries[][2] = {
        {"rise3 blamed", "regression"},           {"rise2", "significantly more"},
        {"fall2", "significantly less"},          {"same", "no significant change"},
        {"same removed", "only in the baseline"},
    };

    for (size_t i = 0; i < ARRAY_LEN(entries); i++)
        buffer_printf(out,
                      "<g class=\"%s\"><rect x=\"%zu\" y=\"%d\" width=\"%d\" height=\"%d\"/></g>"
                      "<text x=\"%zu\" y=\"%d\">%s</text>\n",
                      entries[i][0], MARGIN + i * LEGEND_STEP, LEGEND_TOP, FRAME_HEIGHT,
                      FRAME_HEIGHT - FRAME_GAP,
                      MARGIN + i * LEGEND_STEP + FRAME_HEIGHT + TEXT_INSET,
                      LEGEND_TOP + TEXT_BASELINE, entries[i][1]);
}

void svg_render(struct document *document, UNUSED const struct report_style *style,
                struct buffer *out)
{
    AUTO_FREE char *headline = inline_plain(format_headline(document));
    AUTO_BUFFER graph = {0};
    struct flame flame = {0};
    size_t rows = 0;

    if (flame_read(&flame, document)) {
        add_legend(&graph);
        for (size_t i = 0; i < flame.node_count; i++) {
            if (width_of(&flame, &flame.nodes[i]) < NARROWEST_FRAME)
                continue;
            add_frame(&graph, &flame, &flame.nodes[i]);
            rows = MAX_OF(rows, flame.nodes[i].depth + 1);
        }
    } else {
        buffer_printf(&graph, "<text x=\"%d\" y=\"%d\">This result has no flame graph.</text>\n",
                      MARGIN, LEGEND_TOP + TEXT_BASELINE);
    }

    size_t height = GRAPH_TOP + rows * FRAME_HEIGHT + MARGIN;

    buffer_printf(out,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
                  "viewBox=\"0 0 %d %zu\" role=\"img\">\n<style>\n%s%s</style>\n"
                  "<rect class=\"paper\" width=\"100%%\" height=\"100%%\"/>\n"
                  "<text class=\"headline\" x=\"%d\" y=\"%d\">",
                  PICTURE_WIDTH, height, PICTURE_WIDTH, height, asset_shades_css, asset_picture_css,
                  MARGIN, 2 * MARGIN);
    add_clipped(out, headline, HEADLINE_COLUMNS);
    buffer_printf(out, "</text>\n%s</svg>\n", buffer_text(&graph));
}
