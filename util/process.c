#include "util/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/secret.h"
#include "util/supervisor.h"

#define LOOK_FOR_SIGNAL_NS (100 * NS_PER_MS)
enum { EVENT_COUNT = SUPERVISOR_TREE_ENDED + 1, SIGNAL_EXIT_BASE = 128 };

struct process {
    char *name;
    pid_t supervisor;
    int link;
    int log;
    bool seen[EVENT_COUNT];
    int64_t values[EVENT_COUNT];
};

static bool names_same_variable(const char *a, const char *b)
{
    size_t length = strcspn(a, "=");

    return length == strcspn(b, "=") && strncmp(a, b, length) == 0;
}

static bool is_changed_from(const struct strlist *changes, size_t first, const char *entry)
{
    for (size_t i = first; changes && i < changes->count; i++)
        if (names_same_variable(changes->items[i], entry))
            return true;
    return false;
}

static void build_environment(const struct strlist *changes, struct strlist *environment)
{
    for (char **entry = environ; *entry; entry++)
        if (!secret_is_entry(*entry) && !is_changed_from(changes, 0, *entry))
            strlist_add(environment, *entry);
    for (size_t i = 0; changes && i < changes->count; i++)
        if (strchr(changes->items[i], '=') && !is_changed_from(changes, i + 1, changes->items[i]))
            strlist_add(environment, changes->items[i]);
}

/* A negative time-out means no limit. */
static bool await_event(struct process *process, enum supervisor_event event, int64_t timeout_ns)
{
    int64_t deadline = clock_now_ns() + timeout_ns;

    while (!process->seen[event]) {
        struct pollfd link = {.fd = process->link, .events = POLLIN};
        struct supervisor_message message;
        int64_t left_ms = (deadline - clock_now_ns() + NS_PER_MS - 1) / NS_PER_MS;
        int ready = poll(&link, 1, timeout_ns < 0 ? -1 : (int)CLAMP(left_ms, 0, INT32_MAX));

        if (ready == 0)
            return false;
        if (ready < 0)
            continue;
        if (recv(process->link, &message, sizeof(message), 0) == sizeof(message)) {
            process->seen[message.event] = true;
            process->values[message.event] = message.value;
            continue;
        }
        /* The supervisor is gone, and took the first process along. */
        if (!process->seen[SUPERVISOR_FIRST_ENDED])
            process->values[SUPERVISOR_FIRST_ENDED] = SIGKILL;
        memset(process->seen, true, sizeof(process->seen));
    }
    return true;
}

static int fork_supervisor(struct process *process, struct supervisor_job *job, struct error *err)
{
    int links[2];
    sigset_t all;
    sigset_t before;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, links) < 0)
        return error_errno(err, "cannot make a socket");
    process->link = links[0];
    job->link = links[1];
    /* The supervisor keeps every signal blocked, from its first instruction. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    process->supervisor = fork();
    if (process->supervisor == 0)
        supervisor_main(job);

    int number = errno;

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(links[1]);
    if (process->supervisor > 0) {
        await_event(process, SUPERVISOR_FORKED, -1);
        if (process_pid(process) > 0)
            return 0;
        number = -process_pid(process);
    }
    errno = number;
    return error_errno(err, "cannot fork");
}

static int launch(struct process *process, const struct process_spec *spec, int stdout_fd,
                  struct error *err)
{
    const char *const shell[] = {"/bin/sh", "-c", spec->script, NULL};
    const char *const *words = spec->script ? shell : spec->argv;
    AUTO_FREE char *program =
        strchr(words[0], '/') ? xstrdup(words[0]) : path_find_program(words[0]);
    AUTO_STRLIST argv = {0};
    AUTO_STRLIST environment = {0};

    if (!program)
        return error_set_kind(err, ERROR_NOT_FOUND, "there is no program '%s' on PATH", words[0]);
    if (spec->folder && !folder_exists(spec->folder))
        return error_set(err, "there is no folder '%s' to run '%s' in", spec->folder,
                         process->name);
    for (; *words; words++)
        strlist_add(&argv, *words);
    build_environment(spec->environment, &environment);

    int null_fd = spec->keep_stdin ? -1 : open("/dev/null", O_RDONLY | O_CLOEXEC);
    struct supervisor_job job = {
        .program = program,
        .argv = argv.items,
        .environment = environment.items,
        .folder = spec->folder,
        .standard_fds = {null_fd, stdout_fd >= 0 ? stdout_fd : process->log, process->log},
    };
    int status = fork_supervisor(process, &job, err);

    if (null_fd >= 0)
        close(null_fd);
    return status < 0 || spec->held ? status : process_resume(process, err);
}

static int start(struct process **out, const struct process_spec *spec, bool needs_log,
                 int stdout_fd, struct error *err)
{
    struct process *process = xmalloc(sizeof(*process));
    int status = 0;

    *process = (struct process){
        .name = xstrdup(spec->script ? spec->script : spec->argv[0]), .link = -1, .log = -1};
    if (spec->log_path)
        process->log = open(spec->log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    else if (needs_log)
        process->log = memfd_create("log", MFD_CLOEXEC);
    if ((spec->log_path || needs_log) && process->log < 0)
        status = error_errno(err, "cannot open a log for '%s'", process->name);
    if (status < 0 || launch(process, spec, stdout_fd, err) < 0) {
        process_free(process);
        return -1;
    }
    *out = process;
    return 0;
}

int process_start(struct process **process, const struct process_spec *spec, struct error *err)
{
    return start(process, spec, false, -1, err);
}

int process_resume(struct process *process, struct error *err)
{
    send(process->link, "", 1, MSG_NOSIGNAL);
    await_event(process, SUPERVISOR_EXECUTED, -1);
    errno = (int)process->values[SUPERVISOR_EXECUTED];
    return errno ? error_errno(err, "cannot run '%s'", process->name) : 0;
}

void process_free(struct process *process)
{
    if (!process)
        return;
    if (process->link >= 0) {
        shutdown(process->link, SHUT_RDWR);
        close(process->link);
    }
    if (process->supervisor > 0)
        while (waitpid(process->supervisor, NULL, 0) < 0 && errno == EINTR)
            continue;
    if (process->log >= 0)
        close(process->log);
    free(process->name);
    free(process);
}

pid_t process_pid(const struct process *process)
{
    return (pid_t)process->values[SUPERVISOR_FORKED];
}

static void list_with_supervisor(const struct process *process, struct pid_list *list)
{
    pid_list_add(list, process->supervisor);
    proctree_add_descendants(list);
}

void process_list_tree(const struct process *process, struct pid_list *list)
{
    AUTO_PID_LIST all = {0};

    list_with_supervisor(process, &all);
    for (size_t i = 1; i < all.count; i++)
        pid_list_add(list, all.pids[i]);
}

int64_t process_tree_cpu_ns(struct process *process)
{
    AUTO_PID_LIST all = {0};

    if (process_tree_has_ended(process, 0))
        return process->values[SUPERVISOR_TREE_ENDED];
    list_with_supervisor(process, &all);
    return proctree_cpu_ns(&all) - proctree_own_cpu_ns(process->supervisor);
}

bool process_has_ended(struct process *process, int64_t timeout_ns)
{
    return await_event(process, SUPERVISOR_FIRST_ENDED, MAX_OF(timeout_ns, 0));
}

bool process_tree_has_ended(struct process *process, int64_t timeout_ns)
{
    return await_event(process, SUPERVISOR_TREE_ENDED, MAX_OF(timeout_ns, 0));
}

int process_wait(struct process *process, int64_t timeout_ns, struct error *err)
{
    int64_t deadline = clock_now_ns() + timeout_ns;

    while (!process_has_ended(process, LOOK_FOR_SIGNAL_NS)) {
        if (interrupt_check(err) < 0)
            return -1;
        if (timeout_ns && clock_now_ns() > deadline)
            return error_set(err, "'%s' did not end within %s", process->name,
                             units_duration((double)timeout_ns).text);
    }
    return 0;
}

int process_exit_code(const struct process *process)
{
    int status = (int)process->values[SUPERVISOR_FIRST_ENDED];

    return WIFSIGNALED(status) ? SIGNAL_EXIT_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

struct short_text process_describe_end(const struct process *process)
{
    int status = (int)process->values[SUPERVISOR_FIRST_ENDED];
    struct short_text out;

    if (WIFSIGNALED(status))
        snprintf(out.text, sizeof(out.text), "was killed by signal %d", WTERMSIG(status));
    else
        snprintf(out.text, sizeof(out.text), "exited with code %d", WEXITSTATUS(status));
    return out;
}

void process_stop(struct process *process, int signal_number, int64_t grace_ns)
{
    AUTO_PID_LIST tree = {0};

    process_list_tree(process, &tree);
    for (size_t i = 0; i < tree.count; i++)
        kill(tree.pids[i], signal_number);
    process_tree_has_ended(process, grace_ns);
}

static struct short_text path_of_fd(int fd)
{
    struct short_text path;

    snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
    return path;
}

int process_attach_log(const struct process *process, struct error *err)
{
    AUTO_BUFFER tail = {0};

    if (process->log >= 0)
        file_read_tail(path_of_fd(process->log).text, sizeof(err->output) - 1, &tail);
    snprintf(err->output, sizeof(err->output), "%s", buffer_text(&tail));
    return -1;
}

static int run_to_end(struct process **out, const struct process_spec *spec, int64_t timeout_ns,
                      int stdout_fd, struct error *err)
{
    struct process *process = NULL;

    if (start(&process, spec, true, stdout_fd, err) < 0)
        return -1;

    int status = process_wait(process, timeout_ns, err);

    if (status == 0 && process_exit_code(process) != 0)
        status = error_set(err, "'%s' %s", process->name, process_describe_end(process).text);
    if (status == 0) {
        *out = process;
        return 0;
    }
    if (err->kind != ERROR_INTERRUPTED)
        process_attach_log(process, err);
    /* Lets make delete a half-written target, and git its lock files. */
    process_stop(process, SIGTERM, NS_PER_SECOND);
    process_free(process);
    return -1;
}

int process_run_and_keep(struct process **process, const struct process_spec *spec,
                         int64_t timeout_ns, struct error *err)
{
    return run_to_end(process, spec, timeout_ns, -1, err);
}

int process_run(const struct process_spec *spec, int64_t timeout_ns, struct buffer *output,
                struct error *err)
{
    struct process *process = NULL;
    int stdout_fd = output ? memfd_create("stdout", MFD_CLOEXEC) : -1;

    if (output && stdout_fd < 0)
        return error_errno(err, "cannot make a file for a command's output");

    int status = run_to_end(&process, spec, timeout_ns, stdout_fd, err);

    process_free(process);
    if (status == 0 && output)
        status = file_read(path_of_fd(stdout_fd).text, output, err);
    if (stdout_fd >= 0)
        close(stdout_fd);
    return status;
}
