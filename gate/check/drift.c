/* Rises under the tolerance add up, so a second check holds the candidate to a pinned release. */
#include <math.h>

#include "gate/analysis/policy.h"
#include "gate/check/state.h"
#include "util/file.h"
#include "util/log.h"
#include "util/units.h"

#define DRIFT_FOLDER "drift"

static bool builds_both_sides(const struct check_options *options)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        if (options->sides[side].built_folder || options->sides[side].url ||
            options->sides[side].pids.count)
            return false;
    return !options->no_base_build;
}

/* The other check's own reports have the call paths and the diff since the release. */
static void copy_regressions(struct result *result, const struct result *drift, const char *reason)
{
    struct arena *arena = &result->arena;

    for (const struct result_finding *found = drift->findings;
         found < drift->findings + drift->finding_count; found++) {
        if (found->kind != FINDING_REGRESSION)
            continue;

        struct result_finding copy = result_finding_new(
            found->kind, arena_strdup(arena, found->type), arena_strdup(arena, found->measure));

        copy.unit = arena_strdup(arena, found->unit);
        copy.per = arena_strdup(arena, found->per);
        copy.route = arena_strdup(arena, found->route);
        copy.location = found->location;
        copy.location.function = arena_strdup(arena, found->location.function);
        copy.location.file = arena_strdup(arena, found->location.file);
        copy.estimate = found->estimate;
        copy.service_cost = found->service_cost;
        copy.q = found->q;
        copy.reason = reason;
        result_add_finding(result, copy);
    }
}

static void add_outcome(struct result *result, const struct policy_settings *policy,
                        const struct result *drift)
{
    if (drift->verdict == VERDICT_REGRESSION) {
        copy_regressions(
            result, drift,
            arena_printf(&result->arena,
                         "This is the rise since %s, of all changes together, and it "
                         "is over the drift budget of %s. Win some of it back, or move "
                         "drift_from.",
                         policy->drift_from, policy->drift_budget));
        result_add_condition(result, (struct decision){DECISION_REGRESSED, NULL, NAN});
    } else if (drift->verdict == VERDICT_INCONCLUSIVE) {
        AUTO_FREE char *reason =
            xasprintf("against %s, for the drift budget: %s", policy->drift_from,
                      drift->reason ? drift->reason : "no verdict");

        result_add_condition(result, (struct decision){DECISION_DOUBTFUL, reason, NAN});
    }
}

static int compare_with_release(struct check *check, const struct strlist *saved,
                                struct result *drift, struct error *err)
{
    const struct policy_settings *policy = &check->policy->config->policy;
    const char *budget = policy->drift_budget;
    struct check_options options = {.is_of_drift = true, .from = saved};
    double fraction = 0;

    if (check->options->from)
        return check_run(&options, drift, err);
    if (units_parse_percent(budget, &fraction, err) < 0)
        return -1;

    /* A cache of its own keeps the release's build from one check to the next. */
    AUTO_FREE char *cache = path_join(check->cache, DRIFT_FOLDER);
    AUTO_FREE char *resolution = xasprintf("%f%%", 200 * fraction);

    options = (struct check_options){
        .sides = {{policy->drift_from}, check->options->sides[SIDE_CANDIDATE]},
        .config_path = check->options->config_path,
        .out = saved->items[0],
        .cache = cache,
        .budget_ns = check->options->budget_ns,
        .policy_source = check->options->policy_source,
        .is_of_drift = true,
        .policy.given = {.tolerance = budget,
                         .floor = budget,
                         .total_tolerance = budget,
                         .resolution = resolution},
    };
    log_note("Comparing with %s, for the drift budget", policy->drift_from);
    return check_run(&options, drift, err);
}

int check_hold_to_release(struct check *check, struct result *result, struct error *err)
{
    const struct check_options *options = check->options;
    const struct policy_settings *policy = &check->policy->config->policy;
    AUTO_STRLIST saved = {0};
    AUTO_RESULT drift = {0};
    struct commit_id release;

    if (!policy->drift_from || options->is_of_drift || options->is_of_history ||
        options->calibrate || result->skipped || result->verdict == VERDICT_REGRESSION)
        return 0;
    strlist_take(&saved, path_join(check->recording.folder, DRIFT_FOLDER));
    if (options->from ? !folder_exists(saved.items[0])
                      : !check->repo || !builds_both_sides(options)) {
        strlist_add(
            &result->warnings,
            "the drift budget was not checked: that takes one check that builds both sides");
        return 0;
    }
    if (!options->from && repo_resolve(check->repo, policy->drift_from, &release, err) < 0)
        return error_wrap(err, "cannot tell which commit drift_from is");
    if (compare_with_release(check, &saved, &drift, err) < 0) {
        if (err->kind == ERROR_INTERRUPTED)
            return -1;
        drift.verdict = VERDICT_INCONCLUSIVE;
        drift.reason = err->message;
    }
    add_outcome(result, policy, &drift);
    result_conclude(result);
    policy_set_exit_code(policy, result);
    return 0;
}
