#include "gate/check/phase_causes.h"

#include "gate/analysis/annotate.h"
#include "gate/analysis/describe.h"
#include "gate/analysis/function_facts.h"
#include "profile/load/dataset_load.h"
#include "profile/measure_type.h"
#include "stats/attribute/main_cause.h"

/* Takes the first shard that has any. `profiles->type` stays NULL without them. */
static int list_profiles(const struct recordings *recordings, const char *metric,
                         struct measurement *profiles, struct error *err)
{
    static const char *const types[] = {"cpu", "waiting"};

    for (size_t i = 0; i < recordings->count * ARRAY_LEN(types) && !profiles->type; i++) {
        const char *type = types[i % ARRAY_LEN(types)];
        AUTO_FREE char *folder = recording_phase_folder(metric, type);

        for (enum side side = 0; side < SIDE_COUNT; side++)
            if (recording_list_rounds(&recordings->items[i / ARRAY_LEN(types)], folder, side,
                                      &profiles->replicates[side], err) < 0)
                return -1;
        if (profiles->replicates[SIDE_CANDIDATE].count)
            profiles->type = type;
    }
    return 0;
}

static void name_cause(struct result *result, struct result_finding *finding,
                       const struct dataset *dataset, const struct change_record *change)
{
    AUTO_FREE struct function_facts *facts = function_facts_of(change, dataset);
    struct comparison_input input = {.dataset = dataset, .has_edits = change->has_edits};
    struct finding cause;

    if (!main_cause_find(dataset, facts, finding->estimate.candidate - finding->estimate.baseline,
                         &cause, &result->arena))
        return;

    struct result_finding named =
        describe_finding(&input, &(struct comparison){0}, &cause, NULL, result);

    finding->location = named.location;
    finding->is_edited = named.is_edited;
    finding->is_own = named.is_own;
    finding->path = named.path;
    finding->path_length = named.path_length;
}

static int name_finding(struct result *result, struct result_finding *finding,
                        const struct recordings *recordings, const struct change_record *change,
                        struct error *err)
{
    struct measurement profiles = {0};
    struct dataset *dataset = NULL;
    int status = list_profiles(recordings, finding->type, &profiles, err);

    if (status == 0 && profiles.type)
        status = dataset_load(
            &dataset, profiles.replicates,
            &(struct selection){.type = profiles.type, .renames = recordings->policy->renames},
            err);
    if (dataset)
        name_cause(result, finding, dataset, change);
    dataset_free(dataset);
    measurement_release(&profiles);
    return status;
}

static bool is_on_phase(const struct result_finding *finding)
{
    return measure_type_find(finding->type, NULL)->is_phase;
}

int phase_causes_name(struct result *result, const struct recordings *recordings,
                      const struct change_record *change, struct error *err)
{
    if (result->run.idle_obstacle) {
        AUTO_FREE char *reason = xasprintf("%s; 'idle_watch' watches a pair after the rounds",
                                           result->run.idle_obstacle);

        result_add_unmeasured(result, (struct unmeasured){"measure", "idle_cpu", reason});
    }
    for (size_t i = 0; i < result->finding_count; i++)
        if (is_on_phase(&result->findings[i]) &&
            name_finding(result, &result->findings[i], recordings, change, err) < 0)
            return -1;
    return 0;
}

int phase_causes_annotate(struct result *result, const struct recordings *recordings,
                          struct change *change, struct error *err)
{
    int status = 0;

    for (size_t i = 0; i < result->finding_count && status == 0; i++) {
        const struct result_finding *finding = &result->findings[i];
        struct measurement profiles = {0};

        if (!is_on_phase(finding) || !finding->location.function)
            continue;
        status = list_profiles(recordings, finding->type, &profiles, err);
        if (status == 0)
            status = annotate_metric(result, change, finding->type, &profiles, err);
        measurement_release(&profiles);
    }
    return status;
}
