#include "gate/report/plot.h"

#include <math.h>

#include "gate/report/format.h"
#include "gate/report/markup.h"
#include "util/text.h"

#define PLOT_WIDTH 360
#define PLOT_HEIGHT 132
#define AXIS_LEFT 58.0
#define AXIS_RIGHT 352.0
#define AXIS_TOP 10.0
#define AXIS_BOTTOM 122.0
#define LABEL_GAP 8
#define GRID_STEPS 2
#define MOST_ROUNDS 200
#define LARGEST_COST 1e30

struct plot {
    struct document *document;
    const json_t *finding;
    const json_t *sides[2];
    size_t rounds;
    double lowest;
    double highest;
};

static const char *const side_names[] = {"baseline", "candidate"};

static double value_at(const struct plot *plot, size_t side, size_t round)
{
    const json_t *value = json_array_get(plot->sides[side], round);

    if (!json_is_number(value))
        return NAN;

    double cost = CLAMP(json_number_value(value), -LARGEST_COST, LARGEST_COST);

    return side == 0 ? cost : candidate_amount(plot->document, plot->finding, cost);
}

static double x_of(const struct plot *plot, size_t round)
{
    return AXIS_LEFT + ((double)round + 0.5) / (double)plot->rounds * (AXIS_RIGHT - AXIS_LEFT);
}

static double y_of(const struct plot *plot, double value)
{
    return AXIS_BOTTOM -
           (value - plot->lowest) / (plot->highest - plot->lowest) * (AXIS_BOTTOM - AXIS_TOP);
}

static void add_round(struct buffer *out, const struct plot *plot, size_t round, bool is_paired)
{
    double y[] = {y_of(plot, value_at(plot, 0, round)), y_of(plot, value_at(plot, 1, round))};
    double x = x_of(plot, round);

    if (is_paired && !isnan(y[0] + y[1]))
        buffer_printf(out, "<path class=\"pair\" d=\"M%.1f %.1fV%.1f\"/>", x, y[0], y[1]);
    for (size_t side = 0; side < ARRAY_LEN(y); side++)
        if (!isnan(y[side]))
            buffer_printf(out, "<circle class=\"%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"2.8\"/>",
                          side_names[side], x, y[side]);
}

void plot_add_rounds(struct buffer *out, struct document *document, const json_t *finding)
{
    bool is_paired = text_equal(json_get_text(document->result, "design"), "paired");
    /* The axis includes zero, or noise would look like change. */
    struct plot plot = {.document = document, .finding = finding};

    for (size_t side = 0; side < ARRAY_LEN(side_names); side++) {
        plot.sides[side] = json_object_get(json_object_get(finding, "rounds"), side_names[side]);
        plot.rounds = CLAMP(json_array_size(plot.sides[side]), plot.rounds, MOST_ROUNDS);
        for (size_t round = 0; round < plot.rounds; round++) {
            plot.lowest = fmin(plot.lowest, value_at(&plot, side, round));
            plot.highest = fmax(plot.highest, value_at(&plot, side, round));
        }
    }
    if (plot.highest <= plot.lowest)
        return;
    buffer_printf(out,
                  "<figure class=\"rounds\"><svg viewBox=\"0 0 %d %d\" role=\"img\" "
                  "aria-label=\"The cost in each replicate\">",
                  PLOT_WIDTH, PLOT_HEIGHT);
    for (int step = 0; step <= GRID_STEPS; step++) {
        double value = plot.lowest + (plot.highest - plot.lowest) * step / GRID_STEPS;

        buffer_printf(
            out, "<path class=\"grid\" d=\"M%.0f %.1fH%.0f\"/><text x=\"%.0f\" y=\"%.1f\">",
            AXIS_LEFT, y_of(&plot, value), AXIS_RIGHT, AXIS_LEFT - LABEL_GAP, y_of(&plot, value));
        markup_add_plain(out, format_amount(document, finding, value));
        buffer_add_text(out, "</text>");
    }
    for (size_t round = 0; round < plot.rounds; round++)
        add_round(out, &plot, round, is_paired);
    buffer_printf(out,
                  "</svg><figcaption>Each %s: <span class=\"baseline\">○</span> baseline, "
                  "<span class=\"candidate\">●</span> candidate</figcaption></figure>\n",
                  is_paired ? "round" : "replicate");
}
