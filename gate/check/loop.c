#include "gate/check/loop.h"

#include <math.h>

#include "stats/test/sequential.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"

/* Beyond the budget, and spent only on a slower route that CPU does not explain. */
#define WAITING_SHARE 0.25
#define SHORTEST_WAITING_NS (5 * NS_PER_SECOND)
/* Why a pass is run. */
enum pass_purpose { PASS_CONFIGURED, PASS_EXPLAINING, PASS_FRESH, PASS_FRESH_ROUTES };

static int64_t now_ns(const struct loop *loop)
{
    return loop->source->now_ns(loop->context);
}

/* Release the result either way. */
static int take_look(const struct loop *loop, double alarm_share, double miss_rate,
                     struct result *result, struct error *err)
{
    result_init(result);
    return recordings_look(&(struct recordings){loop->recording, 1, loop->policy},
                           (struct look){alarm_share, miss_rate, .is_decision_only = true}, result,
                           err);
}

static int look_at_pass(const struct loop *loop, const struct pass *pass, double alarm_share,
                        double miss_rate, struct result *result, struct error *err)
{
    if (loop->source->check_rounds(loop->context, pass, err) < 0)
        return -1;
    return take_look(loop, alarm_share, miss_rate, result, err);
}

/* A growth is derived only when its pass ends. */
static bool may_look(const struct loop *loop, const struct pass *pass)
{
    return pass->is_main && loop->gives_verdict && !measure_type_growth(pass->type);
}

static int64_t allotted_ns(const struct pass *pass)
{
    return pass->budget.budget_ns + pass->budget.overtime_ns;
}

static double progress_of(const struct loop *loop, const struct pass *pass)
{
    return 1 - (double)(pass->budget.deadline_ns - now_ns(loop)) / (double)allotted_ns(pass);
}

static int run_round(const struct loop *loop, struct pass *pass, struct error *err)
{
    int64_t start_ns = now_ns(loop);
    double seconds = clock_seconds(allotted_ns(pass));

    log_progress("Measuring %s: round %zu, %.0f of %.0f s", pass->type->name,
                 pass->budget.rounds_done + 1, progress_of(loop, pass) * seconds, seconds);

    int status = loop->source->run_round(loop->context, pass, err);

    pass->last_round_ns = now_ns(loop) - start_ns;
    return status;
}

/* A route gives its time back to the mix once more rounds would not change what it shows. */
static void settle_routes(struct pass *pass, const struct result *result, double progress)
{
    const struct route_list *aimed = &pass->recording->manifest.aimed;

    for (size_t i = 0; i < aimed->count; i++) {
        const struct result_measure *route = result_find_route(result, aimed->items[i].name);

        pass->is_route_settled[i] |=
            route && (route->evidence.may_stop ||
                      (!route->evidence.has_suspects &&
                       sequential_is_hopeless(route->total, route->resolution, progress)));
    }
}

static bool has_open_route(const struct pass *pass)
{
    for (size_t i = 0; i < pass->recording->manifest.aimed.count; i++)
        if (!pass->is_route_settled[i])
            return true;
    return false;
}

static bool has_failed_route(const struct result *result)
{
    for (size_t i = 0; i < result->measure_count; i++)
        if (result->measures[i].route && !result->measures[i].evidence.wants_counts &&
            result->measures[i].evidence.decision.kind == DECISION_REGRESSED)
            return true;
    return false;
}

/* A pass must wait for the rest of the capture, and for any rise that is taking shape. */
static bool may_stop(const struct pass *pass, const struct result *result)
{
    const struct evidence *evidence = &result->measures[0].evidence;

    if (evidence->decision.kind == DECISION_REGRESSED)
        return evidence->may_stop && !evidence->wants_counts;
    if (has_failed_route(result))
        return true;
    return evidence->may_stop && result->verdict == VERDICT_PASS && !evidence->has_suspects &&
           result->metric_evidence.may_stop && !pass->has_work_unplayed && !has_open_route(pass);
}

static int run_rounds(const struct loop *loop, struct pass *pass, struct sequential *sequential,
                      bool *has_stopped, struct error *err)
{
    while (!*has_stopped && budget_has_room(&pass->budget, pass->last_round_ns, now_ns(loop))) {
        AUTO_RESULT result = {0};

        if (run_round(loop, pass, err) < 0)
            return -1;

        /* Routes are chosen in the first round, and so have one round less. */
        size_t rounds = pass->budget.rounds_done - has_open_route(pass);

        if (!may_look(loop, pass) ||
            !sequential_is_due(sequential, rounds, progress_of(loop, pass)))
            continue;
        if (look_at_pass(loop, pass, INTERIM_ALARM_SHARE, INTERIM_MISS_RATE, &result, err) < 0)
            return -1;
        settle_routes(pass, &result, progress_of(loop, pass));
        *has_stopped = may_stop(pass, &result);
    }
    return 0;
}

/*
 * Too few rounds give no verdict, so a large rise gets the missing ones whatever the budget. No
 * test is made before they are there, and so this spends none of the false-alarm rate.
 */
static int add_missing_rounds(const struct loop *loop, struct pass *pass, struct error *err)
{
    AUTO_RESULT result = {0};

    if (pass->budget.rounds_done >= BUDGET_LEAST_ROUNDS)
        return 0;
    if (look_at_pass(loop, pass, FINAL_ALARM_SHARE, 0, &result, err) < 0)
        return -1;
    if (!result.measures[0].evidence.has_large_rise && !result.metric_evidence.has_large_rise)
        return 0;
    log_note("The cost rose steeply; going over the budget for the rounds that a verdict needs");
    pass->recording->manifest.run.was_extended = true;
    while (pass->budget.rounds_done < BUDGET_LEAST_ROUNDS)
        if (run_round(loop, pass, err) < 0)
            return -1;
    return 0;
}

/*
 * A budget that nobody chose gives way to a machine that is too noisy for a pass within it. Any
 * other goes on only for the time that routes took from the mix, so that aiming costs no pass.
 */
static int extend_budget(const struct loop *loop, struct pass *pass, struct error *err)
{
    AUTO_RESULT result = {0};

    if ((pass->budget.is_strict && pass->routes_ns < pass->last_round_ns) ||
        pass->recording->manifest.design != DESIGN_PAIRED || !pass->budget.warmup.is_flat)
        return 0;
    if (look_at_pass(loop, pass, FINAL_ALARM_SHARE, EXTENSION_MISS_RATE, &result, err) < 0)
        return -1;

    const struct result_measure *first = &result.measures[0];
    double share =
        sequential_extension((first->total.high - first->total.low) / 2, first->resolution);

    if (share > 0 && first->has_total && result.verdict != VERDICT_PASS) {
        pass->budget.overtime_ns = (int64_t)(share * (double)pass->budget.budget_ns);
        if (pass->budget.is_strict)
            pass->budget.overtime_ns = MIN_OF(pass->budget.overtime_ns, pass->routes_ns);
        for (size_t i = 0; i < MOST_AIMED_ROUTES; i++)
            pass->is_route_settled[i] = true;
        pass->budget.deadline_ns = now_ns(loop) + pass->budget.overtime_ns;
        pass->recording->manifest.run.was_extended = true;
        log_note("The rounds are noisy; measuring for %.0f s more",
                 ceil(clock_seconds(pass->budget.overtime_ns)));
    }
    return 0;
}

static int look_at_counts(const struct loop *loop, const struct pass *pass,
                          struct evidence *evidence, struct error *err)
{
    AUTO_RESULT result = {0};

    if (look_at_pass(loop, pass, INTERIM_ALARM_SHARE, INTERIM_MISS_RATE, &result, err) < 0)
        return -1;

    const struct result_measure *measure = result_find_measure(&result, pass->type->name);

    *evidence = measure ? measure->evidence : (struct evidence){0};
    evidence->decision.reason = NULL;
    return 0;
}

/*
 * One pair that shows no rise is enough. A rise must repeat, since threads or a collector can make
 * counts vary. Only where they do is the rest of the budget spent.
 */
static int run_exact_rounds(const struct loop *loop, struct pass *pass, struct error *err)
{
    struct budget *budget = &pass->budget;
    struct evidence evidence;

    while (budget->rounds_done < 2) {
        if (run_round(loop, pass, err) < 0 || look_at_counts(loop, pass, &evidence, err) < 0)
            return -1;
        if (pass->recording == loop->recording && evidence.may_stop && !evidence.has_suspects &&
            (budget->rounds_done == 2 || evidence.decision.kind == DECISION_CLEARED))
            return 0;
    }
    while (budget->rounds_done < budget->most_rounds &&
           budget->deadline_ns - now_ns(loop) > pass->last_round_ns / 2)
        if (run_round(loop, pass, err) < 0)
            return -1;
    return 0;
}

static int spend_budget(const struct loop *loop, struct pass *pass, struct error *err)
{
    struct sequential sequential = {0};
    bool has_stopped = false;

    if (pass->type->is_exact)
        return run_exact_rounds(loop, pass, err);
    if (run_rounds(loop, pass, &sequential, &has_stopped, err) < 0)
        return -1;
    if (may_look(loop, pass) && !has_stopped &&
        (add_missing_rounds(loop, pass, err) < 0 || extend_budget(loop, pass, err) < 0))
        return -1;
    if (pass->budget.overtime_ns && run_rounds(loop, pass, &sequential, &has_stopped, err) < 0)
        return -1;
    pass->recording->manifest.run.stopped_early |= has_stopped;
    return 0;
}

static void describe_pass(const struct pass *pass, enum pass_purpose purpose)
{
    struct manifest *manifest = &pass->recording->manifest;

    if (pass->is_main) {
        manifest->run.rounds = (double)pass->budget.rounds_done;
        manifest->run.requests = (double)pass->requests;
    } else if (purpose == PASS_CONFIGURED && !pass->type->is_exact &&
               pass->budget.rounds_done < BUDGET_LEAST_ROUNDS) {
        manifest->shortfall = "the budget held too few pairs of processes for one of the "
                              "measures; raise it, or measure less";
    }
    if (!pass->budget.warmup.is_flat)
        manifest->invalid_reason =
            "the service had not finished warming up when the time for that ran out; raise the "
            "budget, or set 'warmup' to a number of requests";
}

static int run_pass(const struct loop *loop, const struct measure_type *type,
                    enum pass_purpose purpose, struct recording *recording, int64_t budget_ns,
                    struct error *err)
{
    struct pass pass = {type, recording, .keeps_metrics = recording->manifest.round_count == 0};

    pass.is_main = pass.keeps_metrics && purpose == PASS_CONFIGURED;
    pass.is_for_routes = purpose == PASS_FRESH_ROUTES;
    /* Latency under an emulator says nothing. */
    pass.keeps_metrics &= !type->is_exact;

    int status = loop->source->start_pass(loop->context, &pass, budget_ns, err);

    /* A follow-up of too few rounds could settle nothing. */
    if (purpose != PASS_CONFIGURED)
        pass.budget.is_strict = false;
    if (status == 0)
        status = spend_budget(loop, &pass, err);
    if (status == 0)
        status = loop->source->finish_pass(loop->context, &pass, err);
    if (status == 0)
        describe_pass(&pass, purpose);
    loop->source->end_pass(loop->context);
    return status;
}

static bool is_configured(const struct loop *loop, const struct measure_type *type)
{
    return type->pass.key && strlist_has(loop->measures, type->pass.key) &&
           (!type->pass.runtime || text_equal(type->pass.runtime, loop->runtime));
}

static int64_t configured_weight(const struct loop *loop)
{
    int64_t weight = 0;

    for (const struct measure_type *type = measure_types; type->name; type++)
        weight += is_configured(loop, type) ? type->pass.weight : 0;
    return weight;
}

/* The part of `budget_ns` that a measure's pass gets. */
static int64_t pass_budget_ns(const struct loop *loop, const struct measure_type *type,
                              int64_t budget_ns)
{
    int64_t weight = configured_weight(loop);

    if (weight == 0 || !is_configured(loop, type))
        return MAX_OF(llround(WAITING_SHARE * (double)budget_ns), SHORTEST_WAITING_NS);
    return budget_ns / weight * type->pass.weight;
}

/* Counts cannot pass a change, since they do not see waits or the kernel, but they can fail it. */
static int count_first(const struct loop *loop, bool *has_regressed, struct error *err)
{
    const struct measure_type *type = measure_type_find("instructions", NULL);
    AUTO_RESULT result = {0};

    if (!loop->counts_first || is_configured(loop, type))
        return 0;
    if (run_pass(loop, type, PASS_CONFIGURED, loop->recording, loop->budget_ns / 4, err) < 0) {
        if (err->kind == ERROR_INTERRUPTED)
            return -1;
        strlist_addf(loop->warnings, "Gave up on counting instructions under Valgrind: %s",
                     err->message);
        return recording_drop_folder(loop->recording, type->folder, err);
    }
    if (take_look(loop, FINAL_ALARM_SHARE, 0, &result, err) < 0)
        return -1;
    *has_regressed = result.verdict == VERDICT_REGRESSION;
    return 0;
}

static int run_configured_passes(const struct loop *loop, int64_t spent_ns, struct error *err)
{
    int64_t budget_ns = MAX_OF(loop->budget_ns - spent_ns, loop->budget_ns / 2);

    if (configured_weight(loop) == 0)
        return error_set(err, "the 'measure' key names nothing to measure");
    for (const struct measure_type *type = measure_types; type->name; type++)
        if (is_configured(loop, type) && run_pass(loop, type, PASS_CONFIGURED, loop->recording,
                                                  pass_budget_ns(loop, type, budget_ns), err) < 0)
            return error_wrap(err, "cannot measure %s", type->pass.key);
    return 0;
}

static bool has_risen(const struct evidence *evidence)
{
    return evidence->has_suspects || evidence->decision.kind == DECISION_DOUBTFUL ||
           evidence->decision.kind == DECISION_REGRESSED;
}

/* A shard does this too, since whoever merges the shards has no service to ask. */
static int soak_leaks(const struct loop *loop, struct error *err)
{
    for (const struct measure_type *type = measure_types; type->name; type++) {
        const struct measure_type *growth = measure_type_growth(type);
        AUTO_RESULT result = {0};

        if (!growth || !is_configured(loop, type))
            continue;
        if (take_look(loop, FINAL_ALARM_SHARE, 0, &result, err) < 0)
            return -1;

        const struct result_measure *measure = result_find_measure(&result, growth->name);

        if (measure && has_risen(&measure->evidence) &&
            loop->source->soak(loop->context, type, measure, err) < 0)
            return error_wrap(err, "cannot confirm a leak");
    }
    return 0;
}

/* Nobody asked for it, so a runtime that cannot tell where it waits only loses the explanation. */
static int record_waits(const struct loop *loop, const struct measure_type *waiting,
                        struct error *err)
{
    log_note("A route got slower than its CPU explains; finding out what waits");
    if (run_pass(loop, waiting, PASS_EXPLAINING, loop->recording,
                 pass_budget_ns(loop, waiting, loop->budget_ns), err) == 0)
        return 0;
    if (err->kind == ERROR_INTERRUPTED)
        return -1;
    strlist_addf(loop->warnings, "cannot tell which function waits: %s", err->message);
    return recording_drop_folder(loop->recording, waiting->folder, err);
}

/* The gravest decision with suspects that this measure's pass could settle, or NULL. */
static const struct decision *open_decision(const struct measure_type *type,
                                            const struct result *result)
{
    const struct decision *open = NULL;

    for (size_t i = 0; i < result->measure_count; i++) {
        const struct result_measure *measure = &result->measures[i];
        const struct measure_type *tested = measure_type_find(measure->type, NULL);

        if (measure->evidence.has_suspects && !measure->route &&
            text_equal(tested->growth_of ? tested->growth_of : tested->folder, type->name) &&
            (!open || measure->evidence.decision.kind > open->kind))
            open = &measure->evidence.decision;
    }
    return open;
}

static int run_fresh_passes(const struct loop *loop, const struct result *result,
                            struct recording *fresh, struct error *err)
{
    const struct route_list *aimed = &loop->recording->manifest.aimed;
    bool wants_metrics = result->metric_evidence.has_suspects;

    for (size_t i = 0; i < aimed->count; i++) {
        const struct result_measure *route = result_find_route(result, aimed->items[i].name);

        if (route && route->evidence.has_suspects)
            manifest_add_route(&fresh->manifest, &fresh->manifest.aimed, aimed->items[i]);
    }
    for (const struct measure_type *type = measure_types; type->name; type++) {
        const struct decision *open = open_decision(type, result);
        /* The metrics must come from the same kind of pass as before, which was the first. */
        bool wants_mix = open || (wants_metrics && is_configured(loop, type));

        if (!wants_mix && !(fresh->manifest.aimed.count && text_equal(type->name, "cpu")))
            continue;
        wants_metrics &= !is_configured(loop, type);

        double share = sequential_fresh_share(loop->recording->manifest.round_count,
                                              open ? open->kind : DECISION_CLEARED);

        if (run_pass(loop, type, wants_mix ? PASS_FRESH : PASS_FRESH_ROUTES, fresh,
                     llround(share * (double)pass_budget_ns(loop, type, loop->budget_ns)), err) < 0)
            return error_wrap(err, "cannot measure %s again", type->name);
    }
    return 0;
}

static bool has_suspect_functions(const struct result *result)
{
    for (size_t i = 0; i < result->measure_count; i++)
        if (result->measures[i].evidence.has_suspects)
            return true;
    return false;
}

static int confirm_suspects(const struct loop *loop, const struct result *result, struct error *err)
{
    AUTO_FREE char *folder = path_join(loop->recording->folder, RECORDING_CONFIRMATION);
    struct recording fresh = {0};
    bool has_suspects = result->metric_evidence.has_suspects || has_suspect_functions(result);

    if (!has_suspects || result->verdict == VERDICT_REGRESSION)
        return 0;
    log_note("Testing the suspects on fresh rounds");

    bool failed = recording_create(&fresh, folder, err) < 0 ||
                  run_fresh_passes(loop, result, &fresh, err) < 0 ||
                  recording_finish(&fresh, err) < 0;

    recording_release(&fresh);
    return failed ? -1 : 0;
}

/* Looks again if it has counted. */
static int count_if_wanted(const struct loop *loop, struct result *result, struct error *err)
{
    if (!result->measures[0].evidence.wants_counts)
        return 0;
    result_release(result);
    if (loop->source->count(loop->context, err) < 0)
        return -1;
    return take_look(loop, FINAL_ALARM_SHARE, 0, result, err);
}

static bool has_slower_route(const struct result *result)
{
    for (size_t i = 0; i < result->finding_count; i++)
        if (text_equal(result->findings[i].type, "latency"))
            return has_risen(&result->metric_evidence);
    return false;
}

static int follow_up(const struct loop *loop, struct error *err)
{
    const struct measure_type *waiting = measure_type_find("waiting", NULL);
    AUTO_RESULT result = {0};

    if (take_look(loop, FINAL_ALARM_SHARE, 0, &result, err) < 0)
        return -1;

    bool has_tried_counts = result.measures[0].evidence.wants_counts;

    if (count_if_wanted(loop, &result, err) < 0)
        return -1;
    if (has_slower_route(&result) && !is_configured(loop, waiting)) {
        result_release(&result);
        if (record_waits(loop, waiting, err) < 0 ||
            take_look(loop, FINAL_ALARM_SHARE, 0, &result, err) < 0)
            return -1;
    }
    if (confirm_suspects(loop, &result, err) < 0)
        return -1;
    /* The fresh rounds may have raised a doubt of their own. */
    if (has_tried_counts || !has_suspect_functions(&result))
        return 0;
    result_release(&result);
    if (take_look(loop, FINAL_ALARM_SHARE, 0, &result, err) < 0)
        return -1;
    return count_if_wanted(loop, &result, err);
}

int loop_run(const struct loop *loop, struct error *err)
{
    const struct manifest *manifest = &loop->recording->manifest;
    int64_t start_ns = now_ns(loop);
    bool has_regressed = false;

    if (count_first(loop, &has_regressed, err) < 0)
        return -1;
    if (has_regressed)
        return 0;
    if (run_configured_passes(loop, loop->spent_ns + now_ns(loop) - start_ns, err) < 0)
        return -1;
    /* The verdict is then inconclusive, whatever more rounds would show. */
    if (manifest->invalid_reason || manifest->round_count < BUDGET_LEAST_ROUNDS)
        return 0;
    if (soak_leaks(loop, err) < 0)
        return -1;
    return loop->gives_verdict && manifest->design == DESIGN_PAIRED ? follow_up(loop, err) : 0;
}
