#include "gate/check/hearing.h"

#include <math.h>

#include "gate/analysis/annotate.h"
#include "gate/check/alignment_hint.h"
#include "gate/check/calibration.h"
#include "gate/check/latencies.h"
#include "gate/check/measures.h"
#include "profile/format/format.h"
#include "replay/budget.h"
#include "stats/test/sequential.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"

enum { MOST_MEASUREMENTS = 8 };

/* A request, and what it points to. */
struct brief {
    struct verdict_request request;
    struct measurement measurements[MOST_MEASUREMENTS];
    struct metric_set series;
    struct strlist accepts;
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

/* Shards fetch the same baseline, so the first that has one speaks for all. */
static int list_production(const struct hearing *hearing, const char *type,
                           struct strlist *replicates, struct error *err)
{
    for (size_t i = 0; i < hearing->count && replicates->count == 0; i++)
        if (recording_list_production(&hearing->recordings[i], type, replicates, err) < 0)
            return -1;
    return 0;
}

static void measurement_release(struct measurement *measurement)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        strlist_release(&measurement->replicates[side]);
        strlist_release(&measurement->soak[side]);
    }
}

/* The first shard that has one speaks for all. */
static int list_soak(const struct hearing *hearing, const struct question *question,
                     struct strlist soak[SIDE_COUNT], struct error *err)
{
    AUTO_FREE char *part = recording_soak_part(question->part);

    for (size_t i = 0; i < hearing->count && soak[SIDE_CANDIDATE].count == 0; i++)
        for (enum side side = 0; side < SIDE_COUNT; side++)
            if (recording_list_rounds(&hearing->recordings[i], part, side, &soak[side], err) < 0)
                return -1;
    return 0;
}

static int add_question(struct brief *brief, const struct hearing *hearing,
                        const struct question *question, struct error *err)
{
    struct measurement *measurement = &brief->measurements[brief->request.measurement_count];
    struct strlist *sides = measurement->replicates;

    measurement->type = question->type;
    measurement->held_type = question->held_type;
    if (question->held_type && list_soak(hearing, question, measurement->soak, err) < 0)
        return -1;
    for (size_t i = 0; i < hearing->count; i++)
        for (enum side side = 0; side < SIDE_COUNT; side++)
            if (recording_list_rounds(&hearing->recordings[i], question->part, side, &sides[side],
                                      err) < 0)
                return -1;
    if (brief->request.design == DESIGN_ACROSS &&
        list_production(hearing, question->type, &sides[SIDE_BASELINE], err) < 0)
        return -1;
    if (sides[SIDE_BASELINE].count && sides[SIDE_CANDIDATE].count &&
        (!question->is_optional ||
         replicate_has_type(sides[SIDE_CANDIDATE].items[0], question->type)))
        brief->request.measurement_count++;
    else
        measurement_release(measurement);
    return 0;
}

static enum design design_of(const struct recording *recording)
{
    const char *name = json_get_text(recording->manifest, "design");

    if (text_equal(name, design_names[DESIGN_ACROSS]))
        return DESIGN_ACROSS;
    return text_equal(name, design_names[DESIGN_PAIRED]) ? DESIGN_PAIRED : DESIGN_INDEPENDENT;
}

static int load_change(const struct recording *recording, struct change_record *change,
                       struct error *err)
{
    AUTO_FREE char *path = path_join(recording->folder, CHANGE_RECORD_FILE);
    AUTO_STRLIST names = {0};

    if (file_exists(path))
        return change_record_load(change, path, err);
    json_get_strlist(recording->manifest, "edited_names", &names);
    change_record_from_names(change, &names);
    return 0;
}

static int brief_prepare(struct brief *brief, const struct hearing *hearing, struct error *err)
{
    struct verdict_request *request = &brief->request;

    *request = (struct verdict_request){
        .design = design_of(hearing->recordings),
        .policy = hearing->policy,
        .measurements = brief->measurements,
        .accepts = &brief->accepts,
        .change = &brief->change,
    };
    json_get_strlist(hearing->recordings->manifest, "accepts", &brief->accepts);
    if (load_change(hearing->recordings, &brief->change, err) < 0)
        return -1;
    for (const struct question *question = questions; question->part; question++)
        if (add_question(brief, hearing, question, err) < 0)
            return -1;
    if (request->measurement_count == 0)
        return error_set(err, "'%s' holds no rounds to judge", hearing->recordings->folder);
    if (request->design == DESIGN_ACROSS)
        return 0;
    latencies_collect(&brief->series, hearing->recordings, hearing->count);
    request->series = brief->series.items;
    request->series_count = brief->series.count;
    if (list_production(hearing, "cpu", &brief->production, err) < 0)
        return -1;
    request->production = brief->production.count ? &brief->production : NULL;
    return 0;
}

static void brief_release(struct brief *brief)
{
    for (size_t i = 0; i < ARRAY_LEN(brief->measurements); i++)
        measurement_release(&brief->measurements[i]);
    series_set_release(&brief->series);
    strlist_release(&brief->accepts);
    change_record_release(&brief->change);
    strlist_release(&brief->production);
}

int hearing_look(const struct hearing *hearing, double alarm_share, json_t **result,
                 struct error *err)
{
    struct brief brief = {0};
    int status = brief_prepare(&brief, hearing, err);

    brief.request.alarm_share = alarm_share;
    if (status == 0)
        status = verdict_reach(&brief.request, result, err);
    brief_release(&brief);
    return status;
}

/* Fresh rounds answer for the suspects of one recording only; pooled rounds have other suspects. */
static int apply_confirmation(const struct hearing *hearing, json_t *result, struct error *err)
{
    AUTO_FREE char *folder = path_join(hearing->recordings->folder, RECORDING_CONFIRMATION);
    struct recording fresh = {0};
    struct hearing second = *hearing;
    struct brief brief = {0};

    if (hearing->count > 1 || !folder_exists(folder))
        return 0;
    second.recordings = &fresh;

    bool failed = recording_open(&fresh, folder, err) < 0 ||
                  brief_prepare(&brief, &second, err) < 0 ||
                  verdict_confirm(&brief.request, result, err) < 0;

    brief_release(&brief);
    recording_release(&fresh);
    return failed ? -1 : 0;
}

static void add_warnings(json_t *result, const struct hearing *hearing)
{
    AUTO_STRLIST all = {0};
    AUTO_STRLIST distinct = {0};

    for (size_t i = 0; i < hearing->count; i++)
        json_get_strlist(hearing->recordings[i].manifest, "warnings", &all);
    json_get_strlist(result, "warnings", &all);
    for (size_t i = 0; i < all.count; i++)
        strlist_addf_once(&distinct, "%s", all.items[i]);
    json_object_set_new(result, "warnings", json_from_strlist(&distinct));
}

static void describe_run(json_t *result, const struct hearing *hearing)
{
    static const char *const summed[] = {"rounds", "requests", "seconds"};
    const json_t *first = hearing->recordings->manifest;
    json_t *run = json_ensure_object(result, "run");

    json_put_text(result, "service", json_get_text(first, "service"));
    json_put_number(result, "started", json_get_number(first, "started"));
    json_object_update(run, json_object_get(first, "run"));
    for (size_t i = 0; i < hearing->count; i++) {
        const json_t *manifest = hearing->recordings[i].manifest;
        json_t *production = json_object_get(manifest, "production");

        if (production)
            json_object_update_missing(json_ensure_object(result, "production"), production);
        for (size_t k = 0; k < ARRAY_LEN(summed) && i > 0; k++)
            json_put_number(run, summed[k],
                            json_get_number(run, summed[k]) +
                                json_get_number(json_object_get(manifest, "run"), summed[k]));
    }
    add_warnings(result, hearing);
}

/* What the statistics cannot know: that the processes were too few, or not yet in a steady state.
 */
static void apply_doubts(json_t *result, const struct hearing *hearing)
{
    double rounds = json_get_number(json_object_get(result, "run"), "rounds");

    if (design_of(hearing->recordings) != DESIGN_ACROSS && rounds < BUDGET_LEAST_ROUNDS) {
        AUTO_FREE char *reason = xasprintf("the budget held %.0f pairs of processes, and it takes "
                                           "%d to tell a change from their own differences",
                                           rounds, BUDGET_LEAST_ROUNDS);

        verdict_withhold(result, reason, (BUDGET_LEAST_ROUNDS + 1) / fmax(rounds, 1));
    }
    for (size_t i = 0; i < hearing->count; i++) {
        const char *doubt = json_get_text(hearing->recordings[i].manifest, "doubt");

        /* Too little data on one measure rules out a pass, but not another measure's regression. */
        if (!doubt && text_equal(json_get_text(result, "verdict"), verdict_names[VERDICT_PASS]))
            doubt = json_get_text(hearing->recordings[i].manifest, "shortfall");
        if (doubt)
            verdict_withhold(result, doubt, NAN);
    }
}

static json_t *skipped_result(const struct hearing *hearing, const char *why)
{
    json_t *result =
        json_pack("{s:i, s:s, s:s, s:n, s:[]}", "schema", 1, "verdict", verdict_names[VERDICT_PASS],
                  "design", design_names[DESIGN_PAIRED], "total", "findings");

    json_put_text(result, "skipped", why);
    describe_run(result, hearing);
    return result;
}

int hearing_conclude(const struct hearing *hearing, json_t **out, struct error *err)
{
    const char *skipped = json_get_text(hearing->recordings->manifest, "skipped");
    struct brief brief = {0};
    json_t *result = NULL;

    if (skipped) {
        *out = skipped_result(hearing, skipped);
        return 0;
    }

    int status = brief_prepare(&brief, hearing, err);

    brief.request.alarm_share = SCHEDULE_FINAL_SHARE;
    if (status == 0)
        status = verdict_reach(&brief.request, &result, err);
    if (status == 0)
        status = apply_confirmation(hearing, result, err);
    if (status == 0) {
        describe_run(result, hearing);
        apply_doubts(result, hearing);
        if (json_get_flag(hearing->recordings->manifest, "calibration"))
            calibration_add(result);
        if (hearing->change && annotate_result(result, hearing->change, brief.measurements,
                                               brief.request.measurement_count, err) < 0)
            log_warn("the report lacks the annotated diff: %s", err->message);
        layout_add_advice(result);
        *out = result;
    } else {
        json_decref(result);
    }
    brief_release(&brief);
    return status;
}
