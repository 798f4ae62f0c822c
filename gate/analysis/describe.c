#include "gate/analysis/describe.h"

#include <math.h>

#include "gate/analysis/debug_info_hint.h"
#include "gate/package/package_rise.h"
#include "stats/test/sequential.h"

struct code_location describe_function(const struct dataset *dataset, uint32_t function,
                                       struct result *result)
{
    if (function == NO_FUNCTION)
        return (struct code_location){0};

    const struct dataset_function *known = &dataset->functions[function];

    return (struct code_location){
        .function = arena_strdup(&result->arena, known->name),
        .file = *known->file ? arena_strdup(&result->arena, known->file) : NULL,
        .line = known->start_line,
    };
}

/* An edit may have missed a function that has no file to be looked for in. */
static enum tristate is_edited(const struct comparison_input *input, const struct finding *finding,
                               const struct code_location *location)
{
    if (!input->has_edits || !location->function)
        return TRISTATE_UNKNOWN;
    if (finding->facts.edit == EDIT_FUNCTION)
        return TRISTATE_YES;
    return location->file ? TRISTATE_NO : TRISTATE_UNKNOWN;
}

static enum tristate is_own(enum function_origin origin)
{
    if (origin == ORIGIN_UNKNOWN)
        return TRISTATE_UNKNOWN;
    return origin == ORIGIN_OWN ? TRISTATE_YES : TRISTATE_NO;
}

static void describe_calls(struct result_finding *out, const struct dataset *dataset,
                           const struct finding *finding, struct result *result)
{
    out->path_length = finding->path_length;
    out->path = arena_alloc(&result->arena, out->path_length, sizeof(*out->path));
    for (size_t i = 0; i < out->path_length; i++)
        out->path[i] = describe_function(dataset, finding->path[i], result);
    out->callee_count = finding->callee_count;
    out->callees = arena_alloc(&result->arena, out->callee_count, sizeof(*out->callees));
    for (size_t i = 0; i < out->callee_count; i++)
        out->callees[i] = (struct function_share){
            describe_function(dataset, finding->callees[i].function, result),
            finding->callees[i].rise / out->service_cost, is_own(finding->callees[i].origin)};
}

static void describe_labels(struct result_finding *out, const struct dataset *dataset,
                            const struct finding *finding, const char *by_label,
                            struct arena *arena)
{
    if (finding->label)
        out->route = arena_strdup(arena, dataset->label_values[finding->label]);
    out->label_count = finding->label_cost_count;
    out->labels = arena_alloc(arena, out->label_count, sizeof(*out->labels));
    for (size_t i = 0; i < out->label_count; i++)
        out->labels[i] = (struct result_label){
            arena_strdup(arena, by_label),
            arena_strdup(arena, dataset->label_values[finding->label_costs[i].label]),
            finding->label_costs[i].estimate};
}

struct result_finding describe_finding(const struct comparison_input *input,
                                       const struct comparison *comparison,
                                       const struct finding *finding, const char *by_label,
                                       struct result *result)
{
    const struct dataset *dataset = input->dataset;
    struct arena *arena = &result->arena;
    struct result_finding out = {
        .kind = finding->kind,
        .type = arena_strdup(arena, dataset->type),
        .measure = cost_measure_names[finding->subject.measure],
        .unit = arena_strdup(arena, dataset->unit),
        .per = arena_strdup(arena, comparison->per),
        .location = describe_function(dataset, finding->subject.function, result),
        .estimate = finding->estimate,
        .service_cost = comparison->cost[SIDE_BASELINE],
        .q = finding->q,
        .moved_from = describe_function(dataset, finding->moved_from, result).function,
        .reason = arena_strdup(arena, finding->reason),
        .exemption = arena_strdup(arena, finding->exemption),
        .is_own = is_own(finding->facts.origin),
        .is_confirmable = finding->wants_confirming,
    };

    out.is_edited = is_edited(input, finding, &out.location);
    describe_calls(&out, dataset, finding, result);
    describe_labels(&out, dataset, finding, by_label, arena);
    for (int side = 0; side < SIDE_COUNT && finding->rounds[side]; side++) {
        out.round_count[side] = comparison->replicates[side];
        out.rounds[side] =
            arena_copy(arena, finding->rounds[side], out.round_count[side] * sizeof(double));
    }
    return out;
}

void describe_package(struct result_finding *out, const struct package_updates *updates,
                      const struct comparison_input *input, const struct finding *finding,
                      struct result *result)
{
    /* An edited function may have begun to use the package more, whatever its version. */
    if (finding->kind == FINDING_IMPROVEMENT || finding->kind == FINDING_MOVED ||
        out->is_edited == TRISTATE_YES)
        return;

    struct package_rise rise =
        package_rise_find(updates, input->dataset, input->facts, finding->subject.function);
    struct arena *arena = &result->arena;

    if (!rise.update)
        return;
    out->package = (struct result_package){
        .name = arena_strdup(arena, rise.update->name),
        .ecosystem = rise.update->ecosystem->name,
        .caller = describe_function(input->dataset, rise.caller, result),
    };
    for (int side = 0; side < SIDE_COUNT; side++)
        out->package.versions[side] = arena_strdup(arena, rise.update->versions[side]);
    out->location.file = arena_strdup(arena, rise.update->file);
    out->location.line = rise.update->line;
    out->location.is_in_repository = true;
}

struct result_measure describe_measure(const struct dataset *dataset,
                                       const struct comparison *comparison, struct result *result)
{
    struct result_measure measure = {
        .type = arena_strdup(&result->arena, dataset->type),
        .unit = arena_strdup(&result->arena, dataset->unit),
        .per = arena_strdup(&result->arena, comparison->per),
        .has_total = comparison->has_total,
        .total = comparison->total,
        .detectable = comparison->detectable,
        .resolution = comparison->resolution,
        .evidence.decision = comparison->decision,
        .evidence.may_stop = comparison->may_stop,
        .evidence.has_suspects = comparison->suspects.count > 0,
        .evidence.has_large_rise =
            comparison->has_total &&
            sequential_is_large_rise(comparison->total.change, comparison->resolution),
        .evidence.wants_counts = comparison->wants_counts,
    };

    measure.evidence.decision.reason = arena_strdup(&result->arena, comparison->decision.reason);
    for (int side = 0; side < SIDE_COUNT; side++) {
        measure.cost[side] = comparison->cost[side];
        measure.replicates[side] = (double)comparison->replicates[side];
        measure.samples[side] = round(comparison->samples[side]);
    }
    return measure;
}

static void describe_flame(const struct dataset *dataset, const struct comparison *comparison,
                           struct result_overview *overview, struct arena *arena)
{
    AUTO_FREE uint32_t *numbers = xcalloc(dataset->function_count, sizeof(*numbers)); /* from 1 */

    overview->flame_count = comparison->flame_count;
    overview->flame = arena_alloc(arena, overview->flame_count, sizeof(*overview->flame));
    overview->flame_names =
        arena_alloc(arena, overview->flame_count, sizeof(*overview->flame_names));
    for (size_t i = 0; i < overview->flame_count; i++) {
        uint32_t function = comparison->flame[i].function;

        if (!numbers[function]) {
            overview->flame_names[overview->flame_name_count++] =
                arena_strdup(arena, dataset->functions[function].name);
            numbers[function] = (uint32_t)overview->flame_name_count;
        }
        overview->flame[i] = comparison->flame[i];
        overview->flame[i].function = numbers[function] - 1;
    }
}

void describe_overview(const struct dataset *dataset, const struct comparison *comparison,
                       struct result *result)
{
    struct result_overview *overview = &result->overview;

    overview->function_count = comparison->function_count;
    overview->functions =
        arena_alloc(&result->arena, overview->function_count, sizeof(*overview->functions));
    for (size_t i = 0; i < overview->function_count; i++) {
        const struct function_row *row = &comparison->functions[i];
        struct result_function *function = &overview->functions[i];

        function->location = describe_function(dataset, row->function, result);
        for (int measure = 0; measure < FUNCTION_MEASURES; measure++) {
            function->estimates[measure] = row->estimates[measure];
            function->is_significant[measure] = row->is_significant[measure];
        }
    }
    describe_flame(dataset, comparison, overview, &result->arena);
    if (result->has_run)
        debug_info_hint_add(dataset, &result->warnings);
}
