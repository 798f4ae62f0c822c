#include "gate/agent/agent.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "gate/agent/instance_profile.h"
#include "record/sampler/kernel.h"
#include "util/clock.h"
#include "util/procfs.h"
#include "util/text.h"

/* Caches only grow, and keep the files of old deploys open. So they are thrown away in time. */
#define LONGEST_CACHE_AGE_NS NS_PER_HOUR
#define MOST_GROWTH_BYTES (INT64_C(32) << 20)

/* Each costs a thread and a profiler or rings of its own. More than these take turns. */
enum { MOST_ATTACHED = 8 };

/* What we know of an instance of the window, beside its result. */
struct member {
    struct pid_list pids; /* at the window's start */
    bool may_need_profiler;
    bool needs_attaching;
};

struct typed_session {
    const char *type;
    struct cgroup_session session; /* not open if no sampler works */
};

struct agent {
    struct agent_settings settings;
    size_t turn;

    /* Renewed together. */
    struct discovery *discovery;
    struct symbol_cache *symbols;
    struct fleet *fleet;
    int64_t renewed_ns;
    int64_t settled_bytes; /* resident after the first window; 0 until then */
    struct typed_session *sessions;
    size_t session_count, session_capacity;
    uint64_t targets_hash; /* of the cgroups that the sessions follow */

    struct agent_window window;
    struct intern_table identities;
    struct member *members; /* in step with the window's instances */
    size_t member_capacity;
};

static void close_sessions(struct agent *agent)
{
    while (agent->session_count)
        cgroup_session_close(&agent->sessions[--agent->session_count].session);
}

static void release_window(struct agent *agent)
{
    for (size_t i = 0; i < agent->identities.count; i++)
        pid_list_release(&agent->members[i].pids);
    for (size_t i = 0; i < agent->window.count; i++)
        profile_free(agent->window.instances[i].result.profile);
    free(agent->window.instances);
    strlist_release(&agent->window.warnings);
    intern_release(&agent->identities);
    agent->window = (struct agent_window){0};
}

static void release_caches(struct agent *agent)
{
    close_sessions(agent);
    fleet_free(agent->fleet);
    symbol_cache_free(agent->symbols);
    discovery_free(agent->discovery);
    agent->fleet = NULL;
    agent->symbols = NULL;
    agent->discovery = NULL;
}

static void renew_if_due(struct agent *agent)
{
    /* Freed memory would else count as growth. */
    malloc_trim(0);

    int64_t resident_bytes = procfs_resident_bytes(getpid());

    if (agent->session_count && !agent->settled_bytes)
        agent->settled_bytes = resident_bytes;
    if (agent->discovery && !discovery_is_stale(agent->discovery) &&
        clock_now_ns() - agent->renewed_ns < LONGEST_CACHE_AGE_NS &&
        (!agent->settled_bytes || resident_bytes - agent->settled_bytes < MOST_GROWTH_BYTES))
        return;
    release_caches(agent);
    agent->discovery = discovery_new(agent->settings.discovery, &agent->settings.defaults);
    agent->symbols = symbol_cache_new();
    agent->renewed_ns = clock_now_ns();
    agent->settled_bytes = 0;
}

int agent_new(struct agent **agent, const struct agent_settings *settings, struct error *err)
{
    AUTO_CGROUP_LIST cgroups = {0};
    AUTO_STRLIST missing = {0};

    if (settings->fleet->metrics || settings->fleet->counter) {
        error_set(err, "a cgroup does not tell where its instances' metrics are");
        return error_hint(err, "leave out --metrics and --counter, or name pids or URLs");
    }
    if (discovery_check_options(settings->discovery, err) < 0 ||
        cgroup_list_read(&cgroups, settings->targets, &missing, err) < 0)
        return -1;
    /* Each program and library that is sampled stays open, a few times over. */
    kernel_allow_open_files(UINT16_MAX);
    *agent = xcalloc(1, sizeof(**agent));
    (*agent)->settings = *settings;
    return 0;
}

void agent_free(struct agent *agent)
{
    if (!agent)
        return;
    release_window(agent);
    release_caches(agent);
    free(agent->sessions);
    free(agent->members);
    free(agent);
}

static size_t instance_of(struct agent *agent, const struct identity *identity)
{
    struct agent_window *window = &agent->window;
    const uint64_t key[] = {identity->cgroup_id, (uintptr_t)identity->service,
                            (uintptr_t)identity->commit};
    size_t known = agent->identities.count;
    size_t number = intern_add(&agent->identities, key, sizeof(key));

    if (number == known) {
        *ARRAY_PUSH(agent->members, known, agent->member_capacity) = (struct member){0};
        *ARRAY_PUSH(window->instances, window->count, window->capacity) =
            (struct agent_instance){*identity};
    }
    return number;
}

static bool has_own_profiler(const struct runtime *runtime, const char *type)
{
    return text_equal(type, "cpu") ? runtime_is_interpreter(runtime)
                                   : runtime->memory_sampler || runtime->recipe;
}

static void list_members(struct agent *agent, const struct cgroup *cgroup, const char *type)
{
    AUTO_PID_LIST pids = {0};
    bool has_instance = false;
    bool lacks_commit = false;

    if (!cgroup_list_processes(cgroup, &pids))
        strlist_addf_once(&agent->window.warnings,
                          "some processes are outside our pid namespace, and are left out: in a "
                          "container, share the host's (hostPID: true, or --pid=host)");

    AUTO_FREE uint32_t *groups = xcalloc(pids.count, sizeof(*groups));

    /* All groups first, since one may speak for another. */
    for (size_t i = 0; i < pids.count; i++)
        groups[i] = pids.pids[i] == getpid()
                        ? CGROUP_NO_GROUP
                        : discovery_group_of(agent->discovery,
                                             &(struct cgroup_process){pids.pids[i], cgroup->id});
    for (size_t i = 0; i < pids.count; i++) {
        struct identity identity;
        enum identity_state state =
            groups[i] == CGROUP_NO_GROUP
                ? IDENTITY_UNCLEAR
                : discovery_identify(agent->discovery, groups[i], &identity);
        const struct runtime *runtime = discovery_runtime_of(agent->discovery, pids.pids[i]);

        if ((!runtime || state == IDENTITY_NO_COMMIT) && procfs_is_hidden(pids.pids[i]))
            strlist_addf_once(&agent->window.warnings,
                              "some processes hide their environment and files from us: run as "
                              "their user, or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
        lacks_commit |= state == IDENTITY_NO_COMMIT;
        if (state != IDENTITY_KNOWN || !runtime)
            continue;

        size_t number = instance_of(agent, &identity);

        pid_list_add(&agent->members[number].pids, pids.pids[i]);
        agent->members[number].may_need_profiler |= has_own_profiler(runtime, type);
        has_instance = true;
    }
    agent->window.without_commit += lacks_commit && !has_instance;
}

static void open_session(struct agent *agent, struct typed_session *typed,
                         const struct cgroup_list *cgroups)
{
    AUTO_FREE int *fds = xcalloc(cgroups->count, sizeof(*fds));
    AUTO_STRLIST refusals = {0};
    struct cgroup_settings settings = {.sampler = agent->settings.fleet->sampler,
                                       .type = typed->type,
                                       .rate_hz = agent->settings.fleet->rate_hz,
                                       .cgroup_fds = fds,
                                       .symbols = agent->symbols,
                                       .choose_group = discovery_choose_group,
                                       .context = agent->discovery};

    for (size_t i = 0; i < cgroups->count; i++) {
        int fd = cgroups->items[i].is_target
                     ? open(cgroups->items[i].folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                     : -1;

        if (fd >= 0)
            fds[settings.cgroup_count++] = fd;
    }

    bool is_open =
        settings.cgroup_count && cgroup_session_open(&typed->session, &settings, &refusals);
    AUTO_FREE char *reasons = strlist_join(&refusals, ", and ");

    if (refusals.count && is_open)
        strlist_addf(&agent->window.warnings, "the %s sampler takes over, since %s",
                     typed->session.sampler->name, reasons);
    else if (refusals.count)
        strlist_addf(&agent->window.warnings,
                     "only the processes at a window's start and their children are sampled, "
                     "since %s",
                     reasons);
    while (settings.cgroup_count)
        close(fds[--settings.cgroup_count]);
}

/* NULL if no sampler follows whole cgroups for this type. */
static struct cgroup_session *session_for(struct agent *agent, const char *type,
                                          const struct cgroup_list *cgroups)
{
    uint64_t targets_hash = 0;
    size_t at = 0;

    /* A unit that has restarted has a new cgroup. */
    for (size_t i = 0; i < cgroups->count; i++)
        if (cgroups->items[i].is_target)
            targets_hash += hash_bytes(&cgroups->items[i].id, sizeof(uint64_t));
    if (targets_hash != agent->targets_hash)
        close_sessions(agent);
    agent->targets_hash = targets_hash;
    while (at < agent->session_count && !text_equal(agent->sessions[at].type, type))
        at++;
    if (at == agent->session_count) {
        *ARRAY_PUSH(agent->sessions, agent->session_count, agent->session_capacity) =
            (struct typed_session){type};
        if (!agent->settings.fleet->profiler)
            open_session(agent, &agent->sessions[at], cgroups);
    }
    return agent->sessions[at].session.sampler ? &agent->sessions[at].session : NULL;
}

/* Gives the numbers of the instances whose turn it is. */
static size_t choose_attached(struct agent *agent, const char *type, bool has_session,
                              size_t chosen[MOST_ATTACHED])
{
    size_t first = agent->turn;
    size_t count = 0;

    for (size_t i = 0; i < agent->window.count; i++) {
        size_t number = (first + i) % agent->window.count;
        struct member *member = &agent->members[number];

        member->needs_attaching =
            !has_session || (member->may_need_profiler && !agent->settings.fleet->sampler &&
                             has_own_profiler(runtime_detect(&member->pids), type));
        if (member->needs_attaching && count < MOST_ATTACHED) {
            chosen[count++] = number;
            agent->turn = number + 1;
        }
    }
    return count;
}

static int record_attached(struct agent *agent, const char *type, const size_t *chosen,
                           size_t count, struct error *err)
{
    AUTO_INSTANCE_LIST instances = {0};

    if (!count)
        return 0;
    if (!agent->fleet && fleet_new(&agent->fleet, agent->settings.fleet, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        const struct pid_list *pids = &agent->members[chosen[i]].pids;

        instance_list_add(
            &instances,
            &(struct instance){.name = agent->window.instances[chosen[i]].identity.instance,
                               .pid = pids->pids[0],
                               .members = pids});
    }

    struct fleet_window *results = fleet_record(agent->fleet, &instances, type);

    for (size_t i = 0; i < count; i++) {
        agent->window.instances[chosen[i]].result = results[i];
        results[i].profile = NULL;
    }
    return interrupt_check(err);
}

static void take_group(struct agent *agent, struct group_profile *group)
{
    struct identity identity;
    enum identity_state state = discovery_identify(agent->discovery, group->group, &identity);

    if (state == IDENTITY_UNCLEAR)
        agent->window.losses.unclear_samples += (uint64_t)profile_total(group->profile, 0);
    if (state != IDENTITY_KNOWN)
        return;

    size_t number = instance_of(agent, &identity);

    if (agent->members[number].needs_attaching)
        return;
    instance_profile_join(&agent->window.instances[number].result.profile, group->profile);
    group->profile = NULL;
}

static bool is_alone_in_cgroup(const struct agent_window *window, size_t number)
{
    for (size_t i = 0; i < window->count; i++)
        if (i != number &&
            window->instances[i].identity.cgroup_id == window->instances[number].identity.cgroup_id)
            return false;
    return true;
}

/* The cgroups at one end of a window, and what each had been charged by then. */
struct accounts {
    struct cgroup_list cgroups;
    int64_t *charged_ns; /* -1 if unknown, or if it is not all the cgroup's own */
    int64_t time_ns;
};

static void read_charges(struct accounts *accounts)
{
    const struct cgroup_list *cgroups = &accounts->cgroups;

    accounts->time_ns = clock_now_ns();
    accounts->charged_ns = xcalloc(cgroups->count, sizeof(*accounts->charged_ns));
    for (size_t i = 0; i < cgroups->count; i++)
        accounts->charged_ns[i] =
            cgroups->items[i].has_children ? -1 : cgroup_cpu_ns(&cgroups->items[i]);
}

static int64_t charge_of(const struct accounts *accounts, uint64_t id, int64_t if_absent)
{
    const struct cgroup *cgroup = cgroup_list_find(&accounts->cgroups, id);

    return cgroup ? accounts->charged_ns[cgroup - accounts->cgroups.items] : if_absent;
}

static void accounts_release(struct accounts *accounts)
{
    cgroup_list_release(&accounts->cgroups);
    free(accounts->charged_ns);
}

#define AUTO_ACCOUNTS __attribute__((cleanup(accounts_release))) struct accounts

static void complete_sampled(struct agent *agent, const char *sampler,
                             const struct accounts *before, const struct accounts *after)
{
    for (size_t i = 0; i < agent->window.count; i++) {
        struct agent_instance *instance = &agent->window.instances[i];
        struct profile *profile = instance->result.profile;

        if (!profile || agent->members[i].needs_attaching)
            continue;
        if (!agent->settings.fleet->sampler &&
            instance_profile_check_native(profile, &instance->result.error) < 0) {
            profile_free(profile);
            instance->result.profile = NULL;
            continue;
        }

        int64_t first_ns = charge_of(before, instance->identity.cgroup_id, 0);
        int64_t last_ns = charge_of(after, instance->identity.cgroup_id, -1);

        if (first_ns >= 0 && last_ns > first_ns && is_alone_in_cgroup(&agent->window, i))
            instance_profile_set_total(profile, (double)(last_ns - first_ns));
        profile->duration_ns = after->time_ns - before->time_ns;
        profile->start_ns = clock_wall_ns() - (clock_now_ns() - before->time_ns);
        profile->origin.sampler = sampler;
        profile->origin.instance = arena_strdup(&profile->arena, instance->identity.instance);
    }
}

static int end_session(struct agent *agent, struct cgroup_session *session,
                       const struct accounts *before, struct error *err)
{
    AUTO_ACCOUNTS after = {0};
    AUTO_STRLIST missing = {0};
    struct cgroup_window sampled = {0};

    if (cgroup_list_read(&after.cgroups, agent->settings.targets, &missing, err) < 0)
        return -1;
    read_charges(&after);
    if (session->sampler->end(session->state, &sampled, err) < 0)
        return -1;
    discovery_update(agent->discovery, &after.cgroups, &agent->window.warnings);
    for (size_t i = 0; i < sampled.count; i++)
        discovery_note_group(agent->discovery, sampled.items[i].group);
    for (size_t i = 0; i < sampled.count; i++)
        take_group(agent, &sampled.items[i]);
    complete_sampled(agent, session->sampler->name, before, &after);
    agent->window.losses.lost_samples = sampled.lost_samples;
    agent->window.losses.full_maps = sampled.full_maps;
    cgroup_window_release(&sampled);
    return 0;
}

static int record_members(struct agent *agent, const char *type, struct accounts *before,
                          struct error *err)
{
    struct cgroup_session *session = session_for(agent, type, &before->cgroups);
    size_t chosen[MOST_ATTACHED];
    size_t count = choose_attached(agent, type, session != NULL, chosen);

    if (session && session->sampler->begin(session->state, err) < 0)
        return -1;
    read_charges(before);
    if (record_attached(agent, type, chosen, count, err) < 0)
        return -1;

    int64_t left_ns = before->time_ns + agent->settings.fleet->window_ns - clock_now_ns();

    if (clock_sleep(MAX_OF(left_ns, 0), err) < 0)
        return -1;
    return session ? end_session(agent, session, before, err) : 0;
}

/* On a host, most instances are idle in most windows, and that is no failure. */
static void drop_idle(struct agent_window *window)
{
    size_t kept = 0;

    for (size_t i = 0; i < window->count; i++) {
        const struct fleet_window *result = &window->instances[i].result;

        if (result->profile ? profile_total(result->profile, 0) > 0 : *result->error.message)
            window->instances[kept++] = window->instances[i];
        else
            profile_free(result->profile);
    }
    window->count = kept;
}

int agent_record(struct agent *agent, const char *type, struct agent_window **window,
                 struct error *err)
{
    struct strlist *warnings = &agent->window.warnings;
    AUTO_ACCOUNTS before = {0};

    release_window(agent);
    renew_if_due(agent);
    if (cgroup_list_read(&before.cgroups, agent->settings.targets, warnings, err) < 0)
        return -1;
    if (!before.cgroups.count) {
        close_sessions(agent);
        error_set_kind(err, ERROR_UNREACHABLE, "%s",
                       warnings->count ? warnings->items[0] : "the cgroups are gone");
        return error_hint(err, "a unit has a cgroup only while it runs; /proc/PID/cgroup names "
                               "that of a process");
    }
    discovery_begin_window(agent->discovery);
    discovery_update(agent->discovery, &before.cgroups, warnings);
    for (size_t i = 0; i < before.cgroups.count; i++)
        list_members(agent, &before.cgroups.items[i], type);
    if (record_members(agent, type, &before, err) < 0) {
        /* One may still be sampling. */
        close_sessions(agent);
        return -1;
    }
    drop_idle(&agent->window);
    agent->window.losses.full_maps += discovery_take_overflows(agent->discovery);
    *window = &agent->window;
    return 0;
}
