/* The one-line summary of a finding, and the headline of a report. */
#include <math.h>
#include <string.h>

#include "gate/report/calls.h"
#include "gate/report/format.h"
#include "gate/report/reach.h"
#include "gate/report/short_name.h"
#include "profile/measure_type.h"
#include "util/text.h"

/* A larger rise only means that the service had next to none of that cost. */
#define LARGEST_SERVICE_RISE 100

/* A trailer asks for the interval's top and some room, or the next run would exceed it. */
#define TRAILER_ROOM 1.05
#define TRAILER_STEP_PERCENT 5
#define FEWEST_CORES_SHOWN 0.001
#define FEWEST_CORES_IN_HEADLINE 0.5
#define MANY_CORES 10

const char *format_subject(struct document *document, const json_t *finding)
{
    const char *function = json_get_text(finding, "function");
    const char *route = json_get_text(finding, "route");

    if (function || route)
        return format_name(document, function ? function : route);
    return document_printf(document, "the %s", format_workload(document));
}

static const struct measure_type *type_of(const json_t *finding)
{
    const char *type = json_get_text(finding, "type");

    return measure_type_find(type ? type : "cpu", NULL);
}

/* A library's function is no place to start looking, so its route comes before it. */
static const char *sentence_subject(struct document *document, const json_t *finding)
{
    const char *route = json_get_text(finding, "route");
    const char *subject = format_subject(document, finding);

    /* The figures of a phase are the whole process's, and the function is where they rose. */
    if (type_of(finding)->is_phase)
        return document_printf(document, "the %s", format_workload(document));
    if (!is_library_code(finding) || !json_get_text(finding, "function"))
        return subject;
    if (!route)
        return document_printf(document, "library code in %s", subject);
    return document_printf(document, "on %s, library code in %s", format_name(document, route),
                           subject);
}

/* Where in the latencies, or on which route, the cost shows. */
static const char *scope_suffix(struct document *document, const json_t *finding)
{
    const char *measure = json_get_text(finding, "measure");
    const char *route = json_get_text(finding, "route");

    if (type_of(finding)->is_phase && json_get_text(finding, "function"))
        return document_printf(document, "%s, in %s",
                               text_equal(measure, "cpu") ? " in CPU time" : "",
                               format_subject(document, finding));
    if (text_equal(measure, "median"))
        return " at the median";
    if (text_equal(measure, "cpu"))
        return " in CPU time";
    if (text_equal(measure, "tail"))
        return " in the tail";
    if (route && json_get_text(finding, "function") && !is_library_code(finding))
        return document_printf(document, " on %s", format_name(document, route));
    return "";
}

static const char *move_summary(struct document *document, const json_t *finding)
{
    const char *from = json_get_text(finding, "moved_from");

    if (!from || text_equal(from, json_get_text(finding, "function")))
        return document_printf(document, "cost moved to or from %s",
                               format_subject(document, finding));
    return document_printf(document, "cost moved from %s to %s", format_name(document, from),
                           format_subject(document, finding));
}

static const char *absolute_summary(struct document *document, const json_t *finding)
{
    const struct cost_words *words = cost_words_of(document, finding);
    double before = json_get_number(finding, "baseline");
    double rise = json_get_number(finding, "candidate") - (isnan(before) ? 0 : before);
    const char *subject = sentence_subject(document, finding);
    const char *amount =
        document_printf(document, "%s%s", format_amount(document, finding, fabs(rise)),
                        format_counted(document, finding));
    const char *per = format_per(document, finding);
    bool is_bare_count = !strchr(amount, ' ');
    const char *verb = rise < 0 ? "saves" : "adds";

    if (isnan(rise) && finding_is(finding, "accepted"))
        return document_printf(document, "%s is left out of the measurement", subject);
    if (isnan(rise))
        return document_printf(document, "%s changed in %s", subject, words->noun);
    if (words->kind == COST_GROWTH)
        return document_printf(document, "%s %s %s%s%s", subject, words->verb, amount,
                               rise < 0 ? " less" : "", per);
    if (is_measured_in_shares(document, finding))
        return document_printf(document, "%s %s %s %s the %s's %s", subject, verb, amount,
                               rise < 0 ? "of" : "to", format_workload(document), words->noun);
    return document_printf(document, "%s %s %s %s%s%s%s", subject, verb, amount,
                           is_bare_count ? "" : "of ", words->noun, per,
                           scope_suffix(document, finding));
}

/* A trade and a change of placement are real changes in a function's cost, which do not fail. */
static bool is_plain_move(const json_t *finding)
{
    return finding_is(finding, "moved") && !finding_has_exemption(finding, "trade") &&
           !finding_has_exemption(finding, "placement");
}

static const char *cost_summary(struct document *document, const json_t *finding)
{
    const struct cost_words *words = cost_words_of(document, finding);
    double change = json_get_number(finding, "change");

    if (finding_is_on_calls(finding))
        return format_calls_summary(document, finding);
    if (is_plain_move(finding))
        return move_summary(document, finding);
    if (estimate_is_absolute(document, finding))
        return absolute_summary(document, finding);
    return document_printf(document, "%s %s %s %s%s%s", sentence_subject(document, finding),
                           words->verb, units_percent(fabs(change)).text,
                           change < 0 ? words->less : words->more,
                           format_per_request(document, finding), scope_suffix(document, finding));
}

const char *format_summary(struct document *document, const json_t *finding)
{
    const json_t *package = json_object_get(finding, "package");

    if (!json_get_text(package, "name"))
        return cost_summary(document, finding);
    return document_printf(document, "with %s %s to %s, %s",
                           format_name(document, json_get_text(package, "name")),
                           format_name(document, json_get_text(package, "baseline")),
                           format_name(document, json_get_text(package, "candidate")),
                           cost_summary(document, finding));
}

const char *format_service_cost(struct document *document, const json_t *finding)
{
    const struct cost_words *words = cost_words_of(document, finding);
    double share = json_get_number(finding, "share");

    if (isnan(share) || share > LARGEST_SERVICE_RISE || !json_get_text(finding, "function") ||
        words->kind == COST_GROWTH)
        return "";
    return document_printf(document, "%s on the %s's %s", format_change(share).text,
                           format_workload(document), words->noun);
}

const char *format_cores(struct document *document, double cores)
{
    const char *number = cores < MANY_CORES
                             ? document_printf(document, "%.2g", cores)
                             : document_printf(document, "%s", units_count(cores).text);

    if (!(cores >= FEWEST_CORES_SHOWN))
        return "";
    return document_printf(document, "about %s core%s", number, text_equal(number, "1") ? "" : "s");
}

/* Cores mean more to a reader than a share does, until they are a small fraction of one. */
static const char *production_cost(struct document *document, const json_t *finding)
{
    const json_t *production = json_object_get(finding, "production");
    double cores = fabs(json_get_number(production, "cores"));
    double share = fabs(json_get_number(production, "share"));

    if (cores >= FEWEST_CORES_IN_HEADLINE)
        return document_printf(document, "%s in production", format_cores(document, cores));
    if (share > 1)
        return document_printf(document, "%s on production's CPU", format_change(share).text);
    if (share > 0)
        return document_printf(document, "about %s of production's CPU", units_percent(share).text);
    return "";
}

const char *format_sentence(struct document *document, const json_t *finding)
{
    bool is_move = is_plain_move(finding);
    const char *interval = is_move ? "" : format_interval(document, finding);
    const char *cost = finding_is(finding, "moved") ? "" : production_cost(document, finding);

    return document_printf(document, "%s%s%s%s.", format_summary(document, finding),
                           *interval ? document_printf(document, " (95%% interval %s)", interval)
                                     : "",
                           *cost ? ": " : "", cost);
}

/* Accepting a library's function would accept every later change that calls it. */
static const char *trailer_target(struct document *document, const json_t *finding)
{
    const char *function = json_get_text(finding, "function");
    const char *route = json_get_text(finding, "route");

    if (type_of(finding)->is_phase)
        return type_of(finding)->name;
    if (function && !is_library_code(finding))
        return short_name_pattern(&document->arena, function);
    const char *type = json_get_text(finding, "type");
    bool is_of_route = text_equal(type, "latency") || text_equal(type, "route_cpu") ||
                       json_get_flag(finding, "aimed");

    return !function && route && is_of_route ? route : "total";
}

/* One limit holds for both the time and the CPU of a start. */
static double highest_in_phase(const struct document *document, const json_t *finding)
{
    const json_t *series = NULL;
    size_t index = 0;
    double highest = NAN;

    json_array_foreach (json_object_get(document->result, "series"), index, series)
        if (type_of(series) == type_of(finding))
            highest = fmax(highest, json_get_number(series, "high"));
    return highest;
}

const char *format_trailer(struct document *document, const json_t *finding)
{
    double rise = fmax(json_get_number(finding, "high"), json_get_number(finding, "change"));

    if (finding_is_on_calls(finding) && json_get_text(finding, "route"))
        return document_printf(document, CODE("Profduel-Accept: %s <reason>"),
                               json_get_text(finding, "route"));
    if (type_of(finding)->is_phase)
        rise = fmax(rise, highest_in_phase(document, finding));
    if (isnan(rise) || (json_get_text(finding, "function") && is_library_code(finding)))
        rise = fmax(json_get_number(finding, "share_high"), json_get_number(finding, "share"));
    if (type_of(finding)->whole > 0)
        rise = json_get_number(finding, "rise_high") / type_of(finding)->whole;
    if (!(rise > 0))
        return "";

    double percent = ceil(rise * TRAILER_ROOM * 100);

    if (percent > 2 * TRAILER_STEP_PERCENT)
        percent = ceil(percent / TRAILER_STEP_PERCENT) * TRAILER_STEP_PERCENT;
    return document_printf(document, CODE("Profduel-Accept: %s +%.0f%% <reason>"),
                           trailer_target(document, finding), percent);
}

const char *format_verdict(const struct document *document, enum tone *tone)
{
    const char *verdict = json_get_text(document->result, "verdict");

    *tone = TONE_DOUBT;
    if (json_is_object(json_object_get(document->result, "calibration"))) {
        *tone = TONE_NEUTRAL;
        return "Calibration";
    }
    if (text_equal(verdict, "pass")) {
        *tone = TONE_GOOD;
        return "Pass";
    }
    if (!text_equal(verdict, "regression"))
        return "Inconclusive";
    if (json_get_flag(document->result, "warn_only"))
        return "Regression (warning only)";
    *tone = TONE_BAD;
    return "Regression";
}

/* The most important finding of a kind, and how many there are. */
static const json_t *first_finding(const struct document *document, const char *kind, size_t *count)
{
    const json_t *first = NULL;
    json_t *finding = NULL;
    size_t index = 0;

    *count = 0;
    json_array_foreach (json_object_get(document->result, "findings"), index, finding)
        if (finding_is(finding, kind) && (*count)++ == 0)
            first = finding;
    return first;
}

static const char *regression_outcome(struct document *document)
{
    size_t count = 0;
    const json_t *finding = first_finding(document, "regression", &count);

    if (!finding)
        return "the candidate costs more";

    const char *cost = production_cost(document, finding);

    if (!*cost)
        cost = format_service_cost(document, finding);
    return document_printf(
        document, "%s%s%s%s", format_summary(document, finding), *cost ? ": " : "", cost,
        count > 1 ? document_printf(document, " (and %zu more)", count - 1) : "");
}

static const char *pass_outcome(struct document *document)
{
    const char *skipped = json_get_text(document->result, "skipped");
    const char *shrunk = format_unmeasured(document, "answers");
    size_t count = 0;
    const json_t *finding = NULL;

    if (skipped)
        return "nothing to measure";
    if ((finding = first_finding(document, "accepted", &count)))
        return document_printf(document, "%s, which is accepted",
                               format_summary(document, finding));
    if (first_finding(document, "suspect", &count))
        return document_printf(document, "no regression, but %zu suspect%s", count,
                               text_plural(count));
    if (*shrunk)
        return document_printf(document, "no regression, but the answers of %s shrank", shrunk);
    if ((finding = first_finding(document, "improvement", &count)))
        return document_printf(document, "no regression, and %s",
                               format_summary(document, finding));
    return "no regression";
}

static const char *outcome(struct document *document)
{
    const char *verdict = json_get_text(document->result, "verdict");
    const char *reason = json_get_text(document->result, "reason");
    double noise = json_get_number(json_object_get(document->result, "calibration"), "noise");

    if (!isnan(noise))
        return document_printf(document,
                               "the same code differs by %s from round to round on this runner",
                               units_percent(noise).text);
    if (text_equal(verdict, "regression"))
        return regression_outcome(document);
    if (text_equal(verdict, "pass"))
        return pass_outcome(document);
    return reason ? reason : "the data neither show nor rule out a regression";
}

const char *format_headline(struct document *document)
{
    const char *service = json_get_text(document->result, "service");
    bool is_named = service && !text_equal(service, "default");
    enum tone tone = TONE_NEUTRAL;

    return document_printf(document, "%s%s%s: %s", format_verdict(document, &tone),
                           is_named ? " in " : "", is_named ? format_name(document, service) : "",
                           outcome(document));
}
