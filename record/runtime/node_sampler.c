/* JavaScript's own function names, from V8's profilers, worked by node_agent.js. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/runtime/agent.h"
#include "record/runtime/combine.h"
#include "record/runtime/io_time.h"
#include "record/runtime/node_attach.h"
#include "record/runtime/node_profile.h"
#include "record/runtime/runtime.h"
#include "util/clock.h"
#include "util/embed.h"
#include "util/file.h"
#include "util/json.h"
#include "util/patterns.h"
#include "util/procfs.h"
#include "util/sockets.h"
#include "util/text.h"

#define AGENT_NAME "profduel-agent.cjs"
#define GREETING "ready\n"
#define ANSWER_TIMEOUT_NS (30 * NS_PER_SECOND)
/* A launcher may sit in spawnSync() for as long as the service runs. */
#define LAUNCHER_TIMEOUT_NS (300 * NS_PER_MS)
#define POLL_NS (5 * NS_PER_MS)

EMBED_TEXT(node_agent, "record/runtime/node_agent.js");
EMBED_TEXT(node_profiler, "record/runtime/node_profiler.js");
EMBED_TEXT(node_promises, "record/runtime/node_promises.js");

struct link {
    pid_t pid;
    int fd;
};

struct session {
    char *folder;
    char *window_path; /* exists during a window, so that a new worker joins in */
    const char *type;
    int64_t period_ns;
    bool is_whole_run;
    bool is_replay;
    struct script_cache *scripts;
    struct pid_list roots; /* of the window */
    struct io_time io_time;
    struct strlist service_ports; /* from before any inspector was opened */
    struct link *links;
    size_t link_count;
    size_t link_capacity;
};

/* The agent's source with a call that starts it at `place`: a "folder" or a "socket". */
static char *agent_source(const struct session *session, const char *place, const char *path)
{
    json_t *settings = json_object();
    struct buffer source = {0};

    json_put_text(settings, "type", session->type);
    json_put_number(settings, "intervalMicroseconds", (double)session->period_ns / NS_PER_US);
    json_put_text(settings, place, path);
    json_put_flag(settings, "isReplay", session->is_replay);
    json_put_flag(settings, "collectsFirst",
                  text_equal(session->type, "cpu") && session->is_replay &&
                      !session->is_whole_run && text_equal(place, "folder"));
    /* Promise hooks slow a service for good, so its users meet them only if waits are asked for. */
    json_put_flag(
        settings, "tracksPromises",
        text_equal(session->type, "waiting") ||
            (text_equal(session->type, "cpu") && (session->is_replay || session->is_whole_run)));
    buffer_printf(&source, "%s%s%sprofduelAgent(require, ", node_profiler, node_promises,
                  node_agent);
    json_add_document(&source, settings);
    buffer_add_text(&source, ", startProfiler, trackPromises);\n");
    /* An attached agent has no file, and its frames are known by this name. */
    buffer_add_text(&source, text_equal(place, "socket") ? "//# sourceURL=" AGENT_NAME "\n" : "");
    json_decref(settings);
    return buffer_detach(&source);
}

static int preload_agent(const struct session *session, struct strlist *environment,
                         struct error *err)
{
    AUTO_FREE char *path = path_join(session->folder, AGENT_NAME);
    AUTO_FREE char *source = agent_source(session, "folder", session->folder);
    AUTO_FREE char *option = xasprintf("--require \"%s\"", path);

    environment_prepend(environment, "NODE_OPTIONS", option, ' ');
    if (session->is_whole_run && file_write(session->window_path, "", 0, err) < 0)
        return -1;
    return file_write(path, source, strlen(source), err);
}

static void drop_links(struct session *session)
{
    while (session->link_count)
        close(session->links[--session->link_count].fd);
}

static void close_session(void *state)
{
    struct session *session = state;

    drop_links(session);
    strlist_release(&session->service_ports);
    pid_list_release(&session->roots);
    io_time_release(&session->io_time);
    script_cache_free(session->scripts);
    free(session->links);
    free(session->window_path);
    free(session->folder);
    free(session);
}

static int open_session(void **out, const struct record_settings *settings,
                        struct strlist *environment, struct error *err)
{
    struct session *session = xmalloc(sizeof(*session));

    *session = (struct session){
        .folder = xstrdup(settings->scratch),
        .window_path = path_join(settings->scratch, "window"),
        .type = settings->type,
        .is_whole_run = settings->is_whole_run,
        .is_replay = settings->is_replay,
        .scripts = script_cache_new(),
        .period_ns = NS_PER_SECOND / settings->rate_hz / NS_PER_US * NS_PER_US,
    };
    if (environment && preload_agent(session, environment, err) < 0) {
        close_session(session);
        return -1;
    }
    *out = session;
    return 0;
}

static char *preloaded_socket(const struct session *session, pid_t pid)
{
    return xasprintf("%s/%d.socket", session->folder, procfs_inner_pid(pid));
}

/* Gives our path to the agent's socket, after putting an agent there if the process has none. */
static int find_agent(const struct session *session, pid_t pid, char **socket_path,
                      struct error *err)
{
    AUTO_FREE char *options = procfs_variable(pid, "NODE_OPTIONS");
    AUTO_FREE char *preloaded = preloaded_socket(session, pid);

    /* Setting process.title wipes the environment that /proc shows. */
    if (file_exists(preloaded) || (options && strstr(options, session->folder))) {
        *socket_path = xstrdup(preloaded);
        return 0;
    }

    AUTO_FREE char *name = agent_unique_name();
    AUTO_FREE char *their_path = path_join("/tmp", name);
    AUTO_FREE char *source = agent_source(session, "socket", their_path);

    if (node_attach(pid, &session->service_ports, source, NODE_BETWEEN_TASKS, session->folder,
                    err) < 0)
        return -1;
    *socket_path = procfs_tmp_path(pid, name);
    return 0;
}

static bool has_children(pid_t pid)
{
    AUTO_PID_LIST family = {0};

    pid_list_add(&family, pid);
    proctree_add_descendants(&family);
    return family.count > 1;
}

static int link_to(struct session *session, pid_t pid, bool may_be_launcher, struct error *err)
{
    int64_t deadline = clock_now_ns() + ANSWER_TIMEOUT_NS;
    AUTO_FREE char *socket_path = NULL;
    AUTO_BUFFER greeting = {0};
    int fd;

    if (find_agent(session, pid, &socket_path, err) < 0)
        return -1;

    /* It will see the window and start by itself. */
    bool is_starting = text_starts_with(socket_path, session->folder) && !file_exists(socket_path);

    while ((fd = agent_connect(socket_path, err)) < 0)
        if (!proctree_is_alive(pid) || clock_now_ns() > deadline || clock_sleep(POLL_NS, err) < 0)
            return -1;
    if (!is_starting &&
        agent_receive(fd, true, may_be_launcher ? LAUNCHER_TIMEOUT_NS : ANSWER_TIMEOUT_NS,
                      &greeting, err) < 0) {
        close(fd);
        return may_be_launcher ? 0 : -1;
    }
    *ARRAY_PUSH(session->links, session->link_count, session->link_capacity) =
        (struct link){.pid = pid, .fd = fd};
    return 0;
}

static int begin(void *state, const struct record_target *target, struct error *err)
{
    struct session *session = state;
    AUTO_PID_LIST nodes = {0};

    /* A command's agents start by themselves, and a script may never get to greet us. */
    if (session->is_whole_run) {
        for (size_t i = 0; i < target->pids->count; i++)
            pid_list_add(&session->roots, target->pids->pids[i]);
        io_time_begin(&session->io_time, target->pids);
        return 0;
    }
    if (file_write(session->window_path, "", 0, err) < 0 ||
        runtime_find_processes("node", target, &nodes, err) < 0)
        return -1;

    pid_t server = runtime_main_process(&nodes);

    for (size_t i = 0; i < nodes.count; i++)
        sockets_list_ports(nodes.pids[i], &session->service_ports);

    for (size_t i = 0; i < nodes.count; i++) {
        pid_t pid = nodes.pids[i];

        if (link_to(session, pid, pid != server && has_children(pid), err) < 0 &&
            proctree_is_alive(pid))
            return error_wrap(err, "cannot start the profiler of Node process %d", pid);
    }
    io_time_begin(&session->io_time, &nodes);
    return 0;
}

/* A process or a worker thread that ended during the window has left its profile in the folder. */
static int add_saved_profiles(const struct session *session, struct combiner *window,
                              struct error *err)
{
    AUTO_STRLIST paths = {0};

    if (folder_list(session->folder, &paths, err) < 0)
        return -1;
    for (size_t i = 0; i < paths.count; i++) {
        AUTO_BUFFER json = {0};

        if (!text_ends_with(paths.items[i], ".profile"))
            continue;
        if (file_read(paths.items[i], &json, err) < 0 ||
            node_profile_add(window, buffer_text(&json), 0, AGENT_NAME, session->scripts, err) < 0)
            return -1;
        unlink(paths.items[i]);
    }
    return 0;
}

static int add_answers(const struct session *session, struct combiner *window, struct error *err)
{
    struct error ignored;

    for (size_t i = 0; i < session->link_count; i++)
        agent_send(session->links[i].fd, "\n", 1, &ignored);
    for (size_t i = 0; i < session->link_count; i++) {
        const struct link *link = &session->links[i];
        AUTO_BUFFER json = {0};
        int status = agent_receive(link->fd, false, ANSWER_TIMEOUT_NS, &json, err);

        const char *answer = buffer_text(&json);

        if (text_starts_with(answer, GREETING))
            answer += strlen(GREETING);
        if (status == 0 && *answer)
            status = node_profile_add(window, answer, link->pid, AGENT_NAME, session->scripts, err);
        if (status < 0 && err->kind == ERROR_UNREACHABLE)
            error_record_hint(err, "it can answer only when its event loop turns");
        if (status < 0 && proctree_is_alive(link->pid))
            return error_wrap(err, "no profile from Node process %d", link->pid);
    }
    return 0;
}

static bool is_linked(const struct session *session, pid_t pid)
{
    for (size_t i = 0; i < session->link_count; i++)
        if (session->links[i].pid == pid)
            return true;
    return false;
}

/* The inspector gets through to a script whose event loop does not turn. */
static int demand_profile(const struct session *session, pid_t pid, struct error *err)
{
    AUTO_STRLIST ports = {0};

    sockets_list_ports(pid, &ports);
    if (node_attach(pid, &ports, "process[Symbol.for('profduel')].saveProfile()", NODE_AT_ONCE,
                    session->folder, err) < 0 &&
        proctree_is_alive(pid))
        return error_wrap(err, "no profile from Node process %d, which is busy", pid);
    return 0;
}

/* Processes that started during the window have been profiling ever since. */
static int link_to_newcomers(struct session *session, struct error *err)
{
    AUTO_PID_LIST family = {0};
    struct error ignored;

    for (size_t i = 0; i < session->roots.count; i++)
        pid_list_add(&family, session->roots.pids[i]);
    for (size_t i = 0; i < session->link_count; i++)
        pid_list_add(&family, session->links[i].pid);
    proctree_add_descendants(&family);
    for (size_t i = 0; i < family.count; i++) {
        pid_t pid = family.pids[i];
        AUTO_FREE char *socket_path = preloaded_socket(session, pid);

        if (is_linked(session, pid) || !proctree_is_alive(pid) || !file_exists(socket_path))
            continue;
        link_to(session, pid, true, &ignored);
        if (session->is_whole_run && !is_linked(session, pid) && !has_children(pid) &&
            demand_profile(session, pid, err) < 0)
            return -1;
    }
    return 0;
}

static bool is_native_io(const struct profile_function *leaf)
{
    static const char *const names[] = {"write*", "send*", "shutdown", "close", "(program)", NULL};

    return !*leaf->file && patterns_match(names, leaf->name);
}

static int end(void *state, struct profile_list *windows, struct error *err)
{
    struct session *session = state;
    AUTO_COMBINER window = {0};

    node_profile_init_window(&window, session->type, session->period_ns);
    io_time_end(&session->io_time);
    if (link_to_newcomers(session, err) < 0 || add_answers(session, &window, err) < 0 ||
        add_saved_profiles(session, &window, err) < 0)
        return -1;
    unlink(session->window_path);
    drop_links(session);
    io_time_correct(&session->io_time, window.profile, IO_IS_THE_REST, is_native_io);
    profile_list_add(windows, combiner_finish(&window));
    return 0;
}

const struct sampler node_sampler = {
    .name = "node",
    .summary = "V8's own profilers, in every Node process",
    .types = (const char *const[]){"cpu", "alloc", "heap", "waiting", NULL},
    .highest_rate_hz = 999,
    .uncounted_threads = (const char *const[]){"v8:Prof*", NULL},
    .upsets_jit = true,
    .open = open_session,
    .begin = begin,
    .end = end,
    .close = close_session,
};
