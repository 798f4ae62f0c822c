#include "gate/agent/discovery.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gate/agent/build_list.h"
#include "gate/agent/containers.h"
#include "record/elf/elf_file.h"
#include "util/file.h"
#include "util/procfs.h"
#include "util/text.h"

#define FROM_VARIABLE "env:"
#define FROM_LABEL "label:"
#define NO_NEXT UINT32_MAX

enum { MOST_SOURCES = 8, MOST_GROUPS = 8192, LONGEST_VALUE = 256, SHORT_CONTAINER_ID = 12 };
enum field { FIELD_SERVICE, FIELD_COMMIT, FIELD_COUNT };

static const char *const field_names[FIELD_COUNT] = {"service", "commit"};
static const char *const usual_sources[FIELD_COUNT][MOST_SOURCES] = {
    {"env:PROFDUEL_SERVICE", "env:OTEL_SERVICE_NAME", "label:app.kubernetes.io/name",
     "label:com.docker.compose.service"},
    {"env:PROFDUEL_COMMIT", "label:org.opencontainers.image.revision"},
};

static int check_source(const char *source, struct error *err)
{
    if (text_matches(FROM_VARIABLE "?*", source) || text_matches(FROM_LABEL "?*", source))
        return 0;
    return error_set(err, "it must be env:NAME or label:NAME");
}

#define FIELD(name) .offset = offsetof(struct discovery_options, name)

const struct option discovery_flags[] = {
    {.name = "service-from",
     .type = OPTION_LIST,
     FIELD(service_from),
     .placeholder = "SOURCE",
     .check = check_source,
     .help = "Where a cgroup's processes name their service: env:NAME or label:NAME",
     .example = "label:app"},
    {.name = "commit-from",
     .type = OPTION_LIST,
     FIELD(commit_from),
     .placeholder = "SOURCE",
     .check = check_source,
     .help = "Where they name their commit; the first source that has one counts",
     .example = "env:GIT_SHA"},
    {.name = "containers",
     .type = OPTION_TEXT,
     FIELD(containers),
     .placeholder = "COMMAND",
     .help = "A shell command that prints the pods or containers as JSON, for their labels",
     .example = "docker ps -q | xargs -r docker inspect"},
    {.name = "builds",
     .type = OPTION_TEXT,
     FIELD(builds),
     .placeholder = "FILE",
     .help = "A file with lines of BUILD-ID COMMIT [SERVICE], read again for each window",
     .example = "/etc/profduel/builds"},
    {0},
};

/* What the processes of a group have in common. Texts are compared by address. */
struct group_key {
    uint64_t cgroup_id;
    const char *build_id; /* only with a list of builds */
    const char *variables[FIELD_COUNT][MOST_SOURCES];
};

struct group {
    struct group_key key;
    uint32_t next; /* in the same cgroup */
    uint64_t last_window;
};

struct known_cgroup {
    const char *path; /* NULL if it was gone before we saw it */
    const char *container_id;
    const char *unit;
    uint32_t first_group;
    int times_unlisted; /* by the command that lists the containers */
};

struct executable {
    const struct runtime *runtime;
    const char *build_id;
};

struct discovery {
    const struct discovery_options *options;
    const struct discovery_defaults *defaults;
    const char *sources[FIELD_COUNT][MOST_SOURCES];
    char host[HOST_NAME_MAX + 1];

    pthread_mutex_t lock; /* of all below */
    struct intern_table texts;
    struct intern_table group_keys, cgroup_ids, executable_ids;
    struct group *groups;
    struct known_cgroup *cgroups;
    struct executable *executables;
    size_t group_capacity, cgroup_capacity, executable_capacity;
    json_t *containers;
    json_t *builds;
    uint64_t window;
    uint64_t overflows;
    bool is_outdated;
};

int discovery_check_options(const struct discovery_options *options, struct error *err)
{
    const struct strlist *lists[] = {&options->service_from, &options->commit_from};

    for (size_t field = 0; field < FIELD_COUNT; field++) {
        if (lists[field]->count > MOST_SOURCES)
            return error_set(err, "--%s-from may be given at most %d times", field_names[field],
                             MOST_SOURCES);
        for (size_t i = 0; i < lists[field]->count && !options->containers; i++) {
            if (text_starts_with(lists[field]->items[i], FROM_LABEL)) {
                error_set(err, "there is no way to read %s", lists[field]->items[i]);
                return error_hint(err, "give --containers a command that lists them");
            }
        }
    }

    json_t *builds = json_object();
    int status = options->builds ? build_list_read(builds, options->builds, err) : 0;

    json_decref(builds);
    return status;
}

struct discovery *discovery_new(const struct discovery_options *options,
                                const struct discovery_defaults *defaults)
{
    const struct strlist *lists[] = {&options->service_from, &options->commit_from};
    struct discovery *discovery = xcalloc(1, sizeof(*discovery));

    discovery->options = options;
    discovery->defaults = defaults;
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        if (!lists[field]->count)
            memcpy(discovery->sources[field], usual_sources[field], sizeof(*usual_sources));
        for (size_t i = 0; i < lists[field]->count; i++)
            discovery->sources[field][i] = lists[field]->items[i];
    }
    gethostname(discovery->host, sizeof(discovery->host) - 1);
    pthread_mutex_init(&discovery->lock, NULL);
    discovery->containers = json_object();
    return discovery;
}

void discovery_free(struct discovery *discovery)
{
    if (!discovery)
        return;
    intern_release(&discovery->texts);
    intern_release(&discovery->group_keys);
    intern_release(&discovery->cgroup_ids);
    intern_release(&discovery->executable_ids);
    free(discovery->groups);
    free(discovery->cgroups);
    free(discovery->executables);
    json_decref(discovery->containers);
    json_decref(discovery->builds);
    pthread_mutex_destroy(&discovery->lock);
    free(discovery);
}

/* An empty text says as little as none. */
static const char *keep(struct discovery *discovery, const char *text)
{
    if (!text || !*text)
        return NULL;

    uint32_t number = intern_add(&discovery->texts, text, strnlen(text, LONGEST_VALUE));

    return discovery->texts.keys[number].bytes;
}

static struct known_cgroup *cgroup_of(struct discovery *discovery, uint64_t id)
{
    size_t known = discovery->cgroup_ids.count;
    uint32_t number = intern_add(&discovery->cgroup_ids, &id, sizeof(id));

    if (number == known)
        *ARRAY_PUSH(discovery->cgroups, known, discovery->cgroup_capacity) =
            (struct known_cgroup){.first_group = NO_NEXT};
    return &discovery->cgroups[number];
}

static void set_path(struct discovery *discovery, struct known_cgroup *cgroup, const char *path)
{
    if (cgroup->path || !path)
        return;

    AUTO_FREE char *container_id = cgroup_container_id(path);
    AUTO_FREE char *unit = cgroup_unit_name(path);

    cgroup->path = arena_strdup(&discovery->texts.arena, path);
    cgroup->container_id = keep(discovery, container_id);
    cgroup->unit = container_id ? NULL : keep(discovery, unit);
}

static const json_t *container_of(const struct discovery *discovery,
                                  const struct known_cgroup *cgroup)
{
    return cgroup->container_id ? json_object_get(discovery->containers, cgroup->container_id)
                                : NULL;
}

/* A pod's status lags behind its containers, and never lists the one that holds its namespaces. */
static bool awaits_labels(const struct discovery *discovery, const struct known_cgroup *cgroup)
{
    enum { MOST_TIMES_UNLISTED = 3 };

    return discovery->options->containers && cgroup->container_id &&
           !container_of(discovery, cgroup) && cgroup->times_unlisted < MOST_TIMES_UNLISTED;
}

void discovery_begin_window(struct discovery *discovery)
{
    pthread_mutex_lock(&discovery->lock);
    discovery->window++;
    pthread_mutex_unlock(&discovery->lock);
}

static void warn(struct strlist *warnings, const struct error *problem)
{
    strlist_addf_once(warnings, *problem->hint ? "%s: %s" : "%s%s", problem->message,
                      problem->hint);
}

static void update_containers(struct discovery *discovery, struct strlist *warnings)
{
    AUTO_STRLIST labels = {0};
    json_t *listed = json_object();
    struct error problem;

    for (size_t field = 0; field < FIELD_COUNT; field++)
        for (size_t i = 0; i < MOST_SOURCES && discovery->sources[field][i]; i++)
            if (text_starts_with(discovery->sources[field][i], FROM_LABEL))
                strlist_add(&labels, text_after(discovery->sources[field][i], FROM_LABEL));
    if (containers_ask(listed, discovery->options->containers, &labels, &problem) < 0) {
        warn(warnings, &problem);
    } else {
        pthread_mutex_lock(&discovery->lock);
        json_object_update(discovery->containers, listed);
        for (size_t i = 0; i < discovery->cgroup_ids.count; i++)
            if (awaits_labels(discovery, &discovery->cgroups[i]))
                discovery->cgroups[i].times_unlisted++;
        pthread_mutex_unlock(&discovery->lock);
    }
    json_decref(listed);
}

static void update_builds(struct discovery *discovery, struct strlist *warnings)
{
    json_t *builds = json_object();
    struct error problem;

    if (build_list_read(builds, discovery->options->builds, &problem) < 0) {
        warn(warnings, &problem);
        json_decref(builds);
        return;
    }
    pthread_mutex_lock(&discovery->lock);
    discovery->is_outdated |= discovery->builds && !json_equal(discovery->builds, builds);
    json_decref(discovery->builds);
    discovery->builds = builds;
    pthread_mutex_unlock(&discovery->lock);
}

void discovery_update(struct discovery *discovery, const struct cgroup_list *cgroups,
                      struct strlist *warnings)
{
    bool has_new_containers = false;

    pthread_mutex_lock(&discovery->lock);
    for (size_t i = 0; i < cgroups->count; i++)
        set_path(discovery, cgroup_of(discovery, cgroups->items[i].id), cgroups->items[i].folder);
    for (size_t i = 0; i < discovery->cgroup_ids.count; i++)
        has_new_containers |= awaits_labels(discovery, &discovery->cgroups[i]);
    pthread_mutex_unlock(&discovery->lock);
    if (has_new_containers)
        update_containers(discovery, warnings);
    if (discovery->options->builds)
        update_builds(discovery, warnings);
}

bool discovery_is_stale(struct discovery *discovery)
{
    pthread_mutex_lock(&discovery->lock);

    bool is_stale = discovery->is_outdated || discovery->group_keys.count > MOST_GROUPS / 2;

    pthread_mutex_unlock(&discovery->lock);
    return is_stale;
}

/* NULL if the process is gone or hidden. */
static struct executable *executable_of(struct discovery *discovery, pid_t pid)
{
    AUTO_FREE char *link = xasprintf("/proc/%d/exe", pid);
    struct elf_file file;
    struct stat status;

    if (stat(link, &status) < 0)
        return NULL;

    const uint64_t id[] = {status.st_dev, status.st_ino, (uint64_t)status.st_ctim.tv_sec,
                           (uint64_t)status.st_ctim.tv_nsec};
    uint32_t number = intern_find(&discovery->executable_ids, id, sizeof(id));

    if (number != INTERN_ABSENT)
        return &discovery->executables[number];

    size_t known = discovery->executable_ids.count;

    if (!elf_file_adopt(&file, elf_file_open_regular(link)))
        return NULL;

    struct stat opened;
    struct build_id build_id = elf_file_build_id(&file);
    /* The process may have gone on to another program between the two looks. */
    bool is_same = fstat(file.fd, &opened) == 0 && opened.st_dev == status.st_dev &&
                   opened.st_ino == status.st_ino;

    elf_file_close(&file);
    if (!is_same)
        return NULL;
    intern_add(&discovery->executable_ids, id, sizeof(id));
    *ARRAY_PUSH(discovery->executables, known, discovery->executable_capacity) =
        (struct executable){.build_id = keep(discovery, build_id.hex)};
    return &discovery->executables[known - 1];
}

const struct runtime *discovery_runtime_of(struct discovery *discovery, pid_t pid)
{
    pthread_mutex_lock(&discovery->lock);

    struct executable *executable = executable_of(discovery, pid);

    if (executable && !executable->runtime)
        executable->runtime = runtime_of_process(pid);

    const struct runtime *runtime = executable ? executable->runtime : NULL;

    pthread_mutex_unlock(&discovery->lock);
    return runtime;
}

/* Nothing else of the environment is kept: it holds the service's secrets. */
static void read_variables(struct discovery *discovery, pid_t pid, struct group_key *key)
{
    AUTO_BUFFER entries = {0};

    procfs_read(pid, "environ", &entries);
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        for (size_t i = 0; i < MOST_SOURCES && discovery->sources[field][i]; i++) {
            const char *name = text_after(discovery->sources[field][i], FROM_VARIABLE);

            if (name)
                key->variables[field][i] = keep(discovery, procfs_find_variable(&entries, name));
        }
    }
}

static uint32_t find_group(struct discovery *discovery, const struct cgroup_process *process)
{
    struct group_key key = {.cgroup_id = process->cgroup_id};
    size_t known = discovery->group_keys.count;

    if (known == MOST_GROUPS) {
        discovery->overflows++;
        return CGROUP_NO_GROUP;
    }
    read_variables(discovery, process->pid, &key);
    if (discovery->options->builds) {
        const struct executable *executable =
            process->build_id && *process->build_id ? NULL : executable_of(discovery, process->pid);

        key.build_id = executable ? executable->build_id : keep(discovery, process->build_id);
    }

    struct known_cgroup *cgroup = cgroup_of(discovery, process->cgroup_id);
    AUTO_FREE char *path = cgroup->path ? NULL : cgroup_path_of_process(process->pid);
    uint32_t number = intern_add(&discovery->group_keys, &key, sizeof(key));

    set_path(discovery, cgroup, path);
    if (number == known) {
        *ARRAY_PUSH(discovery->groups, known, discovery->group_capacity) =
            (struct group){key, cgroup->first_group};
        cgroup->first_group = number;
    }
    discovery->groups[number].last_window = discovery->window;
    return number;
}

static bool contradict(const struct group_key *a, const struct group_key *b)
{
    for (size_t field = 0; field < FIELD_COUNT; field++)
        for (size_t i = 0; i < MOST_SOURCES; i++)
            if (a->variables[field][i] && b->variables[field][i] &&
                a->variables[field][i] != b->variables[field][i])
                return true;
    return false;
}

/*
 * A process may have ended before we read its environment, or have written its title over it.
 * False if the others in its cgroup disagree.
 */
static bool find_variable(struct discovery *discovery, const struct group_key *key,
                          enum field field, size_t source, const char **value)
{
    *value = key->variables[field][source];
    if (*value)
        return true;
    for (uint32_t i = cgroup_of(discovery, key->cgroup_id)->first_group; i != NO_NEXT;
         i = discovery->groups[i].next) {
        const struct group *other = &discovery->groups[i];
        const char *theirs = other->key.variables[field][source];

        if (!theirs || other->last_window != discovery->window || contradict(key, &other->key))
            continue;
        if (*value && *value != theirs)
            return false;
        *value = theirs;
    }
    return true;
}

/* Gives NULL if no source has it. False if it is unclear. */
static bool find_field(struct discovery *discovery, const struct group_key *key, enum field field,
                       const char **value)
{
    const json_t *build = key->build_id ? json_object_get(discovery->builds, key->build_id) : NULL;
    const json_t *labels =
        json_object_get(container_of(discovery, cgroup_of(discovery, key->cgroup_id)), "labels");

    *value = keep(discovery, json_get_text(build, field_names[field]));
    for (size_t i = 0; !*value && i < MOST_SOURCES && discovery->sources[field][i]; i++) {
        const char *label = text_after(discovery->sources[field][i], FROM_LABEL);

        if (label)
            *value = keep(discovery, json_get_text(labels, label));
        else if (!find_variable(discovery, key, field, i, value))
            return false;
    }
    return true;
}

static const char *name_instance(struct discovery *discovery, const struct known_cgroup *cgroup)
{
    const char *listed = keep(discovery, json_get_text(container_of(discovery, cgroup), "name"));
    AUTO_FREE char *name =
        cgroup->container_id
            ? xasprintf("%s-%.*s", discovery->host, SHORT_CONTAINER_ID, cgroup->container_id)
            : xasprintf("%s-%s", discovery->host, path_name(cgroup->path));

    return listed ? listed : keep(discovery, name);
}

static enum identity_state identify(struct discovery *discovery, uint32_t group,
                                    struct identity *identity)
{
    const struct discovery_defaults *defaults = discovery->defaults;
    const struct group_key *key = &discovery->groups[group].key;
    const struct known_cgroup *cgroup = cgroup_of(discovery, key->cgroup_id);

    *identity = (struct identity){key->cgroup_id, keep(discovery, defaults->forced_service)};
    if (!cgroup->path || !find_field(discovery, key, FIELD_COMMIT, &identity->commit) ||
        (!identity->service && !find_field(discovery, key, FIELD_SERVICE, &identity->service)))
        return IDENTITY_UNCLEAR;
    if (!identity->service)
        identity->service = keep(discovery, defaults->service ? defaults->service : cgroup->unit);
    if (!identity->service)
        identity->service = keep(discovery, "default");
    identity->instance = name_instance(discovery, cgroup);
    return identity->commit || defaults->has_commit ? IDENTITY_KNOWN : IDENTITY_NO_COMMIT;
}

uint32_t discovery_group_of(struct discovery *discovery, const struct cgroup_process *process)
{
    pthread_mutex_lock(&discovery->lock);

    uint32_t group = find_group(discovery, process);

    pthread_mutex_unlock(&discovery->lock);
    return group;
}

uint32_t discovery_choose_group(void *opaque, const struct cgroup_process *process)
{
    struct discovery *discovery = opaque;
    struct identity identity;

    if (process->pid <= 0 || process->pid == getpid())
        return CGROUP_NO_GROUP;
    pthread_mutex_lock(&discovery->lock);

    uint32_t group = find_group(discovery, process);

    /* Naming the code of all else on a host would cost the most memory. */
    if (group != CGROUP_NO_GROUP && identify(discovery, group, &identity) == IDENTITY_NO_COMMIT &&
        !awaits_labels(discovery, cgroup_of(discovery, process->cgroup_id)))
        group = CGROUP_NO_GROUP;
    pthread_mutex_unlock(&discovery->lock);
    return group;
}

void discovery_note_group(struct discovery *discovery, uint32_t group)
{
    pthread_mutex_lock(&discovery->lock);
    discovery->groups[group].last_window = discovery->window;
    pthread_mutex_unlock(&discovery->lock);
}

enum identity_state discovery_identify(struct discovery *discovery, uint32_t group,
                                       struct identity *identity)
{
    pthread_mutex_lock(&discovery->lock);

    enum identity_state state = identify(discovery, group, identity);

    pthread_mutex_unlock(&discovery->lock);
    return state;
}

uint64_t discovery_take_overflows(struct discovery *discovery)
{
    pthread_mutex_lock(&discovery->lock);

    uint64_t count = discovery->overflows;

    discovery->overflows = 0;
    pthread_mutex_unlock(&discovery->lock);
    return count;
}
