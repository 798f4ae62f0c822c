/* Numbers, names and places. */
#include "gate/report/wording.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "gate/git/repo.h"
#include "util/clock.h"
#include "util/text.h"

#define LONGEST_NAME_COLUMNS 100
#define LARGEST_LINE_NUMBER 1e9
#define SMALLEST_PERCENTAGE 0.0001
#define LARGEST_PERCENTAGE 10

#define CHURN "This is churn: memory that is allocated, whether or not it is freed again."
#define RETENTION "This is retention: memory that is still live after the same work."

static const struct cost_words cost_table[] = {
    {{"cpu", "samples"}, "CPU", "costs", "more CPU", "less CPU", COST_FLOW, .counted = " samples"},
    {{"wall"},
     "wall time",
     "takes",
     "more wall time",
     "less wall time",
     COST_FLOW,
     .counted = " samples"},
    {{"alloc", "alloc_space"},
     "allocated memory",
     "allocates",
     "more memory",
     "less memory",
     COST_FLOW,
     CHURN},
    {{"alloc_objects"},
     "allocations",
     "makes",
     "more allocations",
     "fewer allocations",
     COST_FLOW,
     CHURN},
    {{"heap", "inuse_space"},
     "live memory",
     "holds",
     "more live memory",
     "less live memory",
     COST_LEVEL,
     RETENTION},
    {{"inuse_objects"},
     "live objects",
     "holds",
     "more live objects",
     "fewer live objects",
     COST_LEVEL,
     RETENTION},
    {{"leak"},
     "leaked memory",
     "leaks",
     .nature = COST_GROWTH,
     "This is a leak: live memory keeps growing with the requests served."},
    {{"goroutine"}, "goroutines", "keeps", "more goroutines", "fewer goroutines", COST_LEVEL},
    {{"goroutine_leak"},
     "leaked goroutines",
     "leaks",
     .nature = COST_GROWTH,
     "This is a leak: goroutines keep piling up with the requests served.",
     " goroutines"},
    {{"waiting", "delay", "block", "mutex"},
     "waiting time",
     "waits",
     "longer",
     "less",
     COST_FLOW,
     "This is time off the CPU: on a lock, a sleep or I/O."},
    {{"contentions"}, "contentions", "blocks", "more often", "less often", COST_FLOW},
    {{"latency"}, "latency", "answers", "slower", "faster", COST_LEVEL},
    {{"resident"},
     "resident memory",
     "peaks at",
     "more resident memory",
     "less resident memory",
     COST_LEVEL},
};

static const struct finding_kind kind_table[] = {
    {"regression", "Regression", TONE_BAD}, {"suspect", "Suspect", TONE_DOUBT},
    {"accepted", "Accepted", TONE_NEUTRAL}, {"improvement", "Improvement", TONE_GOOD},
    {"moved", "Moved", TONE_NEUTRAL},
};

/* A finding's own member, else the result's. */
static const char *inherited(const struct story *story, const json_t *measured, const char *key)
{
    const char *own = json_get_text(measured, key);

    return own ? own : json_get_text(story->result, key);
}

const struct cost_words *wording_cost(struct story *story, const json_t *measured)
{
    const char *type = inherited(story, measured, "type");

    for (size_t i = 0; i < ARRAY_LEN(cost_table); i++)
        for (size_t t = 0; t < ARRAY_LEN(cost_table[i].types); t++)
            if (!type || text_equal(cost_table[i].types[t], type))
                return &cost_table[i];

    const char *noun = wording_name(story, type);
    struct cost_words other = {
        .types = {type},
        .noun = noun,
        .verb = "has",
        .more = story_phrase(story, "more %s", noun),
        .less = story_phrase(story, "less %s", noun),
    };

    return arena_copy(&story->arena, &other, sizeof(other));
}

bool finding_is(const json_t *finding, const char *kind)
{
    return text_equal(json_get_text(finding, "kind"), kind);
}

const struct finding_kind *wording_kind(const json_t *finding)
{
    for (size_t i = 0; i < ARRAY_LEN(kind_table); i++)
        if (finding_is(finding, kind_table[i].name))
            return &kind_table[i];
    return NULL;
}

unsigned wording_line_number(const json_t *object, const char *key)
{
    double line = json_get_number(object, key);

    return line >= 1 && line <= LARGEST_LINE_NUMBER ? (unsigned)line : 0;
}

unsigned hunk_first_changed_line(const json_t *hunk)
{
    unsigned latest = 0;
    json_t *line = NULL;
    size_t index = 0;

    json_array_foreach (json_object_get(hunk, "lines"), index, line) {
        latest = MAX_OF(latest, wording_line_number(line, "new"));
        if (text_equal(json_get_text(line, "kind"), "+"))
            break;
    }
    return latest;
}

struct short_text wording_change(double fraction)
{
    struct short_text size =
        units_percent(fabs(fraction) < SMALLEST_PERCENTAGE ? 0 : fabs(fraction));
    struct short_text out = {"?"};
    const char *sign = text_equal(size.text, "0%") ? "" : fraction < 0 ? "-" : "+";

    if (fraction >= LARGEST_PERCENTAGE)
        snprintf(out.text, sizeof(out.text), "×%s", units_count(fraction + 1).text);
    else if (isfinite(fraction))
        snprintf(out.text, sizeof(out.text), "%s%s", sign, size.text);
    return out;
}

struct short_text wording_size(double rise)
{
    return rise >= LARGEST_PERCENTAGE ? wording_change(rise) : units_percent(rise);
}

const char *wording_interval(struct story *story, const json_t *estimate)
{
    double low = json_get_number(estimate, "low");
    double high = json_get_number(estimate, "high");
    const char *least = wording_amount(story, estimate, json_get_number(estimate, "rise_low"));
    const char *most = wording_amount(story, estimate, json_get_number(estimate, "rise_high"));

    if (isnan(low) || isnan(high) || wording_cost(story, estimate)->nature == COST_GROWTH)
        return *least && *most ? story_phrase(story, "%s to %s", least, most) : "";
    return story_phrase(story, "%s to %s", wording_change(low).text, wording_change(high).text);
}

/* Latency and resident memory are measured beside the profiles, and always in their own unit. */
static bool is_share(const struct story *story, const json_t *measured)
{
    const char *type = json_get_text(measured, "type");

    return text_equal(inherited(story, measured, "per"), "share") && !text_equal(type, "latency") &&
           !text_equal(type, "resident");
}

const char *wording_amount(struct story *story, const json_t *measured, double value)
{
    const char *unit = inherited(story, measured, "unit");
    struct short_text amount = units_count(value);

    if (isnan(value))
        return "";
    if (is_share(story, measured))
        amount = units_percent(value);
    else if (text_equal(unit, "nanoseconds"))
        amount = units_duration(value);
    else if (text_equal(unit, "bytes"))
        amount = units_size(value);
    else if (fabs(value) < 100)
        snprintf(amount.text, sizeof(amount.text), "%.3g", value);
    return arena_strdup(&story->arena, amount.text);
}

const char *wording_counted(struct story *story, const json_t *measured)
{
    bool is_count =
        text_equal(inherited(story, measured, "unit"), "count") && !is_share(story, measured);
    const char *counted = wording_cost(story, measured)->counted;

    return is_count && counted ? counted : "";
}

const char *wording_per(struct story *story, const json_t *measured)
{
    if (is_share(story, measured))
        return OF_THE_SERVICE;
    if (wording_cost(story, measured)->nature == COST_LEVEL)
        return "";

    const char *per = inherited(story, measured, "per");

    return text_equal(per, "request") ? " per request"
           : text_equal(per, "round") ? " per round"
                                      : "";
}

/* Both ends of a long name tell: a package or class, and a method. */
static const char *shortened(struct story *story, const char *name)
{
    size_t length = strlen(name);
    size_t columns = phrase_columns(name, length);
    size_t half = LONGEST_NAME_COLUMNS / 2;

    if (columns <= LONGEST_NAME_COLUMNS)
        return name;
    return story_phrase(story, "%.*s…%s", (int)phrase_fit(name, length, half), name,
                        name + phrase_fit(name, length, columns - half));
}

const char *wording_name(struct story *story, const char *name)
{
    return story_phrase(story, CODE("%s"), name && *name ? shortened(story, name) : "?");
}

const char *wording_url(struct story *story, const char *url)
{
    AUTO_BUFFER encoded = {0};

    if (!url || !(text_starts_with(url, "https://") || text_starts_with(url, "http://")))
        return NULL;
    text_add_url_encoded(&encoded, url, ":/?=&%#+,");
    return arena_strdup(&story->arena, buffer_text(&encoded));
}

bool path_is_inside(const char *file)
{
    return file && file[0] && file[0] != '/' && !text_starts_with(file, "../") &&
           !strstr(file, "/../");
}

const char *wording_place(struct story *story, const char *file, unsigned line, bool in_repository)
{
    const json_t *forge = json_object_get(story->result, "forge");
    const char *blob_url = wording_url(story, json_get_text(forge, "blob_url"));
    AUTO_BUFFER path = {0};

    if (!file || !*file)
        return "";

    const char *label = shortened(story, line ? story_phrase(story, "%s:%u", file, line) : file);

    if (!blob_url || !in_repository || !path_is_inside(file))
        return story_phrase(story, CODE("%s"), label);
    text_add_url_encoded(&path, file, "/");
    if (line)
        buffer_printf(&path, "#L%u", line);
    return story_phrase(story, LINK("%s/%s", "%s"), blob_url, buffer_text(&path), label);
}

const char *wording_location(struct story *story, const json_t *located)
{
    return wording_place(story, json_get_text(located, "file"),
                         wording_line_number(located, "line"),
                         json_get_flag(located, "in_repository"));
}

const char *wording_commit(struct story *story, const char *id)
{
    if (!id || strspn(id, "0123456789abcdef") < SHORT_ID_LENGTH)
        return wording_name(story, id);
    return story_phrase(story, CODE("%.*s"), SHORT_ID_LENGTH, id);
}

const char *wording_baseline(struct story *story)
{
    const json_t *production = json_object_get(story->result, "production");
    const char *commit = json_get_text(production, "commit");
    double age_seconds = json_get_number(production, "age_seconds");
    double behind = json_get_number(production, "behind");
    const char *age = "";
    const char *distance = "";

    if (!commit)
        return "";
    if (age_seconds >= 0)
        age = story_phrase(story, ", %s old",
                           units_duration(fmax(1, round(age_seconds)) * NS_PER_SECOND).text);
    if (behind == 0)
        distance = ", the base commit itself";
    else if (behind > 0)
        distance = story_phrase(story, ", %s commit%s behind the base", units_count(behind).text,
                                behind == 1 ? "" : "s");
    return story_phrase(story, "Production baseline: %s%s%s.", wording_commit(story, commit),
                        distance, age);
}
