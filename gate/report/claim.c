/* What a finding claims, and the headline that sums them up. */
#include <math.h>
#include <string.h>

#include "gate/report/wording.h"
#include "util/text.h"

/* A larger rise only says that there was next to none of that cost. */
#define LARGEST_TELLING_RISE 100

/* A trailer asks for the interval's top and some room, or the next run would exceed it. */
#define TRAILER_ROOM 1.05
#define TRAILER_STEP_PERCENT 5
#define FEWEST_CORES_SHOWN 0.001
#define FEWEST_CORES_IN_HEADLINE 0.5
#define MANY_CORES 10

const char *wording_subject(struct story *story, const json_t *finding)
{
    const char *function = json_get_text(finding, "function");
    const char *route = json_get_text(finding, "route");

    return function || route ? wording_name(story, function ? function : route) : "the service";
}

/* Where in the latencies, or on which route, the cost shows. */
static const char *circumstance(struct story *story, const json_t *finding)
{
    const char *measure = json_get_text(finding, "measure");
    const char *route = json_get_text(finding, "route");

    if (text_equal(measure, "median"))
        return " at the median";
    if (text_equal(measure, "tail"))
        return " in the tail";
    if (route && json_get_text(finding, "function"))
        return story_phrase(story, " on %s", wording_name(story, route));
    return "";
}

static const char *move_claim(struct story *story, const json_t *finding)
{
    const char *from = json_get_text(finding, "moved_from");

    if (!from)
        return story_phrase(story, "cost moved to or from %s", wording_subject(story, finding));
    return story_phrase(story, "cost moved from %s to %s", wording_name(story, from),
                        wording_subject(story, finding));
}

/* For a leak, and for a cost that the baseline does not have, a percentage says nothing. */
static const char *absolute_claim(struct story *story, const json_t *finding)
{
    const struct cost_words *words = wording_cost(story, finding);
    double before = json_get_number(finding, "baseline");
    double rise = json_get_number(finding, "candidate") - (isnan(before) ? 0 : before);
    const char *subject = wording_subject(story, finding);
    const char *amount = story_phrase(story, "%s%s", wording_amount(story, finding, fabs(rise)),
                                      wording_counted(story, finding));
    const char *per = wording_per(story, finding);
    bool is_bare_count = !strchr(amount, ' ');
    const char *verb = rise < 0 ? "saves" : "adds";

    if (isnan(rise) && finding_is(finding, "accepted"))
        return story_phrase(story, "%s is left out of the measurement", subject);
    if (isnan(rise))
        return story_phrase(story, "%s changed in %s", subject, words->noun);
    if (words->nature == COST_GROWTH)
        return story_phrase(story, "%s %s %s%s%s", subject, words->verb, amount,
                            rise < 0 ? " less" : "", per);
    if (text_equal(per, OF_THE_SERVICE))
        return story_phrase(story, "%s %s %s of the service's %s", subject, verb, amount,
                            words->noun);
    return story_phrase(story, "%s %s %s %s%s%s%s", subject, verb, amount,
                        is_bare_count ? "" : "of ", words->noun, per, circumstance(story, finding));
}

const char *wording_claim(struct story *story, const json_t *finding)
{
    const struct cost_words *words = wording_cost(story, finding);
    double change = json_get_number(finding, "change");
    const char *per = wording_per(story, finding);

    if (finding_is(finding, "moved"))
        return move_claim(story, finding);
    if (isnan(change) || change > LARGEST_TELLING_RISE || words->nature == COST_GROWTH)
        return absolute_claim(story, finding);
    return story_phrase(story, "%s %s %s %s%s%s", wording_subject(story, finding), words->verb,
                        units_percent(fabs(change)).text, change < 0 ? words->less : words->more,
                        text_equal(per, " per request") ? per : "", circumstance(story, finding));
}

const char *wording_service_cost(struct story *story, const json_t *finding)
{
    const struct cost_words *words = wording_cost(story, finding);
    double share = json_get_number(finding, "share");

    if (isnan(share) || share > LARGEST_TELLING_RISE || !json_get_text(finding, "function") ||
        words->nature == COST_GROWTH)
        return "";
    return story_phrase(story, "%s on the service's %s", wording_change(share).text, words->noun);
}

const char *wording_cores(struct story *story, double cores)
{
    const char *number = cores < MANY_CORES ? story_phrase(story, "%.2g", cores)
                                            : story_phrase(story, "%s", units_count(cores).text);

    if (!(cores >= FEWEST_CORES_SHOWN))
        return "";
    return story_phrase(story, "about %s core%s", number, text_equal(number, "1") ? "" : "s");
}

/* Cores mean more to a reader than a share does, until they are a small fraction of one. */
static const char *production_cost(struct story *story, const json_t *finding)
{
    const json_t *production = json_object_get(finding, "production");
    double cores = fabs(json_get_number(production, "cores"));
    double share = fabs(json_get_number(production, "share"));

    if (cores >= FEWEST_CORES_IN_HEADLINE)
        return story_phrase(story, "%s in production", wording_cores(story, cores));
    if (share > 0)
        return story_phrase(story, "about %s of production's CPU", units_percent(share).text);
    return "";
}

const char *wording_sentence(struct story *story, const json_t *finding)
{
    bool is_move = finding_is(finding, "moved");
    const char *interval = is_move ? "" : wording_interval(story, finding);
    const char *cost = is_move ? "" : production_cost(story, finding);

    return story_phrase(story, "%s%s%s%s.", wording_claim(story, finding),
                        *interval ? story_phrase(story, " (95%% interval %s)", interval) : "",
                        *cost ? ": " : "", cost);
}

const char *wording_trailer(struct story *story, const json_t *finding)
{
    const char *function = json_get_text(finding, "function");
    bool is_latency = text_equal(json_get_text(finding, "type"), "latency");
    const char *target = function || !is_latency ? function : json_get_text(finding, "route");
    double rise = fmax(json_get_number(finding, "high"), json_get_number(finding, "change"));

    if (isnan(rise))
        rise = fmax(json_get_number(finding, "share_high"), json_get_number(finding, "share"));
    if (!(rise > 0))
        return "";

    double percent = ceil(rise * TRAILER_ROOM * 100);

    if (percent > 2 * TRAILER_STEP_PERCENT)
        percent = ceil(percent / TRAILER_STEP_PERCENT) * TRAILER_STEP_PERCENT;
    return story_phrase(story, CODE("Profduel-Accept: %s +%.0f%% <reason>"),
                        target ? target : "total", percent);
}

const char *wording_verdict(const struct story *story, enum tone *tone)
{
    const char *verdict = json_get_text(story->result, "verdict");

    *tone = TONE_DOUBT;
    if (json_is_object(json_object_get(story->result, "calibration"))) {
        *tone = TONE_NEUTRAL;
        return "Calibration";
    }
    if (text_equal(verdict, "pass")) {
        *tone = TONE_GOOD;
        return "Pass";
    }
    if (!text_equal(verdict, "regression"))
        return "Inconclusive";
    if (json_get_flag(story->result, "warn_only"))
        return "Regression (warning only)";
    *tone = TONE_BAD;
    return "Regression";
}

/* The most important finding of a kind, and how many there are. */
static const json_t *first_finding(const struct story *story, const char *kind, size_t *count)
{
    const json_t *first = NULL;
    json_t *finding = NULL;
    size_t index = 0;

    *count = 0;
    json_array_foreach (json_object_get(story->result, "findings"), index, finding)
        if (finding_is(finding, kind) && (*count)++ == 0)
            first = finding;
    return first;
}

static const char *regression_news(struct story *story)
{
    size_t count = 0;
    const json_t *finding = first_finding(story, "regression", &count);

    if (!finding)
        return "the candidate costs more";

    const char *cost = production_cost(story, finding);

    if (!*cost)
        cost = wording_service_cost(story, finding);
    return story_phrase(story, "%s%s%s%s", wording_claim(story, finding), *cost ? ": " : "", cost,
                        count > 1 ? story_phrase(story, " (and %zu more)", count - 1) : "");
}

static const char *pass_news(struct story *story)
{
    const char *skipped = json_get_text(story->result, "skipped");
    size_t count = 0;
    const json_t *finding = NULL;

    if (skipped)
        return "nothing to measure";
    if ((finding = first_finding(story, "accepted", &count)))
        return story_phrase(story, "%s, which is accepted", wording_claim(story, finding));
    if (first_finding(story, "suspect", &count))
        return story_phrase(story, "no regression, but %zu suspect%s", count, text_plural(count));
    if ((finding = first_finding(story, "improvement", &count)))
        return story_phrase(story, "no regression, and %s", wording_claim(story, finding));
    return "no regression";
}

static const char *news(struct story *story)
{
    const char *verdict = json_get_text(story->result, "verdict");
    const char *reason = json_get_text(story->result, "reason");
    double noise = json_get_number(json_object_get(story->result, "calibration"), "noise");

    if (!isnan(noise))
        return story_phrase(story, "the same code differs by %s from round to round on this runner",
                            units_percent(noise).text);
    if (text_equal(verdict, "regression"))
        return regression_news(story);
    if (text_equal(verdict, "pass"))
        return pass_news(story);
    return reason ? reason : "the data neither show nor rule out a regression";
}

const char *wording_headline(struct story *story)
{
    const char *service = json_get_text(story->result, "service");
    bool is_named = service && !text_equal(service, "default");
    enum tone tone = TONE_NEUTRAL;

    return story_phrase(story, "%s%s%s: %s", wording_verdict(story, &tone), is_named ? " in " : "",
                        is_named ? wording_name(story, service) : "", news(story));
}
