#include <math.h>
#include <stdlib.h>

#include "cli/canary/sides.h"
#include "cli/command.h"
#include "cli/report_print.h"
#include "gate/config/option_words.h"
#include "gate/result/result_json.h"
#include "replay/traffic/timestamp.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/scratch.h"
#include "util/secret.h"
#include "util/text.h"
#include "util/units.h"

#define LIVE_DURATION_NS (2 * NS_PER_MINUTE)
#define STORED_DURATION_NS (30 * NS_PER_MINUTE)
/* Fewer would be too few replicates, where windows must stand in for instances. */
#define LEAST_WINDOWS 6

struct canary_options {
    struct strlist targets[SIDE_COUNT];
    int64_t duration_ns;
    const char *at;
    const char *out;
    struct selection selection;
    struct policy_options policy;
    struct fleet_options fleet;
    struct store_flags store;
    struct report_options report;
};

/* A time, or how long ago it was. */
static int parse_moment(const char *text, int64_t *time_ns, struct error *err)
{
    int64_t age_ns;

    if (units_parse_duration(text, &age_ns, err) == 0)
        *time_ns = clock_wall_ns() - age_ns;
    else if (!(*time_ns = timestamp_parse(text)))
        return error_set(
            err, "'%s' is neither a time like 2026-03-01T12:00:00Z nor an age like 20m", text);
    return *time_ns < clock_wall_ns() ? 0 : error_set(err, "'%s' is in the future", text);
}

#define FIELD(name) .offset = offsetof(struct canary_options, name)

static const struct option canary_flags[] = {
    {.name = "stable",
     .type = OPTION_LIST,
     FIELD(targets[SIDE_BASELINE]),
     .placeholder = "TARGET",
     .help = "An instance of the old build, or the selector of its stored profiles",
     .example = "http://web-1:6060"},
    {.name = "canary",
     .type = OPTION_LIST,
     FIELD(targets[SIDE_CANDIDATE]),
     .placeholder = "TARGET",
     .help = "An instance of the new build, or the selector of its stored profiles",
     .example = "dns+http://shop-canary:6060"},
    {.name = "duration",
     .type = OPTION_DURATION,
     FIELD(duration_ns),
     .placeholder = "TIME",
     .help = "How long to record each type (2m), or how much stored time to take (30m)",
     .example = "5m"},
    {.name = "at",
     .type = OPTION_TEXT,
     FIELD(at),
     .placeholder = "TIME",
     .help = "Compare stored profiles from before and after this time, or this long ago",
     .example = "2026-03-01T12:00:00Z"},
    {.name = "out",
     .type = OPTION_TEXT,
     FIELD(out),
     .placeholder = "DIR",
     .help = "Keep the result, the reports and every profile here",
     .example = "canary-out"},
    {.name = "by",
     .type = OPTION_TEXT,
     FIELD(selection.by_label),
     .placeholder = "LABEL",
     .help = "Test each value of this label, and say which ones pay",
     .example = "tenant"},
    {.type = OPTION_GROUP, FIELD(fleet), .children = fleet_flags},
    {.type = OPTION_GROUP, FIELD(policy), .children = policy_flags},
    {.type = OPTION_GROUP, FIELD(store), .children = store_flag_rows},
    {.type = OPTION_GROUP, FIELD(report), .children = report_flags},
    {0},
};

static int check_sides(struct canary_options *options, bool *is_stored, struct error *err)
{
    struct strlist *targets = options->targets;
    size_t selector_count = 0;

    if (options->at && targets[SIDE_CANDIDATE].count == 0)
        strlist_add_all(&targets[SIDE_CANDIDATE], &targets[SIDE_BASELINE]);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (targets[side].count == 0)
            return error_set(err, "name the %s side with --%s", canary_side_names[side],
                             canary_side_names[side]);
        for (size_t i = 0; i < targets[side].count; i++)
            selector_count += sides_is_selector(targets[side].items[i]);
    }
    *is_stored = selector_count > 0 || options->at;
    if (!*is_stored)
        return 0;
    if (selector_count != SIDE_COUNT || targets[SIDE_BASELINE].count != 1 ||
        targets[SIDE_CANDIDATE].count != 1) {
        error_set(err, "stored profiles take one selector for each side, and no running instances");
        return error_hint(err, "a selector is {label=\"value\"} or commit:REV");
    }
    if (!options->at && text_equal(*targets[SIDE_BASELINE].items, *targets[SIDE_CANDIDATE].items)) {
        error_set(err, "both sides have the same selector");
        return error_hint(err, "to compare before and after a deploy, give its time with --at");
    }
    return 0;
}

static int fetch_stored(const struct canary_options *options, struct store_session *session,
                        struct sides *sides, struct error *err)
{
    int64_t span_ns = options->duration_ns ? options->duration_ns : STORED_DURATION_NS;
    int64_t now_ns = clock_wall_ns();
    struct stored_side stored[SIDE_COUNT];

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const char *selector = *options->targets[side].items;
        bool takes_any_time = *selector != '{' && !options->duration_ns;

        stored[side] =
            (struct stored_side){selector, takes_any_time ? 0 : now_ns - span_ns, now_ns};
    }
    if (options->at) {
        int64_t at_ns;

        if (parse_moment(options->at, &at_ns, err) < 0)
            return error_wrap(err, "--at");
        /* Equal stretches, since totals without request counts grow with time. */
        span_ns = MIN_OF(span_ns, now_ns - at_ns);
        stored[SIDE_BASELINE].start_ns = at_ns - span_ns;
        stored[SIDE_BASELINE].end_ns = stored[SIDE_CANDIDATE].start_ns = at_ns;
        stored[SIDE_CANDIDATE].end_ns = at_ns + span_ns;
    }
    return sides_fetch(sides, session, stored, err);
}

static int record_live(struct canary_options *options, struct sides *sides, struct error *err)
{
    int64_t duration_ns = options->duration_ns ? options->duration_ns : LIVE_DURATION_NS;
    int64_t longest_ns = MAX_OF(duration_ns / LEAST_WINDOWS / NS_PER_SECOND, 1) * NS_PER_SECOND;

    options->fleet.window_ns = MIN_OF(options->fleet.window_ns, longest_ns);
    return sides_record(sides, options->targets, &options->fleet, duration_ns, err);
}

static const char *repeat_command(const struct canary_options *options, struct sides *sides,
                                  struct arena *arena)
{
    AUTO_STRLIST words = {0};

    strlist_add(&words, sides->measurements->type);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        strlist_add(&words, sides_folder(sides, 0, side));
    if (options->selection.by_label)
        strlist_addf(&words, "--by=%s", options->selection.by_label);
    options_to_words(policy_flags, &options->policy, &words);
    return words_to_command("profduel compare --type", &words, arena);
}

static void describe_run(struct result *result, const struct sides *sides, int64_t started_ns)
{
    result->command = canary_command.name;
    result->started = floor(clock_seconds(started_ns));
    result->has_run = true;
    result->run.sampler = sides->sampler;
    result->run.seconds = round(clock_seconds(clock_wall_ns() - started_ns));
    for (size_t i = 0; i < sides->warnings.count; i++) {
        AUTO_BUFFER warning = {0};

        secret_add_redacted(&warning, sides->warnings.items[i]);
        strlist_add(&result->warnings, buffer_text(&warning));
    }
}

static int compare_sides(struct invocation *call, struct store_session *session,
                         struct sides *sides, int64_t started_ns, struct error *err)
{
    const struct canary_options *options = call->options;
    struct analysis_input input = {.design = DESIGN_INDEPENDENT,
                                   .policy = &session->config->policy,
                                   .selection = &options->selection,
                                   .measurements = sides->measurements,
                                   .measurement_count = sides->measurement_count};
    AUTO_RESULT result;

    result_init(&result);
    policy_override(&session->config->policy, &options->policy);
    if (analyze(&input, &result, err) < 0)
        return -1;
    result.service = options->store.service ? options->store.service : session->config->service;
    if (options->out)
        result.repeat = repeat_command(options, sides, &result.arena);
    describe_run(&result, sides, started_ns);
    call->exit_code = result.exit_code;

    json_auto_t *document = result_to_json(&result);

    if (options->out && report_save(document, options->out, err) < 0)
        return -1;
    return report_print(document, &options->report, err);
}

/* After a failure, an earlier run's pass must not be there to be read. Others' files stay. */
static int remove_earlier_result(const char *out, struct error *err)
{
    json_auto_t *earlier = NULL;
    struct error ignored;

    if (!out || !folder_exists(out) || result_load(&earlier, out, &ignored) < 0)
        return 0;
    return report_remove(out, err);
}

static int run(struct invocation *call, struct error *err)
{
    struct canary_options *options = call->options;
    int64_t started_ns = clock_wall_ns();
    AUTO_STORE_SESSION session = {0};
    struct scratch *scratch = NULL;
    bool is_stored;

    if (check_sides(options, &is_stored, err) < 0 ||
        fleet_options_complete(&options->fleet, err) < 0 ||
        remove_earlier_result(options->out, err) < 0)
        return -1;
    interrupt_catch();
    /* Running instances need the config, but not the store or its credentials. */
    if ((is_stored ? store_session_open(&session, &options->store, err)
                   : config_load(&session.config, options->store.config, err)) < 0 ||
        scratch_new(&scratch, err) < 0)
        return -1;

    AUTO_FREE char *folder =
        path_join(options->out ? options->out : scratch_path(scratch), "profiles");
    struct sides sides;
    int status = sides_init(&sides, folder, &options->fleet.types, err);

    if (status == 0)
        status = is_stored ? fetch_stored(options, &session, &sides, err)
                           : record_live(options, &sides, err);
    if (status == 0)
        status = compare_sides(call, &session, &sides, started_ns, err);
    sides_release(&sides);
    scratch_free(scratch);
    return status;
}

const struct command canary_command = {
    .name = "canary",
    .summary = "Compare live canary instances with stable ones",
    .description = "Records both sides over the same windows, and allows for their unequal "
                   "traffic. " INSTANCE_TARGET_HELP
                   " A side can instead come from the store, as {label=\"value\"} or commit:REV.",
    .example = "profduel canary --stable dns+http://shop:6060 --canary dns+http://shop-canary:6060",
    .options = canary_flags,
    .options_size = sizeof(struct canary_options),
    .run = run,
};
