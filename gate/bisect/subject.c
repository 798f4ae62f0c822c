#include "gate/bisect/subject.h"

#include <math.h>

#include "gate/report/format.h"
#include "profile/function_pattern.h"
#include "util/text.h"

/* The width of a 95% interval, in standard errors. */
#define INTERVAL_ERRORS 3.92
/* For a significant new cost that comes without an interval. */
#define NEW_COST_ERROR 0.25

static bool has_function(const json_t *entry, const char *pattern)
{
    struct dataset_function function = {json_get_text(entry, "function"), "", ""};
    bool matches = false;

    return function.name && (text_equal(function.name, pattern) ||
                             function_pattern_mark(pattern, &function, 1, &matches));
}

/* What the subject leaves open, any entry meets. */
static bool fits(const json_t *entry, const struct bisect_subject *subject)
{
    return (!subject->function || has_function(entry, subject->function)) &&
           (!subject->route || text_equal(json_get_text(entry, "route"), subject->route)) &&
           (!subject->type || text_equal(json_get_text(entry, "type"), subject->type)) &&
           (!subject->measure || text_equal(json_get_text(entry, "measure"), subject->measure));
}

static const json_t *find_fitting(const json_t *result, const char *key,
                                  const struct bisect_subject *subject)
{
    json_t *entry = NULL;
    size_t index = 0;

    json_array_foreach (json_object_get(result, key), index, entry)
        if (fits(entry, subject) && !finding_is(entry, "moved"))
            return entry;
    return NULL;
}

static const json_t *find_function(const json_t *result, const char *pattern)
{
    return find_fitting(result, "functions", &(struct bisect_subject){pattern});
}

static struct rise read_rise(const json_t *entry, double size, const char *low, const char *high)
{
    double width = json_get_number(entry, high) - json_get_number(entry, low);

    if (!isfinite(size))
        return (struct rise){0};
    return (struct rise){size,
                         isfinite(width) ? width / INTERVAL_ERRORS : NEW_COST_ERROR * fabs(size)};
}

static struct rise read_change(const json_t *estimate)
{
    return read_rise(estimate, json_get_number(estimate, "change"), "low", "high");
}

/* As a share of the service, which a new function has too and a busier machine leaves alone. */
static struct rise read_function(const json_t *result, const json_t *function)
{
    const json_t *estimate = json_object_get(function, "inclusive");
    double service = json_get_number(json_object_get(result, "cost"), "baseline");
    double before = json_get_number(estimate, "baseline") / service;
    double after = json_get_number(estimate, "candidate") / service;
    struct rise change = read_change(estimate);

    if (isfinite(json_get_number(estimate, "high")))
        return (struct rise){change.size * before, change.error * before};
    if (!isfinite(after - before))
        return (struct rise){0};
    return (struct rise){after - before,
                         fabs(after - before) *
                             (json_get_flag(estimate, "significant") ? NEW_COST_ERROR : 1)};
}

struct rise subject_rise(const struct bisect_subject *subject, const json_t *result)
{
    const json_t *entry = NULL;

    if (subject->function && text_equal(subject->type, json_get_text(result, "type")) &&
        (entry = find_function(result, subject->function)))
        return read_function(result, entry);
    if (!subject->function && !subject->route &&
        (entry = find_fitting(result, "measures", subject)))
        return read_change(json_object_get(entry, "total"));
    if (!subject->function && (entry = find_fitting(result, "series", subject)))
        return read_change(entry);
    entry = find_fitting(result, "findings", subject);
    if (isfinite(json_get_number(entry, "share")))
        return read_rise(entry, json_get_number(entry, "share"), "share_low", "share_high");
    return read_rise(entry,
                     json_get_number(entry, "candidate") - json_get_number(entry, "baseline"),
                     "rise_low", "rise_high");
}

/* A route that is slower only now and then moves its tail or its CPU, and not its median. */
static const json_t *find_clearest_series(const json_t *result,
                                          const struct bisect_subject *subject)
{
    const json_t *clearest = NULL;
    double most_errors = -INFINITY;
    json_t *entry = NULL;
    size_t index = 0;

    json_array_foreach (json_object_get(result, "series"), index, entry) {
        struct rise rise = read_change(entry);
        double errors = rise.error > 0 ? rise.size / rise.error : 0;

        if (fits(entry, subject) && errors > most_errors) {
            clearest = entry;
            most_errors = errors;
        }
    }
    return clearest;
}

static int refuse_route(const json_t *result, const char *route, struct error *err)
{
    AUTO_STRLIST routes = {0};
    json_t *entry = NULL;
    size_t index = 0;

    json_array_foreach (json_object_get(result, "series"), index, entry)
        if (json_get_text(entry, "route"))
            strlist_addf_once(&routes, "'%s'", json_get_text(entry, "route"));

    AUTO_FREE char *joined = strlist_join(&routes, ", ");

    error_set(err, "the replay has too few requests of the route '%s', or none", route);
    return error_hint(err, "it has timed %s", routes.count ? joined : "no route; try --function");
}

/* Something that was never measured must not pass for something that did not rise. */
static int check_measured(const struct bisect_subject *subject, const json_t *result,
                          struct error *err)
{
    struct bisect_subject of_type = {.type = subject->type};

    if (subject->function && !find_function(result, subject->function)) {
        error_set(err, "no function that the replay spends time in matches '%s'",
                  subject->function);
        return error_hint(err, "the config's traffic must reach it; * stands for any text");
    }
    if (subject->route &&
        !find_fitting(result, "series", &(struct bisect_subject){.route = subject->route}))
        return refuse_route(result, subject->route, err);
    if (find_fitting(result, "measures", &of_type) || find_fitting(result, "series", &of_type))
        return 0;
    error_set(err, "the config does not measure '%s'", subject->type ? subject->type : "cpu");
    return error_hint(err, "add it to the key 'measure', in a copy that --config names");
}

int subject_settle(struct bisect_subject *subject, const json_t *result, struct error *err)
{
    const json_t *finding = find_fitting(result, "findings", subject);
    const json_t *series = NULL;

    if (finding_is(finding, "regression") || finding_is(finding, "accepted")) {
        subject->type = json_get_text(finding, "type");
        if (!subject->function && !subject->route) {
            subject->function = json_get_text(finding, "function");
            subject->route = subject->function ? NULL : json_get_text(finding, "route");
        }
        if (!subject->function && find_fitting(result, "series", subject))
            subject->measure = json_get_text(finding, "measure");
        return 0;
    }
    if (!finding && !json_get_text(result, "skipped") && check_measured(subject, result, err) < 0)
        return -1;
    if (!subject->function && (subject->route || subject->type) &&
        (series = find_clearest_series(result, subject))) {
        subject->type = json_get_text(series, "type");
        subject->measure = json_get_text(series, "measure");
    }
    if (!subject->type)
        subject->type = json_get_text(result, "type");
    return 0;
}
