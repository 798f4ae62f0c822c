#include "cli/baseline/collect_command.h"

#include <string.h>

#include "cli/baseline/collection.h"
#include "cli/console.h"
#include "util/clock.h"
#include "util/process.h"
#include "util/text.h"

#define COMMIT_COMMAND_TIMEOUT_NS (30 * NS_PER_SECOND)

struct collect_options {
    struct strlist targets;
    const char *commit;
    const char *commit_command;
    int64_t windows;
    int64_t every_ns;
    const char *spool;
    int64_t spool_bytes;
    struct discovery_options discovery;
    struct fleet_options fleet;
    struct store_flags store;
    enum output_format format;
};

#define FIELD(name) .offset = offsetof(struct collect_options, name)

static const struct option collect_flags[] = {
    {.name = "url",
     .type = OPTION_LIST,
     FIELD(targets),
     .placeholder = "URL",
     .help = "The same as a TARGET: a Go service with /debug/pprof",
     .example = "http://web-1:6060"},
    {.name = "pid",
     .type = OPTION_LIST,
     FIELD(targets),
     .placeholder = "PID",
     .help = "The same as a TARGET: a process and its children",
     .example = "4242"},
    {.name = "commit",
     .type = OPTION_TEXT,
     FIELD(commit),
     .placeholder = "REV",
     .help = "The commit that the instances run; without it, HEAD",
     .example = "v2.4.0"},
    {.name = "commit-command",
     .type = OPTION_TEXT,
     FIELD(commit_command),
     .placeholder = "COMMAND",
     .help = "A shell command that prints that commit, asked around each window to follow deploys",
     .example = "cat /opt/shop/REVISION"},
    {.name = "windows",
     .type = OPTION_COUNT,
     FIELD(windows),
     .placeholder = "N",
     .fallback = "3",
     .help = "How many windows to record, one after the other",
     .example = "6"},
    {.name = "every",
     .type = OPTION_DURATION,
     FIELD(every_ns),
     .placeholder = "TIME",
     .help = "Record those windows again this often, until stopped",
     .example = "30m"},
    {.name = "spool",
     .type = OPTION_TEXT,
     FIELD(spool),
     .placeholder = "FOLDER",
     .help = "Where profiles wait while the store is down; with --every, a temporary folder",
     .example = "/var/lib/profduel/spool"},
    {.name = "spool-size",
     .type = OPTION_SIZE,
     FIELD(spool_bytes),
     .placeholder = "SIZE",
     .fallback = "100MiB",
     .help = "The most that the spool holds; the oldest profiles make room",
     .example = "1GiB"},
    {.type = OPTION_GROUP, FIELD(discovery), .children = discovery_flags},
    {.type = OPTION_GROUP, FIELD(fleet), .children = fleet_flags},
    {.type = OPTION_GROUP, FIELD(store), .children = store_flag_rows},
    {.type = OPTION_GROUP, FIELD(format), .children = output_flags},
    {0},
};

struct collector {
    const struct collect_options *options;
    struct store_session *session;
    struct collection collection;
    struct fleet *fleet; /* for pids and URLs, */
    struct agent *agent; /* or else for cgroups */
    bool has_common_commit;
};

/* The commit of the instances that do not name their own. */
static int find_common_commit(const struct collector *collector, struct commit_id *commit,
                              struct error *err)
{
    const char *script = collector->options->commit_command;
    AUTO_BUFFER output = {0};

    if (!script)
        return store_session_commit(collector->session, collector->options->commit, commit, err);
    if (process_run(&(struct process_spec){.script = script}, COMMIT_COMMAND_TIMEOUT_NS, &output,
                    err) < 0)
        return error_wrap(err, "cannot tell which commit is deployed");
    if (!output.length)
        return error_set(err, "'%s' printed no commit", script);
    return store_session_commit(collector->session, text_trim(output.data), commit, err);
}

/* The common commit at the two ends of a window. */
struct deployed {
    struct commit_id before;
    struct commit_id after;
};

/* Any process can set its environment, so what it says is never fetched from a remote. */
static int find_local_commit(const struct collector *collector, const char *revision,
                             struct commit_id *commit, struct error *err)
{
    struct repo *repo = collector->session->place.repo;

    if (commit_id_parse(commit, revision, strlen(revision)) ||
        (repo && repo_resolve_local(repo, revision, commit, err) == 0))
        return 0;
    error_set(err, "it names its commit as '%s', which is no whole id", revision);
    return error_hint(err, "give the id as 'git rev-parse HEAD' prints it");
}

static int find_commit(const struct collector *collector, const char *own,
                       const struct deployed *deployed, struct commit_id *commit, struct error *err)
{
    if (own)
        return collector->agent ? find_local_commit(collector, own, commit, err)
                                : store_session_commit(collector->session, own, commit, err);
    *commit = deployed->before;
    if (!text_equal(deployed->before.hex, deployed->after.hex))
        return error_set(err, "the deployed commit changed during the window");
    return 0;
}

/* A profile whose service or commit is unknown becomes an error. */
static void place_result(const struct collector *collector, struct collected *item,
                         const char *own_commit, const struct deployed *deployed)
{
    struct fleet_window *result = item->result;

    if (result->profile &&
        ((collector->agent && config_check_service_name(item->service, &result->error) < 0) ||
         find_commit(collector, own_commit, deployed, &item->commit, &result->error) < 0)) {
        profile_free(result->profile);
        result->profile = NULL;
    }
}

static int collect_from_instances(struct collector *collector, const char *type, struct error *err)
{
    AUTO_INSTANCE_LIST instances = {0};
    struct deployed deployed = {0};
    bool needs_commit = false;

    if (instance_list_resolve(&instances, &collector->options->targets, err) < 0)
        return -1;
    if (instances.count == 0)
        return error_set_kind(err, ERROR_UNREACHABLE, "no instance is running");
    for (size_t i = 0; i < instances.count; i++)
        needs_commit |= !instances.items[i].commit;
    if (needs_commit && find_common_commit(collector, &deployed.before, err) < 0)
        return -1;
    console_progress("recording %s on %zu instance%s", type, instances.count,
                     text_plural(instances.count));

    struct fleet_window *windows = fleet_record(collector->fleet, &instances, type);
    AUTO_FREE struct collected *items = xcalloc(instances.count, sizeof(*items));

    if (interrupt_check(err) < 0 ||
        (needs_commit && find_common_commit(collector, &deployed.after, err) < 0))
        return -1;
    for (size_t i = 0; i < instances.count; i++) {
        items[i] = (struct collected){instances.items[i].name, collector->session->place.service,
                                      .result = &windows[i]};
        place_result(collector, &items[i], instances.items[i].commit, &deployed);
    }
    return collection_store(&collector->collection, items, instances.count, err);
}

static int collect_from_cgroups(struct collector *collector, const char *type, struct error *err)
{
    struct collection *collection = &collector->collection;
    bool needs_commit = collector->has_common_commit;
    struct agent_window *window = NULL;
    struct deployed deployed = {0};

    if (!collector->options->every_ns)
        console_progress("recording %s in the cgroups", type);
    if ((needs_commit && find_common_commit(collector, &deployed.before, err) < 0) ||
        agent_record(collector->agent, type, &window, err) < 0 ||
        (needs_commit && find_common_commit(collector, &deployed.after, err) < 0))
        return -1;

    AUTO_FREE struct collected *items = xcalloc(window->count, sizeof(*items));

    for (size_t i = 0; i < window->count; i++) {
        const struct identity *identity = &window->instances[i].identity;

        items[i] = (struct collected){identity->instance, identity->service,
                                      .result = &window->instances[i].result};
        place_result(collector, &items[i], identity->commit, &deployed);
    }
    collection_note_window(collection, window);
    return collection_store(collection, items, window->count, err);
}

/* Each window is stored as it ends, so that a stop loses only the one in progress. */
static int collect_round(struct collector *collector, struct error *err)
{
    const struct collect_options *options = collector->options;
    const struct strlist *types = &options->fleet.types;
    int status = 0;

    for (int64_t window = 0; window < options->windows && status == 0; window++)
        for (size_t i = 0; i < types->count && status == 0; i++)
            status = collector->agent ? collect_from_cgroups(collector, types->items[i], err)
                                      : collect_from_instances(collector, types->items[i], err);
    return collection_end_round(&collector->collection, options->format, status, err);
}

/* Production's troubles pass, so a failed round is only reported. */
static void collect_until_stopped(struct collector *collector, struct error *err)
{
    int64_t next_ns;

    do {
        next_ns = clock_now_ns() + collector->options->every_ns;
        if (collect_round(collector, err) < 0 && err->kind != ERROR_INTERRUPTED)
            console_error(err);
    } while (clock_sleep(MAX_OF(next_ns - clock_now_ns(), 0), err) == 0 &&
             interrupt_check(err) == 0);
    interrupt_take();
}

static size_t count_cgroups(const struct strlist *targets)
{
    size_t count = 0;

    for (size_t i = 0; i < targets->count; i++)
        count += cgroup_is_target(targets->items[i]);
    return count;
}

static bool tells_commits(const struct discovery_options *discovery)
{
    return discovery->commit_from.count || discovery->containers || discovery->builds;
}

/* Mistakes that no later round would mend. */
static int check_request(const struct collect_options *options, struct error *err)
{
    size_t cgroup_count = count_cgroups(&options->targets);

    if (options->targets.count == 0) {
        error_set(err, "name the instances to record");
        return error_hint(err, INSTANCE_TARGET_HELP " " CGROUP_TARGET_HELP);
    }
    if (options->windows == 0)
        return error_set(err, "--windows must be at least 1");
    if (options->commit && options->commit_command)
        return error_set(err, "give either --commit or --commit-command");
    if (cgroup_count && cgroup_count < options->targets.count) {
        error_set(err, "cgroups and units cannot be mixed with pids and URLs");
        return error_hint(err, "run one 'baseline collect' for each kind");
    }
    if (!cgroup_count &&
        (tells_commits(&options->discovery) || options->discovery.service_from.count))
        return error_set(err, "--service-from, --commit-from, --containers and --builds are for "
                              "cgroup:PATH and unit:NAME");
    return 0;
}

static int start_fleet(struct collector *collector, struct error *err)
{
    const struct collect_options *options = collector->options;
    AUTO_INSTANCE_LIST instances = {0};
    struct commit_id commit;

    if (options->every_ns && instance_list_resolve(&instances, &options->targets, err) < 0 &&
        err->kind != ERROR_UNREACHABLE)
        return -1;
    if (instances.count && !instances.items->commit && !options->commit_command &&
        find_common_commit(collector, &commit, err) < 0)
        return -1;
    return fleet_new(&collector->fleet, &options->fleet, err);
}

static int start_agent(struct collector *collector, struct error *err)
{
    const struct collect_options *options = collector->options;
    const struct store_session *session = collector->session;
    struct commit_id commit;

    collector->collection.warns_by_service = true;
    collector->has_common_commit = options->commit || options->commit_command ||
                                   (session->place.repo && !tells_commits(&options->discovery));
    if (options->commit && find_common_commit(collector, &commit, err) < 0)
        return -1;
    return agent_new(&collector->agent,
                     &(struct agent_settings){&options->targets,
                                              &options->fleet,
                                              &options->discovery,
                                              {options->store.service, session->config->service,
                                               collector->has_common_commit}},
                     err);
}

static int open_spool(struct collector *collector, struct error *err)
{
    const struct collect_options *options = collector->options;
    /* The clone itself keeps what it cannot push, and a spool would store it twice. */
    bool is_clone = text_equal(collector->session->place.settings->store, "git");

    if (is_clone || !options->spool_bytes || (!options->spool && !options->every_ns))
        return 0;
    return spool_open(&collector->collection.delivery.spool, options->spool, options->spool_bytes,
                      err);
}

static int collect(struct collector *collector, struct error *err)
{
    const struct collect_options *options = collector->options;

    if ((count_cgroups(&options->targets) ? start_agent : start_fleet)(collector, err) < 0 ||
        open_spool(collector, err) < 0)
        return -1;
    if (!options->every_ns)
        return collect_round(collector, err);
    collect_until_stopped(collector, err);
    return 0;
}

static int run(struct invocation *call, struct error *err)
{
    struct collect_options *options = call->options;
    AUTO_STORE_SESSION session = {0};
    struct collector collector = {options, &session, {&session, {&session.place}}};

    strlist_add_all(&options->targets, &call->operands.words);
    if (fleet_options_complete(&options->fleet, err) < 0 ||
        store_session_open(&session, &options->store, err) < 0 || check_request(options, err) < 0)
        return -1;

    int status = collect(&collector, err);

    agent_free(collector.agent);
    fleet_free(collector.fleet);
    collection_release(&collector.collection);
    return status;
}

const struct command baseline_collect_command = {
    .name = "collect",
    .operands = "TARGET...",
    .most_operands = ANY_NUMBER_OF_OPERANDS,
    .summary = "Profile running instances into the store",
    .description = INSTANCE_TARGET_HELP
    " " CGROUP_TARGET_HELP " All are recorded at once, and each window of each is "
    "stored as one replicate. An instance that fails is a warning.",
    .example = "profduel baseline collect --commit v2.4.0 http://web-1:6060 http://web-2:6060",
    .options = collect_flags,
    .options_size = sizeof(struct collect_options),
    .run = run,
};
