#include "gate/check/counting.h"

#include "gate/check/aim.h"
#include "record/sampler/native.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"
#include "util/units.h"

/* Tight loops slow down least, and code full of calls most. */
enum { USUAL_SLOWDOWN = 30, WORST_SLOWDOWN = 400 };
/* For Valgrind to start the shell and the program, and to read their symbols. */
#define START_NS NS_PER_SECOND
/* A capture that takes longer than this, and than the budget, is counted only in part. */
#define SHORTEST_WINDOW_LIMIT_NS (5 * NS_PER_SECOND)
#define SHORTEST_WITNESS_LIMIT_NS (60 * NS_PER_SECOND)
/* There is no JIT to warm: these only get lazy initialisation out of the way. */
enum { WARMUP_TURNS = 2 };
enum { FEWEST_REQUESTS = 50 };

int counting_check_tools(const struct check *check, struct error *err)
{
    return strlist_has(&check->policy->config->check.measures, "instructions")
               ? callgrind_sampler.probe(err)
               : 0;
}

/* Once through is enough, unless a worker's first request would then weigh too much. */
static size_t whole_passes(size_t length)
{
    return (FEWEST_REQUESTS + length - 1) / length * length;
}

void counting_plan(struct experiment *experiment, struct budget *budget)
{
    const struct request_list *requests = experiment->workload.request_list;
    int64_t *limit_ns = &experiment->context.command_limit_ns;

    budget->warmup = (struct warmup){
        .is_known = true, .is_flat = true, .requests = WARMUP_TURNS * budget->turn_requests};
    budget->window_requests =
        requests ? whole_passes(request_list_length(requests)) : budget->turn_requests;
    budget->window_limit_ns = MAX_OF(budget->budget_ns, SHORTEST_WINDOW_LIMIT_NS);
    *limit_ns = MAX_OF(*limit_ns, budget->budget_ns + WORST_SLOWDOWN * experiment->found.start_ns);
}

void counting_repeat_round(struct budget *budget)
{
    budget->window_requests = budget->last_window_requests;
    budget->window_limit_ns = INT64_MAX;
    budget->last_window_requests = 0;
    budget->position = 0;
}

/* Go is left out, since callgrind loses track of callers when goroutines are switched. */
static bool is_countable(const struct experiment *experiment)
{
    const struct service_spec *candidate = experiment->spec.services[SIDE_CANDIDATE];
    struct error absent;

    return experiment->design == DESIGN_PAIRED && candidate->run && !candidate->pid_command &&
           text_equal(experiment->found.runtime->name, "native") &&
           callgrind_sampler.probe(&absent) == 0;
}

static int64_t expected_round_ns(const struct experiment *experiment)
{
    return SIDE_COUNT * (START_NS + USUAL_SLOWDOWN * experiment->found.start_ns);
}

bool counting_is_possible(const struct experiment *experiment, int64_t limit_ns)
{
    return is_countable(experiment) && expected_round_ns(experiment) <= limit_ns;
}

static int count_round(struct experiment *experiment, int64_t limit_ns,
                       struct route_windows *routes, struct round_result results[SIDE_COUNT],
                       struct error *err)
{
    int64_t usual_limit_ns = experiment->context.command_limit_ns;
    AUTO_STRLIST told_already = {0};
    struct round_spec spec;
    struct budget budget;

    if (!counting_is_possible(experiment, limit_ns))
        return error_set(err, "it would take about %s",
                         units_duration((double)expected_round_ns(experiment)).text);
    log_note("Counting instructions under Valgrind, to tell more work from slower code");
    experiment_plan(experiment, measure_type_find("instructions", NULL),
                    experiment_budget_ns(experiment) / 2, &spec, &budget);
    counting_plan(experiment, &budget);
    aim_plan_counts(experiment, routes);
    spec.routes = routes;
    experiment->context.command_limit_ns = limit_ns / SIDE_COUNT;

    int status = round_run(&spec, &budget, results, err);

    experiment->context.command_limit_ns = usual_limit_ns;
    if (status < 0)
        return -1;
    return workload_check_work(&experiment->workload, results[SIDE_BASELINE].response_log,
                               results[SIDE_CANDIDATE].response_log, &told_already, err);
}

int counting_record_witness(struct experiment *experiment, struct error *err)
{
    struct check *check = experiment->check;
    struct round_result results[SIDE_COUNT] = {0};
    struct route_windows routes = {0};

    if (!is_countable(experiment))
        return 0;

    int64_t limit_ns = MAX_OF(experiment_budget_ns(experiment), SHORTEST_WITNESS_LIMIT_NS);
    bool has_counts = count_round(experiment, limit_ns, &routes, results, err) == 0;
    int status = !has_counts && err->kind == ERROR_INTERRUPTED ? -1 : 0;

    if (!has_counts)
        strlist_addf(&check->warnings, "Gave up on counting instructions under Valgrind: %s",
                     err->message);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        if (has_counts && status == 0)
            status = recording_add_round(&check->recording, RECORDING_COUNTS, side, 1,
                                         results[side].windows.items, 1, err);
        round_result_release(&results[side]);
    }
    if (has_counts && status == 0)
        status = aim_take_counts(experiment, &routes, err);
    route_windows_release(&routes);
    return status;
}
