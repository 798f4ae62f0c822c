#include "gate/check/experiment.h"

#include <stdlib.h>
#include <string.h>

#include "gate/analysis/accept.h"
#include "record/memory/alloc_file.h"
#include "record/memory/growth.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

#define USUAL_BUDGET_NS (60 * NS_PER_SECOND)
/* Of a pass's budget. With its last block, this leaves room for the least number of rounds. */
enum { WARMUP_SHARE = 8, SHORT_WARMUP_SHARE = 30 };

static bool is_inside_repository(const char *path)
{
    return path[0] != '/' && !text_starts_with(path, "../");
}

static bool change_has_file(const struct check *check, const char *name)
{
    AUTO_FREE char *tracked = check_repo_path(check, name);

    return check->change && is_inside_repository(tracked) &&
           change_find_file(check->change, tracked);
}

static bool change_has_link_target(const struct check *check, const char *path)
{
    AUTO_FREE char *folder = path_absolute(check->policy->folder);
    AUTO_FREE char *target = path_absolute(path);
    const char *inside = text_after(target, folder);

    return inside && *inside == '/' && change_has_file(check, inside + 1);
}

/* The rules' own tree has the capture, unless no commit does: CI may have downloaded it. */
static void locate_capture(struct check *check, const char *name, struct strlist *captures)
{
    AUTO_FREE char *own = path_join(check->policy->folder, name);
    bool is_from_base = check->policy == &check->sides[SIDE_BASELINE];

    if (!file_exists(own)) {
        strlist_take(captures, path_join(check->policy->config->folder, name));
        return;
    }
    strlist_add(captures, own);
    if (is_from_base && (change_has_file(check, name) || change_has_link_target(check, own)))
        strlist_addf_once(&check->ignored_settings, "%s", name);
}

/* The generator runs in the rules' own tree, so an edit of a file that it names has no effect. */
static void note_edited_scripts(struct check *check, const char *command)
{
    AUTO_FREE char *words = xstrdup(command);
    char *rest = NULL;

    if (check->policy != &check->sides[SIDE_BASELINE])
        return;
    for (char *word = strtok_r(words, " \n'\"", &rest); word;
         word = strtok_r(NULL, " \n'\"", &rest))
        if (change_has_file(check, word))
            strlist_addf_once(&check->ignored_settings, "%s", word);
}

int experiment_load_workload(const struct experiment *experiment, const struct strlist *omitted,
                             struct workload *workload, struct error *err)
{
    struct check *check = experiment->check;
    const struct traffic_settings *settings = &check->policy->config->traffic;
    AUTO_STRLIST captures = {0};

    for (size_t i = 0; i < settings->captures.count; i++)
        locate_capture(check, settings->captures.items[i], &captures);
    if (workload_load(workload, settings, &captures, omitted, err) < 0)
        return error_wrap(err, "traffic '%s'%s", settings->captures.items[0],
                          captures.count > 1 ? " and the rest" : "");
    return 0;
}

static int load_traffic(struct experiment *experiment, struct error *err)
{
    struct check *check = experiment->check;
    const struct traffic_settings *settings = &check->policy->config->traffic;
    AUTO_STRLIST omitted = {0};

    accepts_list_routes(&check->accepts, &omitted);
    if (experiment_load_workload(experiment, &omitted, &experiment->workload, err) < 0)
        return -1;
    experiment->workload.generator.folder = check->policy->folder;
    if (settings->load)
        note_edited_scripts(check, settings->load);
    strlist_add_all(&check->warnings, &experiment->workload.warnings);
    return 0;
}

static int name_running_service(struct service_spec *service, const struct side_options *options,
                                struct error *err)
{
    *service = (struct service_spec){
        .side = service->side,
        .folder = service->folder,
        .ready = service->ready,
        .ready_timeout_ns = service->ready_timeout_ns,
        .url = options->url,
    };
    if (!options->url || options->pids.count == 0)
        return error_set(err, "--%s-url and --%s-pid go together", service->side, service->side);
    for (size_t i = 0; i < options->pids.count; i++)
        if (pid_list_parse(&service->running, options->pids.items[i], err) < 0)
            return error_wrap(err, "--%s-pid", service->side);
    return 0;
}

static int specify_service(struct experiment *experiment, enum side side, struct error *err)
{
    const struct check *check = experiment->check;
    enum side tree = check->options->calibrate ? SIDE_BASELINE : side;
    const struct check_settings *settings = &check_config(check, tree)->check;
    const struct side_options *options = &check->options->sides[side];

    experiment->spec.services[side] = &experiment->services[side];
    experiment->services[side] = (struct service_spec){
        .side = side_names[side],
        .folder = check->sides[tree].folder,
        .run = settings->run,
        .ready = settings->ready,
        .setup = settings->setup,
        .teardown = settings->teardown,
        .pid_command = settings->pid_command,
        .url = settings->url,
        .port = (int)settings->port,
        .uses_tls = check->policy->config->traffic.tls,
        .ready_timeout_ns = settings->ready_timeout_ns,
        .setup_timeout_ns = settings->setup_timeout_ns,
    };
    if (options->url || options->pids.count) {
        if (!experiment->workload.driver->has_service)
            return error_set(err,
                             "a service that is already running needs the 'traffic' key or 'load'");
        return name_running_service(&experiment->services[side], options, err);
    }
    experiment->spec.is_exclusive |= settings->is_exclusive || settings->url || settings->port;
    if (settings->run)
        return 0;
    error_set(err, "the %s's %s has no 'run' key", side_names[side],
              check_config(check, tree)->path);
    return error_hint(
        err, "add the command that starts the service, such as 'run: ./server --port $PORT'");
}

static void choose_design(struct experiment *experiment)
{
    experiment->design = DESIGN_PAIRED;
    if (!experiment->spec.services[SIDE_BASELINE]) {
        experiment->design = DESIGN_ACROSS;
    } else if (!experiment->services[SIDE_BASELINE].run ||
               !experiment->services[SIDE_CANDIDATE].run) {
        experiment->design = DESIGN_INDEPENDENT;
        strlist_add(
            &experiment->check->warnings,
            "a service that is already running is one process, so its own variation cannot be told "
            "from a change, and its windows are judged by the wider limits of the independent "
            "design");
    }
}

int experiment_prepare(struct experiment *experiment, struct check *check, struct error *err)
{
    const struct check_settings *settings = &check->policy->config->check;

    *experiment = (struct experiment){.check = check, .symbols = symbol_cache_new()};
    experiment->sampled_code = sampled_code_new(experiment->symbols);
    if (load_traffic(experiment, err) < 0)
        return -1;
    if (!check->options->no_base_build && specify_service(experiment, SIDE_BASELINE, err) < 0)
        return -1;
    if (specify_service(experiment, SIDE_CANDIDATE, err) < 0)
        return -1;
    choose_design(experiment);
    experiment->context = (struct run_context){.workload = &experiment->workload,
                                               .scratch = scratch_path(check->scratch)};
    repo_drop_hook_environment(&experiment->context.environment);
    experiment->spec.context = &experiment->context;
    experiment->spec.has_state = check->policy->config->traffic.writes;
    if (settings->warmup_requests || !experiment->workload.driver->has_service)
        experiment->warmup = (struct warmup){
            .is_known = true, .is_flat = true, .requests = (size_t)settings->warmup_requests};
    return 0;
}

static int64_t chosen_budget_ns(const struct check *check)
{
    return check->options->budget_ns ? check->options->budget_ns
                                     : check->policy->config->check.budget_ns;
}

int64_t experiment_budget_ns(const struct experiment *experiment)
{
    int64_t chosen_ns = chosen_budget_ns(experiment->check);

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
    const struct config *config = experiment->check->policy->config;
    /* Only Go's own profiler sees the labels that a Go program sets. */
    bool needs_labels =
        config->policy.by_label && text_equal(experiment->found.runtime->name, "go");

    return needs_labels && !config->check.sampler && !config->check.profiler
               ? go_pprof_sampler.name
               : config->check.sampler;
}

/* Go samples every 512 KiB unless told otherwise, at which a small leak would take hours to show.
 */
static void set_environment(struct strlist *environment, int sample_bytes)
{
    const char *go_settings = getenv("GODEBUG");

    strlist_release(environment);
    repo_drop_hook_environment(environment);
    if (!sample_bytes)
        return;
    strlist_addf(environment, "GODEBUG=memprofilerate=%d%s%s", sample_bytes, go_settings ? "," : "",
                 go_settings ? go_settings : "");
    if (!getenv(ALLOC_FILE_PERIOD_VARIABLE))
        strlist_addf(environment, ALLOC_FILE_PERIOD_VARIABLE "=%d", sample_bytes);
}

/*
 * Repeating a long warm-up in every round would leave no time for evidence. Memory needs all of it,
 * since compiled code looks like growth, and so does a comparison with production.
 */
static void limit_warmup(const struct experiment *experiment, const struct measure_type *type,
                         struct budget *budget)
{
    struct warmup *warmup = &budget->warmup;
    bool may_cut = experiment->found.runtime->warms_up_evenly && type->is_time &&
                   experiment->design == DESIGN_PAIRED;

    warmup->limit_ns = budget->budget_ns / WARMUP_SHARE;
    warmup->cut_ns = may_cut ? MAX_OF(budget->budget_ns / SHORT_WARMUP_SHARE, NS_PER_SECOND) : 0;
    if (warmup->is_cut && !may_cut)
        warmup->is_known = false;
}

void experiment_plan(struct experiment *experiment, const struct measure_type *type,
                     int64_t budget_ns, struct round_spec *spec, struct budget *budget)
{
    const struct check_settings *settings = &experiment->check->policy->config->check;
    bool is_cpu = type->is_cpu;

    set_environment(&experiment->context.environment, type->pass.sample_bytes);
    *spec = experiment->spec;
    spec->record = (struct record_settings){
        .type = type->name,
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
        .is_strict = chosen_budget_ns(experiment->check) != 0,
        .most_rounds = type->pass.most_rounds,
        .varies_by_start = experiment->found.runtime->varies_by_start,
        .windows = measure_type_growth(type) ? GROWTH_SNAPSHOTS : 1,
        .whole_seconds = text_equal(spec->record.sampler, go_pprof_sampler.name),
        .turn_requests = experiment->found.turn_requests,
        .warmup = experiment->warmup,
    };
    limit_warmup(experiment, type, budget);
}

void experiment_release(struct experiment *experiment)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        pid_list_release(&experiment->services[side].running);
    strlist_release(&experiment->context.environment);
    workload_release(&experiment->workload);
    sampled_code_free(experiment->sampled_code);
    symbol_cache_free(experiment->symbols);
}
