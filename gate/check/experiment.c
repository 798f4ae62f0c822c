#include "gate/check/experiment.h"

#include <stdlib.h>
#include <string.h>

#include "gate/analysis/verdict.h"
#include "record/memory/alloc_file.h"
#include "record/memory/growth.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

#define USUAL_BUDGET_NS (60 * NS_PER_SECOND)
/* Of a survey's budget. With its last block, this leaves room for the least number of rounds. */
enum { WARMUP_SHARE = 8 };

static bool is_inside_repository(const char *path)
{
    return path[0] != '/' && !text_starts_with(path, "../");
}

static bool change_has_file(const struct job *job, const char *name)
{
    AUTO_FREE char *tracked = job_repo_path(job, name);

    return job->change && is_inside_repository(tracked) && change_find_file(job->change, tracked);
}

static bool change_has_link_target(const struct job *job, const char *path)
{
    AUTO_FREE char *folder = path_absolute(job->policy->folder);
    AUTO_FREE char *target = path_absolute(path);
    const char *inside = text_after(target, folder);

    return inside && *inside == '/' && change_has_file(job, inside + 1);
}

/* The rules' own tree has the capture, unless no commit does: CI may have downloaded it. */
static void locate_capture(struct job *job, const char *name, struct strlist *captures)
{
    AUTO_FREE char *own = path_join(job->policy->folder, name);
    bool is_from_base = job->policy == &job->sides[SIDE_BASELINE];

    if (!file_exists(own)) {
        strlist_take(captures, path_join(job->policy->config->folder, name));
        return;
    }
    strlist_add(captures, own);
    if (is_from_base && (change_has_file(job, name) || change_has_link_target(job, own)))
        strlist_addf_once(&job->ignored_settings, "%s", name);
}

static int load_traffic(struct experiment *experiment, struct error *err)
{
    struct job *job = experiment->job;
    const struct traffic_settings *settings = &job->policy->config->traffic;
    AUTO_STRLIST captures = {0};
    AUTO_STRLIST omitted = {0};

    for (size_t i = 0; i < settings->captures.count; i++)
        locate_capture(job, settings->captures.items[i], &captures);
    verdict_accepted_routes(&job->accepts, &omitted);
    if (workload_load(&experiment->workload, settings, &captures, &omitted, err) < 0)
        return error_wrap(err, "traffic '%s'%s", settings->captures.items[0],
                          captures.count > 1 ? " and the rest" : "");
    strlist_add_all(&job->warnings, &experiment->workload.warnings);
    return 0;
}

static int name_running_service(struct service_spec *recipe, const struct side_options *options,
                                struct error *err)
{
    *recipe = (struct service_spec){
        .side = recipe->side,
        .folder = recipe->folder,
        .ready = recipe->ready,
        .ready_timeout_ns = recipe->ready_timeout_ns,
        .url = options->url,
    };
    if (!options->url || options->pids.count == 0)
        return error_set(err, "--%s-url and --%s-pid go together", recipe->side, recipe->side);
    for (size_t i = 0; i < options->pids.count; i++)
        if (pid_list_parse(&recipe->running, options->pids.items[i], err) < 0)
            return error_wrap(err, "--%s-pid", recipe->side);
    return 0;
}

static int write_recipe(struct experiment *experiment, enum side side, struct error *err)
{
    const struct job *job = experiment->job;
    enum side tree = job->options->calibrate ? SIDE_BASELINE : side;
    const struct check_settings *settings = &job_config(job, tree)->check;
    const struct side_options *options = &job->options->sides[side];

    experiment->spec.services[side] = &experiment->recipes[side];
    experiment->recipes[side] = (struct service_spec){
        .side = side_names[side],
        .folder = job->sides[tree].folder,
        .run = settings->run,
        .ready = settings->ready,
        .setup = settings->setup,
        .teardown = settings->teardown,
        .pid_command = settings->pid_command,
        .url = settings->url,
        .port = (int)settings->port,
        .uses_tls = job->policy->config->traffic.tls,
        .ready_timeout_ns = settings->ready_timeout_ns,
        .setup_timeout_ns = settings->setup_timeout_ns,
    };
    if (options->url || options->pids.count) {
        if (!experiment->workload.driver->has_service)
            return error_set(err, "a service that is already running needs the 'traffic' key");
        return name_running_service(&experiment->recipes[side], options, err);
    }
    experiment->spec.is_exclusive |= settings->is_exclusive || settings->url || settings->port;
    if (settings->run)
        return 0;
    error_set(err, "the %s's %s has no 'run' key", side_names[side], job_config(job, tree)->path);
    return error_hint(
        err, "add the command that starts the service, such as 'run: ./server --port $PORT'");
}

static void choose_design(struct experiment *experiment)
{
    experiment->design = DESIGN_PAIRED;
    if (!experiment->spec.services[SIDE_BASELINE]) {
        experiment->design = DESIGN_ACROSS;
    } else if (!experiment->recipes[SIDE_BASELINE].run ||
               !experiment->recipes[SIDE_CANDIDATE].run) {
        experiment->design = DESIGN_INDEPENDENT;
        strlist_add(
            &experiment->job->warnings,
            "a service that is already running is one process, whose luck cannot be told from a "
            "change, so its windows are judged by the wider limits of the independent design");
    }
}

int experiment_prepare(struct experiment *experiment, struct job *job, struct error *err)
{
    const struct check_settings *settings = &job->policy->config->check;

    *experiment = (struct experiment){.job = job, .symbols = symbol_cache_new()};
    if (load_traffic(experiment, err) < 0)
        return -1;
    if (!job->options->no_base_build && write_recipe(experiment, SIDE_BASELINE, err) < 0)
        return -1;
    if (write_recipe(experiment, SIDE_CANDIDATE, err) < 0)
        return -1;
    choose_design(experiment);
    experiment->context = (struct run_context){.workload = &experiment->workload,
                                               .scratch = scratch_path(job->scratch)};
    repo_drop_hook_environment(&experiment->context.environment);
    experiment->spec.context = &experiment->context;
    experiment->spec.has_state = job->policy->config->traffic.writes;
    if (settings->warmup_requests || !experiment->workload.driver->has_service)
        experiment->warmup = (struct warmup){
            .is_known = true, .is_flat = true, .requests = (size_t)settings->warmup_requests};
    return 0;
}

static int64_t chosen_budget_ns(const struct job *job)
{
    return job->options->budget_ns ? job->options->budget_ns : job->policy->config->check.budget_ns;
}

int64_t experiment_budget_ns(const struct experiment *experiment)
{
    int64_t chosen_ns = chosen_budget_ns(experiment->job);

    if (chosen_ns)
        return chosen_ns;
    return MAX_OF(experiment->found.runtime ? experiment->found.runtime->default_budget_ns : 0,
                  USUAL_BUDGET_NS);
}

int experiment_pilot(struct experiment *experiment, struct error *err)
{
    const struct service_spec *base = experiment->spec.services[SIDE_BASELINE];
    const struct service_spec *candidate = experiment->spec.services[SIDE_CANDIDATE];

    if (pilot_service(&experiment->context, base ? base : candidate,
                      experiment_budget_ns(experiment), &experiment->found, err) < 0)
        return -1;
    experiment->warmup.least_requests = experiment->found.runtime->least_warmup_requests;
    return 0;
}

static const char *cpu_sampler(const struct experiment *experiment)
{
    const struct config *config = experiment->job->policy->config;
    /* Only Go's own profiler sees the labels that a Go program sets. */
    bool needs_labels =
        config->policy.by_label && text_equal(experiment->found.runtime->name, "go");

    return needs_labels && !config->check.sampler && !config->check.profiler
               ? go_pprof_sampler.name
               : config->check.sampler;
}

/* Go samples every 512 KiB unless told otherwise, at which a small leak would take hours to show.
 */
static void set_environment(struct strlist *environment, const struct survey *survey)
{
    const char *go_settings = getenv("GODEBUG");

    strlist_release(environment);
    repo_drop_hook_environment(environment);
    if (!survey->sample_bytes)
        return;
    strlist_addf(environment, "GODEBUG=memprofilerate=%d%s%s", survey->sample_bytes,
                 go_settings ? "," : "", go_settings ? go_settings : "");
    if (!getenv(ALLOC_FILE_PERIOD_VARIABLE))
        strlist_addf(environment, ALLOC_FILE_PERIOD_VARIABLE "=%d", survey->sample_bytes);
}

void experiment_plan(struct experiment *experiment, const struct survey *survey, int64_t budget_ns,
                     struct round_spec *spec, struct budget *budget)
{
    const struct check_settings *settings = &experiment->job->policy->config->check;
    bool is_cpu = text_equal(survey->type, "cpu");

    set_environment(&experiment->context.environment, survey);
    *spec = experiment->spec;
    spec->record = (struct record_settings){
        .type = survey->type,
        .rate_hz = settings->rate_hz ? settings->rate_hz
                                     : budget_rate_hz(budget_ns, experiment->found.busy_cores),
        .is_replay = true,
        .pprof_path = settings->pprof_path,
        .sampler = is_cpu ? cpu_sampler(experiment) : NULL,
        .command = is_cpu ? settings->profiler : NULL,
        .runtime = experiment->found.runtime,
        .symbols = experiment->symbols,
    };
    *budget = (struct budget){
        .budget_ns = budget_ns,
        .deadline_ns = clock_now_ns() + budget_ns,
        .is_strict = chosen_budget_ns(experiment->job) != 0,
        .most_rounds = survey->most_rounds,
        .varies_by_start = experiment->found.runtime->varies_by_start,
        .windows = survey->growth_part ? GROWTH_SNAPSHOTS : 1,
        .whole_seconds = text_equal(spec->record.sampler, go_pprof_sampler.name),
        .turn_requests = experiment->found.turn_requests,
        .warmup = experiment->warmup,
    };
    budget->warmup.limit_ns = budget_ns / WARMUP_SHARE;
}

void experiment_release(struct experiment *experiment)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        pid_list_release(&experiment->recipes[side].running);
    strlist_release(&experiment->context.environment);
    workload_release(&experiment->workload);
    symbol_cache_free(experiment->symbols);
}
