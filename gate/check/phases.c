#include "gate/check/phases.h"

#include <math.h>

#include "gate/analysis/policy.h"
#include "gate/check/recording_analysis.h"
#include "gate/check/round_metrics.h"
#include "replay/first_pass.h"
#include "replay/phase_round.h"
#include "stats/test/sequential.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

/* A collector's last cycle after the load takes less. */
#define LEAST_IDLE_RISE_NS (100 * NS_PER_MS)
/* Idle CPU is compared as a ratio, so a process that never wakes counts as using this a second. */
#define LEAST_IDLE_CPU_NS 1e5
/* Fresh pairs live for so many times the age at which the rise first showed. */
#define IDLE_AGES 1.5
/* A rise that is certain is large, and a few profiles show where it lies. */
enum { NAMING_PAIRS = 3, NAMING_BUDGET_DIVISOR = 4 };

static const struct check_settings *settings_of(const struct experiment *experiment)
{
    return &experiment->check->policy->config->check;
}

static bool has_phases(const struct experiment *experiment)
{
    return experiment->workload.driver->has_service && experiment->design != DESIGN_ACROSS &&
           !experiment->check->options->calibrate;
}

static bool watches_idle(const struct experiment *experiment)
{
    return has_phases(experiment) && strlist_has(&settings_of(experiment)->measures, "cpu");
}

/* State that belongs to a side, and not to one start, would be shared with the idle process. */
static const char *idle_obstacle(const struct experiment *experiment)
{
    if (experiment->spec.is_exclusive)
        return "the builds cannot run at once";
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct service_spec *service = &experiment->services[side];

        if (!service->run)
            return "a service that was already running has no second process";
        if (service->dependencies)
            return "each side's dependencies serve one process at a time";
        if (service->pid_command || service->teardown)
            return "a service with 'pid' or 'teardown' is not started beside itself";
    }
    return NULL;
}

void phases_prepare(struct experiment *experiment, struct idle_pair *pair)
{
    if (!watches_idle(experiment))
        return;
    pair->obstacle = idle_obstacle(experiment);
    experiment->context.idle_pair = pair;
}

/* The rounds' sampler, unless it must be told a duration, or cannot be there from the start. */
static struct round_spec plan_spec(struct experiment *experiment, const char *type,
                                   enum phase phase)
{
    struct round_spec spec;
    struct budget budget;

    experiment_plan(experiment, measure_type_find(type, NULL), experiment_budget_ns(experiment),
                    &spec, &budget);
    if (budget.whole_seconds)
        spec.record.sampler = NULL;
    /* Before it is ready, Go serves no profiles. */
    if (phase == PHASE_STARTUP && !spec.record.runtime->sampler)
        spec.record.runtime = NULL;
    /* A runtime's profiler wakes an idle process for each sample. */
    if (phase == PHASE_IDLE)
        spec.record.rate_hz = RECORDER_USUAL_RATE_HZ;
    return spec;
}

static struct phase_plan plan_phase(const struct experiment *experiment, enum phase phase)
{
    size_t turn_requests = experiment->found.turn_requests;

    return (struct phase_plan){
        .phase = phase,
        .is_sampled = true,
        .turn_requests = turn_requests,
        .requests = first_pass_length(&experiment->workload, turn_requests),
        .pairs = 1,
    };
}

/* Saves the profiles, as those of the pairs from `first` on. The results keep their numbers. */
static int record_pairs(struct experiment *experiment, const char *metric, const char *type,
                        const struct phase_plan *plan, size_t first,
                        struct phase_result (*results)[SIDE_COUNT], struct error *err)
{
    struct round_spec spec = plan_spec(experiment, type, plan->phase);
    AUTO_FREE char *folder = recording_phase_folder(metric, type);
    int status = phase_round_run(&spec, plan, results, err);

    for (size_t i = 0; i < plan->pairs; i++) {
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            const struct profile_list *windows = &results[i][side].round.windows;

            if (status == 0 && windows->count)
                status = recording_add_round(&experiment->check->recording, folder, side,
                                             first + i + 1, windows->items, 1, err);
            round_result_release(&results[i][side].round);
        }
    }
    return status;
}

/* The verdict does not rest on profiles, so a sampler that fails only loses the name. */
static int do_without_name(struct experiment *experiment, const char *metric, struct error *err)
{
    if (err->kind == ERROR_INTERRUPTED)
        return -1;
    strlist_addf(&experiment->check->warnings, "cannot tell which function causes the %s: %s",
                 measure_type_find(metric, NULL)->words.noun, err->message);
    *err = (struct error){0};
    return 0;
}

static int watch_on(struct idle_pair *pair, int64_t least_ns, struct error *err)
{
    idle_pair_read(pair);
    while (pair->is_kept && pair->readings[pair->reading_count - 1].idle_ns < least_ns) {
        log_progress("Watching an idle pair: %.0f of %.0f s",
                     clock_seconds(pair->readings[pair->reading_count - 1].idle_ns),
                     clock_seconds(least_ns));
        if (clock_sleep(NS_PER_SECOND, err) < 0)
            return -1;
        idle_pair_read(pair);
    }
    return 0;
}

static int watch_fresh_pair(struct experiment *experiment, int64_t idle_ns,
                            struct idle_reading *reading, struct error *err)
{
    struct phase_plan plan = plan_phase(experiment, PHASE_IDLE);
    struct phase_result results[1][SIDE_COUNT] = {0};

    log_note("Watching an idle pair for %s", units_duration((double)idle_ns).text);
    plan.is_sampled = false;
    plan.idle_ns = idle_ns;
    if (record_pairs(experiment, "idle_cpu", "cpu", &plan, 0, results, err) < 0)
        return error_wrap(err, "cannot watch an idle pair");
    *reading = (struct idle_reading){idle_ns, idle_ns};
    for (int side = 0; side < SIDE_COUNT; side++)
        reading->cpu_ns[side] = llround(results[0][side].idle_cpu_ns * clock_seconds(idle_ns));
    return 0;
}

static bool idle_cpu_rose(const struct experiment *experiment, const struct idle_reading *reading)
{
    const struct measure_type *type = measure_type_find("idle_cpu", NULL);
    double cores = policy_phase_tolerance(&experiment->check->policy->config->policy, type->name);
    double base_ns = (double)reading->cpu_ns[SIDE_BASELINE];
    double rise_ns = (double)reading->cpu_ns[SIDE_CANDIDATE] - base_ns;

    return rise_ns > LEAST_IDLE_RISE_NS && rise_ns > type->least_tolerance * base_ns &&
           rise_ns > cores * (double)reading->idle_ns;
}

static int64_t confirming_idle_ns(const struct experiment *experiment, const struct idle_pair *pair,
                                  const struct idle_reading *last)
{
    for (size_t i = 0; i < pair->reading_count; i++)
        if (idle_cpu_rose(experiment, &pair->readings[i]))
            return MIN_OF(llround(IDLE_AGES * (double)pair->readings[i].age_ns), last->age_ns);
    return last->age_ns;
}

/* One pair is one replicate, and so no evidence. Only the fresh ones are tested. */
static int confirm_idle_rise(struct experiment *experiment, const struct idle_pair *pair,
                             const struct idle_reading *last, struct error *err)
{
    struct manifest *manifest = &experiment->check->recording.manifest;
    struct phase_plan plan = plan_phase(experiment, PHASE_IDLE);
    struct phase_result results[LEAST_PAIRS][SIDE_COUNT] = {0};

    plan.idle_ns = confirming_idle_ns(experiment, pair, last);
    if (!pair->obstacle && idle_pair_has_room(pair, LEAST_PAIRS))
        plan.pairs = LEAST_PAIRS;
    log_note("The candidate uses more CPU while idle; watching %d fresh pairs for %s%s",
             LEAST_PAIRS, units_duration((double)plan.idle_ns).text,
             plan.pairs == 1 ? " each" : "");
    for (size_t done = 0; done < LEAST_PAIRS;) {
        if (record_pairs(experiment, "idle_cpu", "cpu", &plan, done, results + done, err) == 0)
            done += plan.pairs;
        else if (!plan.is_sampled || do_without_name(experiment, "idle_cpu", err) < 0)
            return error_wrap(err, "cannot measure idle CPU");
        else
            plan.is_sampled = false;
    }
    for (size_t i = 0; i < LEAST_PAIRS; i++)
        for (enum side side = 0; side < SIDE_COUNT; side++)
            manifest_add_value(manifest, (struct round_value){i, side, NULL, "idle_cpu_ns",
                                                              fmax(results[i][side].idle_cpu_ns,
                                                                   LEAST_IDLE_CPU_NS)});
    manifest->round_count = MAX_OF(manifest->round_count, LEAST_PAIRS);
    return 0;
}

/* Gives a zeroed reading if nothing was watched. */
static int finish_watch(struct experiment *experiment, struct idle_pair *pair,
                        struct idle_reading *last, struct error *err)
{
    struct run_summary *run = &experiment->check->recording.manifest.run;
    int64_t least_ns = settings_of(experiment)->idle_watch_ns;

    if (watch_on(pair, least_ns, err) < 0)
        return -1;
    idle_pair_stop(pair, NULL);
    if (pair->reading_count)
        *last = pair->readings[pair->reading_count - 1];
    if (last->idle_ns < least_ns && watch_fresh_pair(experiment, least_ns, last, err) < 0)
        return -1;
    if (last->idle_ns > 0)
        run->idle_seconds = round(10 * clock_seconds(last->idle_ns)) / 10;
    else
        run->idle_obstacle = pair->obstacle;
    return 0;
}

/* The mean over the rounds that have both sides. */
static double mean_rise(const struct metric_set *set, const char *type, const char *measure)
{
    double sum = 0, count = 0;

    for (const struct metric *metric = set->items; metric && metric < set->items + set->count;
         metric++) {
        if (!text_equal(metric->type, type) || !text_equal(metric->measure, measure))
            continue;
        for (size_t i = 0; i < metric->count[SIDE_BASELINE]; i++) {
            double rise = metric->values[SIDE_CANDIDATE][i] - metric->values[SIDE_BASELINE][i];

            sum += isnan(rise) ? 0 : rise;
            count += !isnan(rise);
        }
    }
    return sum / fmax(count, 1);
}

struct phase_rises {
    double startup_ns, startup_cpu_ns, first_time_ns;
};

static struct phase_rises estimate_rises(const struct recording *recording)
{
    struct metric_set set = {0};

    metric_set_collect(&set, recording, 1);

    struct phase_rises rises = {mean_rise(&set, "startup", "time"),
                                mean_rise(&set, "startup", "cpu"),
                                mean_rise(&set, "first_time", "total")};

    metric_set_release(&set);
    return rises;
}

/* It saves most runs a look at all their profiles. */
static bool may_have_finding(struct phase_rises rises)
{
    return 2 * fmax(rises.startup_ns, rises.startup_cpu_ns) >
               measure_type_find("startup", NULL)->least_rise ||
           2 * rises.first_time_ns > measure_type_find("first_time", NULL)->least_rise;
}

static int profile_phase(struct experiment *experiment, const struct result *result,
                         const char *metric, const char *type, enum phase phase, struct error *err)
{
    struct phase_plan plan = plan_phase(experiment, phase);
    bool is_wanted = false;
    int64_t deadline_ns = clock_now_ns() + experiment_budget_ns(experiment) / NAMING_BUDGET_DIVISOR;

    for (size_t i = 0; i < result->finding_count; i++)
        is_wanted |= text_equal(result->findings[i].type, metric);
    if (!is_wanted)
        return 0;
    log_note("The %s rose; finding out where", measure_type_find(metric, NULL)->words.noun);
    for (size_t i = 0; i < NAMING_PAIRS && (i == 0 || clock_now_ns() < deadline_ns); i++) {
        struct phase_result results[1][SIDE_COUNT] = {0};

        if (record_pairs(experiment, metric, type, &plan, i, results, err) < 0)
            return do_without_name(experiment, metric, err);
    }
    return 0;
}

static bool can_sample_startup(const struct experiment *experiment)
{
    return !experiment->services[SIDE_BASELINE].pid_command &&
           !experiment->services[SIDE_CANDIDATE].pid_command;
}

static const char *startup_profile_type(const struct result *result, struct phase_rises rises)
{
    for (size_t i = 0; i < result->finding_count; i++)
        if (text_equal(result->findings[i].type, "startup") &&
            text_equal(result->findings[i].measure, "cpu"))
            return "cpu";
    return 2 * rises.startup_cpu_ns > rises.startup_ns ? "cpu" : "waiting";
}

int phases_follow_up(struct experiment *experiment, struct idle_pair *pair, struct error *err)
{
    struct check *check = experiment->check;
    struct idle_reading last = {0};
    AUTO_RESULT result = {0};

    if (!has_phases(experiment))
        return 0;
    if (watches_idle(experiment) && finish_watch(experiment, pair, &last, err) < 0)
        return -1;

    struct phase_rises rises = estimate_rises(&check->recording);
    bool has_idle_rise = idle_cpu_rose(experiment, &last);

    if (check->recording.manifest.invalid_reason || (!has_idle_rise && !may_have_finding(rises)))
        return 0;
    result_init(&result);
    if (recordings_look(&(struct recordings){&check->recording, 1, &check->policy->config->policy},
                        (struct look){FINAL_ALARM_SHARE, .is_decision_only = true}, &result,
                        err) < 0)
        return -1;
    /* A change that fails anyway is spared the wait. */
    if (has_idle_rise && result.verdict != VERDICT_REGRESSION &&
        confirm_idle_rise(experiment, pair, &last, err) < 0)
        return -1;
    if (can_sample_startup(experiment) &&
        profile_phase(experiment, &result, "startup", startup_profile_type(&result, rises),
                      PHASE_STARTUP, err) < 0)
        return -1;
    return profile_phase(experiment, &result, "first_time", "cpu", PHASE_FIRST_PASS, err);
}
