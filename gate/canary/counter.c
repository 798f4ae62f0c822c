#include "gate/canary/counter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/clock.h"
#include "util/http.h"
#include "util/text.h"

#define FETCH_TIMEOUT_NS (5 * NS_PER_SECOND)
#define BLANKS " \t"

/* What the common client libraries and middleware call it. */
static const char *const usual_counters[] = {
    "http_requests_total",
    "http_server_requests_total",
    "http_server_requests_seconds_count",
    "http_server_request_duration_seconds_count",
    "http_request_duration_seconds_count",
    "grpc_server_handled_total",
    "requests_total",
};

/* A line of the page, or a selector. All text is borrowed from the one that was split. */
struct labelled_name {
    const char *name;
    struct label {
        const char *name;
        const char *value; /* still escaped, as a selector has it too */
        bool is_negated;
    } * labels;
    size_t label_count;
    size_t label_capacity;
    const char *rest;
};

static void labelled_name_release(struct labelled_name *series)
{
    free(series->labels);
}

#define AUTO_LABELLED_NAME __attribute__((cleanup(labelled_name_release))) struct labelled_name

/* Takes one `name="value"` or `name!="value"`, and returns what follows; NULL if it is broken. */
static char *split_label(char *at, struct label *label)
{
    char *name_end = at + strcspn(at, "!=" BLANKS);

    label->name = at;
    at = name_end + strspn(name_end, BLANKS);
    label->is_negated = *at == '!';
    at += label->is_negated;
    if (*at++ != '=')
        return NULL;
    at += strspn(at, BLANKS);
    if (*at++ != '"')
        return NULL;
    for (label->value = at; *at && *at != '"'; at++)
        at += at[0] == '\\' && at[1];
    if (!*at)
        return NULL;
    *name_end = *at = '\0';
    return at + 1;
}

static bool split_series(char *text, struct labelled_name *series)
{
    char *name_end = text + strcspn(text, "{" BLANKS);
    char *at = name_end + strspn(name_end, BLANKS);

    series->name = text;
    series->label_count = 0;
    if (*at == '{') {
        for (at++; at && *(at += strspn(at, "," BLANKS)) != '}';)
            at = split_label(
                at, ARRAY_PUSH(series->labels, series->label_count, series->label_capacity));
        if (!at)
            return false;
        at++;
    }
    *name_end = '\0';
    series->rest = at;
    return *text != '\0';
}

static bool has_labels(const struct labelled_name *series, const struct labelled_name *wanted)
{
    for (size_t w = 0; w < wanted->label_count; w++) {
        const char *value = "";

        for (size_t i = 0; i < series->label_count; i++)
            if (text_equal(series->labels[i].name, wanted->labels[w].name))
                value = series->labels[i].value;
        if (text_equal(value, wanted->labels[w].value) == wanted->labels[w].is_negated)
            return false;
    }
    return true;
}

/* Returns whether the page has the metric, even if no series has the labels yet. */
static bool sum_series(const char *page, size_t size, const struct labelled_name *wanted,
                       double *sum)
{
    AUTO_FREE char *copy = xstrndup(page, size);
    AUTO_LABELLED_NAME series = {0};
    bool found = false;

    *sum = 0;
    for (char *rest = copy; rest;) {
        char *line = text_trim(strsep(&rest, "\n"));
        char *end;

        if (!text_starts_with(line, wanted->name) || !split_series(line, &series) ||
            !text_equal(series.name, wanted->name))
            continue;

        double value = strtod(series.rest, &end);

        if (end == series.rest || !isfinite(value))
            continue;
        found = true;
        if (has_labels(&series, wanted))
            *sum += value;
    }
    return found;
}

static int split_selector(char *text, struct labelled_name *wanted, struct error *err)
{
    if (split_series(text_trim(text), wanted) && !*wanted->rest)
        return 0;
    error_set(err, "that is not a metric's name with matchers");
    return error_hint(err, "write it like http_requests_total{path!=\"/health\"}; only = and != "
                           "compare");
}

int counter_check_selector(const char *selector, struct error *err)
{
    AUTO_FREE char *text = xstrdup(selector);
    AUTO_LABELLED_NAME wanted = {0};

    return split_selector(text, &wanted, err);
}

int counter_parse(const char *page, size_t size, const char *selector, double *count,
                  struct error *err)
{
    if (!selector) {
        for (size_t i = 0; i < ARRAY_LEN(usual_counters); i++)
            if (sum_series(page, size, &(struct labelled_name){.name = usual_counters[i]}, count))
                return 0;
        return error_set_kind(err, ERROR_NOT_FOUND, "it has none of the usual request counters");
    }

    AUTO_FREE char *text = xstrdup(selector);
    AUTO_LABELLED_NAME wanted = {0};

    if (split_selector(text, &wanted, err) < 0)
        return -1;
    if (!sum_series(page, size, &wanted, count))
        return error_set_kind(err, ERROR_NOT_FOUND, "it has no metric '%s'", wanted.name);
    return 0;
}

int counter_fetch(const char *url, const char *selector, double *count, struct error *err)
{
    struct http_request request = {
        .url = url, .timeout_ns = FETCH_TIMEOUT_NS, .attempts = 1, .no_proxy = true};
    AUTO_REPLY reply = {0};
    int status = http_send(&request, &reply, err);

    if (status == 0 && reply.status != STATUS_OK)
        status = error_set(err, "status %ld", reply.status);
    if (status == 0)
        status = counter_parse(buffer_text(&reply.body), reply.body.length, selector, count, err);
    return status < 0 ? error_wrap(err, "no request count from %s", url) : 0;
}
