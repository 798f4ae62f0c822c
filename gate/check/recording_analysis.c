#include "gate/check/recording_analysis.h"

#include <math.h>
#include <stdlib.h>

#include "gate/analysis/annotate.h"
#include "gate/analysis/locations.h"
#include "gate/analysis/policy.h"
#include "gate/check/alignment_hint.h"
#include "gate/check/calibration.h"
#include "gate/check/calls.h"
#include "gate/check/phase_causes.h"
#include "gate/check/reach.h"
#include "gate/check/round_metrics.h"
#include "profile/format/format.h"
#include "profile/measure_type.h"
#include "record/sampler/native.h"
#include "replay/budget.h"
#include "stats/test/sequential.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"

/* An analysis's input, and what it points to. A zeroed one is ready. */
struct contents {
    struct analysis_input input;
    struct measurement *measurements;
    size_t measurement_capacity;
    struct recording fresh; /* without a folder if there is none */
    struct metric_set metrics;
    struct metric_set fresh_metrics;
    struct change_record change;
    struct strlist production;
};

static bool replicate_has_type(const char *path, const char *type)
{
    struct profile *profile = NULL;
    struct error ignored;
    bool has_type =
        profile_load(&profile, path, &ignored) == 0 && profile_find_type(profile, type) >= 0;

    profile_free(profile);
    return has_type;
}

static int list_sides(const struct recording *recording, const char *folder,
                      struct strlist sides[SIDE_COUNT], struct error *err)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        if (recording_list_rounds(recording, folder, side, &sides[side], err) < 0)
            return -1;
    return 0;
}

/* Shards fetch the same baseline, so the first one that is found is used. */
static int list_production(const struct recordings *recordings, const char *type,
                           struct strlist *replicates, struct error *err)
{
    for (size_t i = 0; i < recordings->count && replicates->count == 0; i++)
        if (recording_list_production(&recordings->items[i], type, replicates, err) < 0)
            return -1;
    return 0;
}

/* Counts that were taken as a measure serve as a witness too. Shards ran the same builds. */
static int list_witnesses(const struct recording *recording, struct measurement *measurement,
                          struct error *err)
{
    measurement->machine_code_folder = recording->folder;
    if (list_sides(recording, RECORDING_COUNTS, measurement->counts, err) < 0)
        return -1;
    /* In Go, callgrind loses track of callers. */
    if (measurement->counts[SIDE_CANDIDATE].count ||
        !text_equal(recording->manifest.run.runtime, "native"))
        return 0;
    return list_sides(recording, measure_type_find("instructions", NULL)->folder,
                      measurement->counts, err);
}

/* A soak is one process's life, so the first shard's is used and none are pooled. */
static int list_measurement(const struct contents *contents, const struct recordings *recordings,
                            const struct measure_type *type, struct measurement *measurement,
                            struct error *err)
{
    AUTO_FREE char *soak = recording_soak_folder(type->folder);

    for (size_t i = 0; i < recordings->count; i++) {
        const struct recording *recording = &recordings->items[i];

        if (list_sides(recording, type->folder, measurement->replicates, err) < 0 ||
            (type->growth_of && measurement->soak[SIDE_CANDIDATE].count == 0 &&
             list_sides(recording, soak, measurement->soak, err) < 0))
            return -1;
    }
    if (contents->input.design == DESIGN_ACROSS)
        return list_production(recordings, type->name, &measurement->replicates[SIDE_BASELINE],
                               err);
    if (type->is_cpu && list_witnesses(recordings->items, measurement, err) < 0)
        return -1;
    return contents->fresh.folder
               ? list_sides(&contents->fresh, type->folder, measurement->fresh, err)
               : 0;
}

static int add_measurement(struct contents *contents, const struct recordings *recordings,
                           const struct measure_type *type, struct error *err)
{
    struct measurement measurement = {type->name};
    const struct strlist *sides = measurement.replicates;
    int status = list_measurement(contents, recordings, type, &measurement, err);

    if (status == 0 && sides[SIDE_BASELINE].count && sides[SIDE_CANDIDATE].count &&
        (!type->is_optional || replicate_has_type(sides[SIDE_CANDIDATE].items[0], type->name)))
        *ARRAY_PUSH(contents->measurements, contents->input.measurement_count,
                    contents->measurement_capacity) = measurement;
    else
        measurement_release(&measurement);
    return status;
}

static int list_route(const struct recording *recording, const char *route, const char *measure,
                      struct strlist sides[SIDE_COUNT], struct error *err)
{
    size_t index = route_list_find(&recording->manifest.aimed, route);
    AUTO_FREE char *folder = recording_route_folder(index, measure);

    return index < recording->manifest.aimed.count ? list_sides(recording, folder, sides, err) : 0;
}

static int add_route(struct contents *contents, const struct recordings *recordings,
                     struct route_share route, struct error *err)
{
    const struct recording *first = recordings->items;
    struct measurement measurement = {"cpu", .machine_code_folder = first->folder, .route = route};
    int status = 0;

    for (size_t i = 0; i < contents->input.measurement_count; i++)
        if (text_equal(contents->measurements[i].route.name, route.name))
            return 0;
    for (size_t i = 0; i < recordings->count && status == 0; i++)
        status = list_route(&first[i], route.name, "cpu", measurement.replicates, err);
    if (status == 0)
        status = list_route(first, route.name, RECORDING_COUNTS, measurement.counts, err);
    if (status == 0)
        status = list_route(&contents->fresh, route.name, "cpu", measurement.fresh, err);
    /* As in the mix, too few rounds give no verdict. A route has missed the first. */
    if (status == 0 && measurement.replicates[SIDE_CANDIDATE].count >= BUDGET_LEAST_ROUNDS - 1)
        *ARRAY_PUSH(contents->measurements, contents->input.measurement_count,
                    contents->measurement_capacity) = measurement;
    else
        measurement_release(&measurement);
    return status;
}

/* Each shard chose its own routes, and those of one name are pooled. */
static int add_routes(struct contents *contents, const struct recordings *recordings,
                      struct error *err)
{
    for (size_t i = 0; i < recordings->count && contents->input.measurement_count > 0; i++) {
        const struct route_list *aimed = &recordings->items[i].manifest.aimed;

        for (size_t k = 0; k < aimed->count; k++)
            if (add_route(contents, recordings, aimed->items[k], err) < 0)
                return -1;
    }
    return 0;
}

static int load_change(const struct recording *recording, struct change_record *change,
                       struct error *err)
{
    AUTO_FREE char *path = path_join(recording->folder, CHANGE_RECORD_FILE);

    if (file_exists(path))
        return change_record_load(change, path, err);
    change_record_from_names(change, &recording->manifest.edited_names);
    return 0;
}

/* Fresh rounds test the suspects of one recording only; pooled rounds have other suspects. */
static int open_fresh_rounds(struct contents *contents, const struct recordings *recordings,
                             struct error *err)
{
    AUTO_FREE char *folder = path_join(recordings->items->folder, RECORDING_CONFIRMATION);

    if (recordings->count > 1 || !folder_exists(folder))
        return 0;
    return recording_open(&contents->fresh, folder, err);
}

static void add_metrics(struct contents *contents, const struct recordings *recordings)
{
    metric_set_collect(&contents->metrics, recordings->items, recordings->count);
    metric_set_collect(&contents->fresh_metrics, &contents->fresh, 1);
    metric_set_allow(&contents->metrics, contents->input.accepts);
    metric_set_allow(&contents->fresh_metrics, contents->input.accepts);
    contents->input.metrics = contents->metrics.items;
    contents->input.metric_count = contents->metrics.count;
    contents->input.fresh_metrics = contents->fresh_metrics.items;
    contents->input.fresh_metric_count = contents->fresh_metrics.count;
}

static int list_contents(struct contents *contents, const struct recordings *recordings,
                         struct error *err)
{
    struct analysis_input *input = &contents->input;

    input->design = recordings->items->manifest.design;
    input->policy = recordings->policy;
    input->accepts = &recordings->items->manifest.accepts;
    input->change = &contents->change;
    input->production = &contents->production;
    if (load_change(recordings->items, &contents->change, err) < 0 ||
        open_fresh_rounds(contents, recordings, err) < 0)
        return -1;
    for (const struct measure_type *type = measure_types; type->name; type++)
        if (type->folder && add_measurement(contents, recordings, type, err) < 0)
            return -1;
    if (add_routes(contents, recordings, err) < 0)
        return -1;
    input->measurements = contents->measurements;
    if (input->measurement_count == 0)
        return error_set(err, "'%s' holds no rounds to judge", recordings->items->folder);
    if (input->design == DESIGN_ACROSS)
        return 0;
    add_metrics(contents, recordings);
    return list_production(recordings, "cpu", &contents->production, err);
}

static void contents_release(struct contents *contents)
{
    for (size_t i = 0; i < contents->input.measurement_count; i++)
        measurement_release(&contents->measurements[i]);
    free(contents->measurements);
    metric_set_release(&contents->metrics);
    metric_set_release(&contents->fresh_metrics);
    recording_release(&contents->fresh);
    change_record_release(&contents->change);
    strlist_release(&contents->production);
}

int recordings_look(const struct recordings *recordings, struct look look, struct result *result,
                    struct error *err)
{
    struct contents contents = {.input.look = look};
    int status =
        list_contents(&contents, recordings, err) < 0 ? -1 : analyze(&contents.input, result, err);

    contents_release(&contents);
    return status;
}

static void describe_run(struct result *result, const struct recordings *recordings)
{
    const struct manifest *first = &recordings->items->manifest;

    result->service = arena_strdup(&result->arena, first->service);
    result->started = first->started;
    result->has_run = true;
    run_summary_copy(&result->run, &first->run, &result->arena);
    for (size_t i = 0; i < recordings->count; i++) {
        const struct manifest *manifest = &recordings->items[i].manifest;

        if (i > 0) {
            result->run.rounds += manifest->run.rounds;
            result->run.requests += manifest->run.requests;
            result->run.seconds += manifest->run.seconds;
        }
        if (!result->baseline.commit) {
            result->baseline = manifest->baseline;
            result->baseline.commit = arena_strdup(&result->arena, manifest->baseline.commit);
            result->baseline.store = arena_strdup(&result->arena, manifest->baseline.store);
        }
        for (size_t k = 0; k < manifest->warnings.count; k++)
            strlist_addf_once(&result->warnings, "%s", manifest->warnings.items[k]);
    }
}

/* The statistics cannot know that the processes were too few, or not yet in a steady state. */
static void add_conditions(struct result *result, const struct recordings *recordings)
{
    double rounds = result->run.rounds;

    for (size_t i = 0; i < recordings->count; i++) {
        const struct manifest *manifest = &recordings->items[i].manifest;

        if (manifest->invalid_reason)
            result_add_condition(
                result, (struct decision){DECISION_INVALID, manifest->invalid_reason, NAN});
        if (manifest->shortfall)
            result_add_condition(
                result, (struct decision){DECISION_UNDERPOWERED, manifest->shortfall, NAN});
    }
    if (recordings->items->manifest.design != DESIGN_ACROSS && rounds < BUDGET_LEAST_ROUNDS &&
        !text_equal(result->run.sampler, callgrind_sampler.name)) {
        AUTO_FREE char *reason = xasprintf("the budget held %.0f pairs of processes, and it takes "
                                           "%d to tell a change from their own differences",
                                           rounds, BUDGET_LEAST_ROUNDS);

        result_add_condition(result,
                             (struct decision){DECISION_INVALID, reason,
                                               (BUDGET_LEAST_ROUNDS + 1) / fmax(rounds, 1)});
    }
}

static void mention_missing_counts(struct result *result)
{
    if (result->verdict != VERDICT_PASS && result->measures[0].evidence.wants_counts &&
        text_equal(result->run.runtime, "native"))
        strlist_add(&result->warnings,
                    "Exact counts of instructions would have settled whether this is more work, or "
                    "the same work at another address. check takes them by itself where Valgrind "
                    "is installed: sudo apt-get install valgrind");
}

/* The survey decides nothing, so a damaged one only costs the report some lines. */
static void describe_survey(struct result *result, const struct recordings *recordings,
                            const struct change_record *change)
{
    struct policy policy = policy_resolve(recordings->policy, result->design, &result->arena);
    struct route_survey survey = {0};
    struct error err;

    if (recordings->items->manifest.surveyed.count == 0)
        return;
    if (recording_load_survey(recordings->items, recordings->policy, &survey, &err) < 0) {
        strlist_addf(&result->warnings, "cannot tell which routes pay: %s", err.message);
    } else {
        route_survey_describe(&survey, result);
        route_survey_list_unaimed(&survey, change, policy.route_tolerance, result);
    }
    route_survey_release(&survey);
}

/* The counts of calls ended the run. Under other rules they may not fail, but nothing passed. */
static void conclude_without_rounds(struct result *result, const struct recordings *recordings)
{
    result->design = recordings->items->manifest.design;
    result_add_condition(
        result, (struct decision){DECISION_UNDERPOWERED,
                                  "the run ended at the calls, before any round was timed", NAN});
    result_add_unmeasured(
        result, (struct unmeasured){"measure", "cpu",
                                    "the calls fail the change already, so no round was timed"});
    result_conclude(result);
    policy_set_exit_code(recordings->policy, result);
}

int recordings_conclude(const struct recordings *recordings, struct change *change,
                        struct result *result, struct error *err)
{
    const struct manifest *manifest = &recordings->items->manifest;
    struct contents contents = {.input.look.alarm_share = FINAL_ALARM_SHARE};
    struct error annotating;

    describe_run(result, recordings);
    if (manifest->skipped) {
        result->skipped = arena_strdup(&result->arena, manifest->skipped);
        result->is_warn_only = recordings->policy->warn_only;
        result_conclude(result);
        return 0;
    }
    if (calls_analyze(recordings, change, result, err) < 0)
        return -1;
    if (result->dependency_count > 0 && result->run.rounds == 0) {
        conclude_without_rounds(result, recordings);
        return 0;
    }
    add_conditions(result, recordings);

    int status =
        list_contents(&contents, recordings, err) < 0 ? -1 : analyze(&contents.input, result, err);

    if (status == 0)
        status = phase_causes_name(result, recordings, contents.input.change, err);
    if (status == 0) {
        mention_missing_counts(result);
        describe_survey(result, recordings, contents.input.change);
        reach_describe(result, recordings, contents.input.change);
        if (manifest->is_calibration)
            calibration_add(result);
        locations_make_relative(result, contents.input.change, change);
        if (change && (phase_causes_annotate(result, recordings, change, &annotating) < 0 ||
                       annotate_result(result, change, contents.measurements, &annotating) < 0))
            log_warn("the report lacks the annotated diff: %s", annotating.message);
        alignment_hint_add(result);
    }
    contents_release(&contents);
    return status;
}
