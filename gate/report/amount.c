/* Costs, changes and intervals. The numbers on one line share a unit. */
#include <math.h>
#include <stdio.h>

#include "gate/report/format.h"
#include "util/text.h"

#define SMALLEST_PERCENTAGE 0.0001
#define SMALLEST_PART_OF_UNIT 0.005
/* A larger ratio only means that the baseline was near zero. */
#define LARGEST_RELATIVE_RISE 100

static const struct unit_scale {
    const char *unit;
    double step;
    const char *symbols[4];
} scales[] = {
    {"nanoseconds", 1000, {"ns", "µs", "ms", "s"}},
    {"bytes", 1024, {"B", "KiB", "MiB", "GiB"}},
};

static struct short_text change_as(double fraction, bool is_factor)
{
    struct short_text size =
        units_percent(fabs(fraction) < SMALLEST_PERCENTAGE ? 0 : fabs(fraction));
    struct short_text out = {"?"};
    const char *sign = text_equal(size.text, "0%") ? "" : fraction < 0 ? "-" : "+";

    if (isfinite(fraction) && is_factor)
        snprintf(out.text, sizeof(out.text), "×%.24s", units_count(fraction + 1).text);
    else if (isfinite(fraction))
        snprintf(out.text, sizeof(out.text), "%s%.24s", sign, size.text);
    return out;
}

struct short_text format_change(double fraction)
{
    return change_as(fraction, fraction > LARGEST_RELATIVE_RISE);
}

struct short_text format_size(double rise)
{
    return rise > LARGEST_RELATIVE_RISE ? format_change(rise) : units_percent(rise);
}

bool estimate_is_absolute(struct document *document, const json_t *estimate)
{
    return !(json_get_number(estimate, "change") <= LARGEST_RELATIVE_RISE) ||
           cost_words_of(document, estimate)->kind == COST_GROWTH;
}

const char *format_interval(struct document *document, const json_t *estimate)
{
    double low = json_get_number(estimate, "low");
    double high = json_get_number(estimate, "high");
    const char *least = format_amount(document, estimate, json_get_number(estimate, "rise_low"));
    const char *most = format_amount(document, estimate, json_get_number(estimate, "rise_high"));
    bool is_factor = json_get_number(estimate, "change") > LARGEST_RELATIVE_RISE;

    if (*least && *most && estimate_is_absolute(document, estimate))
        return document_printf(document, "%s to %s", least, most);
    if (isnan(low) || isnan(high) || cost_words_of(document, estimate)->kind == COST_GROWTH)
        return "";
    return document_printf(document, "%s to %s", change_as(low, is_factor).text,
                           change_as(high, is_factor).text);
}

/* Latency and resident memory are measured beside the profiles, and always in their own unit. */
bool is_measured_in_shares(const struct document *document, const json_t *measured)
{
    const char *type = json_get_text(measured, "type");

    return text_equal(inherited_text(document, measured, "per"), "share") &&
           !text_equal(type, "latency") && !text_equal(type, "resident");
}

/* Against a baseline of 1. The flame graph holds every stack, but of the first measure alone. */
static double candidate_total(struct document *document, const json_t *measured)
{
    enum { BASELINE_FIELD = 2, CANDIDATE_FIELD };
    const json_t *nodes = json_object_get(json_object_get(document->result, "flame"), "nodes");

    if (document->flame_ratio == 0) {
        double baseline = 0;
        double candidate = 0;
        json_t *node = NULL;
        size_t index = 0;

        json_array_foreach (nodes, index, node) {
            baseline += json_number_value(json_array_get(node, BASELINE_FIELD));
            candidate += json_number_value(json_array_get(node, CANDIDATE_FIELD));
        }
        document->flame_ratio = baseline > 0 && candidate > 0 ? candidate / baseline : -1;
    }
    if (document->flame_ratio > 0 && isfinite(document->flame_ratio) &&
        text_equal(inherited_text(document, measured, "type"),
                   json_get_text(document->result, "type")))
        return document->flame_ratio;
    return 1 + fmax(json_get_number(measured, "share"), 0);
}

double candidate_amount(struct document *document, const json_t *measured, double value)
{
    if (isnan(value) || !is_measured_in_shares(document, measured))
        return value;
    return fmin(value / candidate_total(document, measured), 1);
}

static const char *scaled(struct document *document, const struct unit_scale *scale, double value,
                          double largest)
{
    size_t power = 0;

    for (; largest >= scale->step && power + 1 < ARRAY_LEN(scale->symbols); power++) {
        largest /= scale->step;
        value /= scale->step;
    }

    const char *symbol = scale->symbols[power];
    double size = fabs(value);

    if (size > 0 && size < SMALLEST_PART_OF_UNIT && power > 0)
        return document_printf(document, "%s %s", value > 0 ? "<0.01" : "0", symbol);
    if (size >= 9.95)
        return document_printf(document, "%s %s", units_count(value).text, symbol);
    /* Two digits, of which no more than two follow the point. */
    return document_printf(document, "%.2g %s",
                           size < 0.1 && power > 0 ? round(value * 100) / 100 : value, symbol);
}

const char *format_amount_beside(struct document *document, const json_t *measured, double value,
                                 double largest)
{
    const char *unit = inherited_text(document, measured, "unit");

    if (isnan(value))
        return "";
    if (is_measured_in_shares(document, measured))
        return document_printf(document, "%s", units_percent(value).text);
    for (size_t i = 0; i < ARRAY_LEN(scales); i++)
        if (text_equal(unit, scales[i].unit))
            return scaled(document, &scales[i], value, largest > 0 ? largest : fabs(value));
    return fabs(value) < 100 ? document_printf(document, "%.3g", value)
                             : document_printf(document, "%s", units_count(value).text);
}

double largest_amount(const json_t *costs)
{
    return fmax(fabs(json_get_number(costs, "baseline")),
                fabs(json_get_number(costs, "candidate")));
}

const char *format_amount(struct document *document, const json_t *measured, double value)
{
    return format_amount_beside(document, measured, value, largest_amount(measured));
}

const char *format_counted(struct document *document, const json_t *measured)
{
    bool is_count = text_equal(inherited_text(document, measured, "unit"), "count") &&
                    !is_measured_in_shares(document, measured);
    const char *counted = cost_words_of(document, measured)->counted;

    return is_count && counted ? counted : "";
}

const char *format_per_request(struct document *document, const json_t *measured)
{
    if (cost_words_of(document, measured)->kind == COST_LEVEL ||
        !text_equal(inherited_text(document, measured, "per"), "request"))
        return "";
    return document_printf(document, " per %s", format_work_unit(document));
}

const char *format_per(struct document *document, const json_t *measured)
{
    if (is_measured_in_shares(document, measured))
        return document_printf(document, " of the %s", format_workload(document));
    if (cost_words_of(document, measured)->kind != COST_LEVEL &&
        text_equal(inherited_text(document, measured, "per"), "round"))
        return " per round";
    if (text_equal(inherited_text(document, measured, "per"), "second"))
        return " per second";
    return format_per_request(document, measured);
}
