#include "gate/check/calls.h"

#include "gate/analysis/call_analysis.h"
#include "gate/analysis/call_hunks.h"
#include "gate/analysis/calls_file.h"
#include "gate/analysis/policy.h"
#include "replay/count_pass.h"
#include "replay/dependency/dependencies.h"
#include "stats/test/calls.h"
#include "util/clock.h"
#include "util/file.h"

/* The pass ends sooner once every route has its requests, which as a rule takes a few seconds. */
#define SHORTEST_LIMIT_NS (15 * NS_PER_SECOND)
enum { LIMIT_SHARE_OF_BUDGET = 4, MOST_EXPLAINED = 10 };

int calls_find_dependencies(struct experiment *experiment, struct error *err)
{
    const struct check *check = experiment->check;

    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct config *config =
            check_config(check, check->options->calibrate ? SIDE_BASELINE : side);
        struct service_spec *service = &experiment->services[side];
        const struct dependencies_spec spec = {
            .settings = &config->dependencies,
            .side = service->side,
            .folder = service->folder,
            .local_folder = config->folder,
            .ready_timeout_ns = service->ready_timeout_ns,
            .command_timeout_ns = service->setup_timeout_ns,
        };

        if (service->run && config->dependencies.count > 0 &&
            dependencies_new(&service->dependencies, &spec, err) < 0)
            return -1;
    }
    return 0;
}

void calls_release_dependencies(struct experiment *experiment)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        dependencies_free(experiment->services[side].dependencies);
        experiment->services[side].dependencies = NULL;
    }
}

int calls_start_dependencies(struct experiment *experiment, struct error *err)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        struct dependencies *dependencies = experiment->services[side].dependencies;

        if (dependencies &&
            dependencies_prepare(dependencies, &experiment->context.environment, err) < 0)
            return -1;
    }
    return 0;
}

static const char *why_not_counted(const struct experiment *experiment)
{
    if (!experiment->services[SIDE_BASELINE].dependencies)
        return "no base with 'dependencies' was started to compare them with";
    if (!experiment->services[SIDE_CANDIDATE].dependencies)
        return "the candidate was started without 'dependencies'";
    return experiment->workload.request_list ? NULL : "counting them takes the 'traffic' key";
}

static void explain_slower_statements(struct experiment *experiment, struct call_counts *counts,
                                      const struct call_comparison *comparison)
{
    for (size_t i = 0; i < comparison->finding_count && i < MOST_EXPLAINED; i++) {
        const struct call_finding *finding = &comparison->findings[i];

        for (enum side side = 0; side < SIDE_COUNT && finding->change == CALLS_SLOWER; side++) {
            struct counted_statement *statement =
                &counts->statements[call_finding_statement(finding, side)];
            const char *name = counts->dependencies[statement->dependency].name;

            if (statement->plans[side].count == 0)
                dependency_explain(dependencies_find(experiment->services[side].dependencies, name),
                                   statement->text, &statement->plans[side]);
        }
    }
}

static int record_counts(struct experiment *experiment, struct call_counts *counts,
                         bool *has_failed, struct error *err)
{
    struct check *check = experiment->check;
    AUTO_FREE char *path = path_join(check->recording.folder, CALLS_FILE);
    struct policy policy =
        policy_resolve(&check->policy->config->policy, experiment->design, &counts->arena);
    struct call_comparison comparison;

    calls_compare(counts, policy.latency_tolerance, &comparison);
    explain_slower_statements(experiment, counts, &comparison);
    *has_failed = comparison.decision.kind == DECISION_REGRESSED;
    call_comparison_release(&comparison);
    return calls_file_save(counts, path, err);
}

int calls_count(struct experiment *experiment, bool *has_failed, struct error *err)
{
    struct check *check = experiment->check;
    const struct service_spec *services = experiment->services;
    const char *obstacle = why_not_counted(experiment);

    if (check->options->calibrate ||
        (!services[SIDE_BASELINE].dependencies && !services[SIDE_CANDIDATE].dependencies))
        return 0;
    if (obstacle) {
        strlist_addf(&check->warnings, "the calls to dependencies were not counted: %s", obstacle);
        return 0;
    }

    struct call_counts counts = {0};
    int64_t limit_ns =
        MAX_OF(experiment_budget_ns(experiment) / LIMIT_SHARE_OF_BUDGET, SHORTEST_LIMIT_NS);
    int status = count_pass_run(&experiment->spec, limit_ns, &counts, &check->warnings, err);

    if (status == 0)
        status = record_counts(experiment, &counts, has_failed, err);
    call_counts_release(&counts);
    return status < 0 ? error_wrap(err, "cannot count the calls to dependencies") : 0;
}

/* Every shard counts the same calls. One whose counts failed has no rounds, and decides. */
static const struct recording *choose_recording(const struct recordings *recordings)
{
    for (size_t i = 0; i < recordings->count; i++)
        if (recordings->items[i].manifest.round_count == 0)
            return &recordings->items[i];
    return recordings->items;
}

int calls_analyze(const struct recordings *recordings, struct change *change, struct result *result,
                  struct error *err)
{
    const struct recording *recording = choose_recording(recordings);
    AUTO_FREE char *path = path_join(recording->folder, CALLS_FILE);
    struct call_counts counts = {0};

    if (!file_exists(path))
        return 0;

    struct policy policy =
        policy_resolve(recordings->policy, recording->manifest.design, &result->arena);
    int status = calls_file_load(&counts, path, err);

    if (status == 0)
        analyze_calls(&counts, policy.latency_tolerance, result);
    if (status == 0 && change)
        annotate_call_findings(result, change);
    call_counts_release(&counts);
    return status;
}
