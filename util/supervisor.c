#include "util/supervisor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/proctree.h"

enum { EXEC_FAILED = 127 };

static void send_event(int link, enum supervisor_event event, int64_t value)
{
    struct supervisor_message message = {event, value};

    send(link, &message, sizeof(message), MSG_NOSIGNAL);
}

/* A copy of another supervisor's link would hide our parent's death from it. */
static void close_inherited(int link)
{
    DIR *fds = opendir("/proc/self/fd");

    if (!fds)
        return;
    for (const struct dirent *entry; (entry = readdir(fds));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);

        if (fd > STDERR_FILENO && fd != link && fd != dirfd(fds))
            close(fd);
    }
    closedir(fds);
}

static _Noreturn void execute(const struct supervisor_job *job, int failure_pipe)
{
    sigset_t none;
    char go = 0;

    /* Its own group, so that a script's `kill 0` spares the supervisor. */
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (read(job->link, &go, 1) == 1 && (!job->folder || chdir(job->folder) == 0))
        execve(job->program, job->argv, job->environment);

    int number = errno;

    _exit(write(failure_pipe, &number, sizeof(number)) < 0 ? EXIT_FAILURE : EXEC_FAILED);
}

/* Returns whether any child is left. */
static bool reap(int link, pid_t first, int flags)
{
    for (;; flags = WNOHANG) {
        int status = 0;
        pid_t pid = waitpid(-1, &status, flags | __WALL);

        if (pid <= 0)
            return pid == 0;
        if (pid == first)
            send_event(link, SUPERVISOR_FIRST_ENDED, status);
    }
}

static void kill_tree(int link, pid_t first)
{
    do {
        AUTO_PID_LIST tree = {0};
        size_t killed = 0;

        pid_list_add(&tree, getpid());
        proctree_add_descendants(&tree);
        for (size_t i = 1; i < tree.count; i++)
            killed += kill(tree.pids[i], SIGKILL) == 0;
        /* What runs as another user, through sudo say, is out of reach. */
        if (!killed)
            return;
    } while (reap(link, first, 0));
}

static int64_t reaped_cpu_ns(void)
{
    struct rusage used;

    getrusage(RUSAGE_CHILDREN, &used);
    return (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * NS_PER_SECOND +
           (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * NS_PER_US;
}

static void watch(int link, pid_t first, int failure_pipe)
{
    sigset_t child_signal;

    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);

    struct pollfd sources[] = {
        {.fd = link, .events = POLLRDHUP},
        {.fd = failure_pipe, .events = POLLIN},
        {.fd = signalfd(-1, &child_signal, SFD_NONBLOCK), .events = POLLIN},
    };

    for (bool has_children = true; has_children || sources[1].fd >= 0;) {
        struct signalfd_siginfo info;
        int number = 0;

        if (poll(sources, ARRAY_LEN(sources), -1) < 0)
            continue;
        if (sources[0].revents) {
            kill_tree(link, first);
            return;
        }
        if (sources[1].revents) {
            send_event(link, SUPERVISOR_EXECUTED,
                       read(failure_pipe, &number, sizeof(number)) > 0 ? number : 0);
            sources[1].fd = -1;
        }
        if (read(sources[2].fd, &info, sizeof(info)) > 0)
            has_children = reap(link, first, WNOHANG);
    }
}

void supervisor_main(const struct supervisor_job *job)
{
    int failure_pipe[2];

    /* A new session gets no Ctrl-C, so our parent decides how to stop the process tree. */
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_NAME, "profduel-watch");
    signal(SIGCHLD, SIG_DFL);
    for (int fd = 0; fd < (int)ARRAY_LEN(job->standard_fds); fd++)
        if (job->standard_fds[fd] >= 0)
            dup2(job->standard_fds[fd], fd);
    close_inherited(job->link);

    pid_t first = pipe2(failure_pipe, O_CLOEXEC) < 0 ? -1 : fork();

    if (first == 0)
        execute(job, failure_pipe[1]);
    send_event(job->link, SUPERVISOR_FORKED, first < 0 ? -errno : first);
    if (first > 0) {
        close(failure_pipe[1]);
        watch(job->link, first, failure_pipe[0]);
    }
    send_event(job->link, SUPERVISOR_TREE_ENDED, reaped_cpu_ns());
    _exit(0);
}
