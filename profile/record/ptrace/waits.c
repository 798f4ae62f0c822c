#include "profile/record/ptrace/waits.h"

#include <linux/futex.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "profile/record/ptrace/poller.h"
#include "util/patterns.h"
#include "util/sockets.h"

struct question {
    const uint64_t *arguments;
    pid_t pid;
    struct socket_roles *sockets;
};

bool wait_parse(struct wait *wait, const char *text)
{
    char *at = NULL;

    *wait = (struct wait){.call = strtol(text, &at, 10)};
    if (at == text)
        return false;
    for (size_t i = 0; wait->call != NO_SYSTEM_CALL && i < SYSTEM_CALL_ARGUMENTS; i++)
        wait->arguments[i] = strtoull(at, &at, 16);
    wait->sp = strtoull(at, &at, 16);
    wait->pc = strtoull(at, &at, 16);
    return wait->pc != 0;
}

/* A connection is outgoing if nothing listens on its own port. */
static void learn_sockets(struct socket_roles *roles, pid_t pid)
{
    AUTO_SOCKET_LIST sockets = {0};
    AUTO_SOCKET_LIST listeners = {0};
    struct intern_table listening = {0};

    socket_list_read(&sockets, pid, SOCKETS_ALL);
    /* Afterwards, since a long table may show the connections of a listener that it missed. */
    socket_list_read(&listeners, pid, SOCKETS_LISTENING);
    for (size_t i = 0; i < listeners.count; i++)
        intern_add(&listening, &listeners.items[i].port, sizeof(listeners.items[i].port));
    for (size_t i = 0; i < sockets.count; i++) {
        const struct tcp_socket *socket = &sockets.items[i];

        intern_add(&roles->seen, &socket->inode, sizeof(socket->inode));
        if (intern_find(&listening, &socket->port, sizeof(socket->port)) == INTERN_ABSENT)
            intern_add(&roles->outgoing, &socket->inode, sizeof(socket->inode));
    }
    intern_release(&listening);
}

/* Input from a file or from a server that we called holds work up. All other input is work. */
static bool is_idle_input(const struct question *question, int fd)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", question->pid, fd);
    struct socket_roles *roles = question->sockets;
    struct stat status;

    if (stat(path, &status) < 0)
        return true;
    if (!S_ISSOCK(status.st_mode))
        return !S_ISREG(status.st_mode) || !status.st_size;

    uint64_t inode = status.st_ino;
    size_t known = roles->seen.count;

    if (intern_add(&roles->seen, &inode, sizeof(inode)) == known)
        learn_sockets(roles, question->pid);
    return intern_find(&roles->outgoing, &inode, sizeof(inode)) == INTERN_ABSENT;
}

static bool always(UNUSED const struct question *question)
{
    return true;
}

static bool is_idle_read(const struct question *question)
{
    return is_idle_input(question, (int)question->arguments[0]);
}

/* Without descriptors it is a sleep; with one, a read or write with a time limit. */
static bool is_idle_poll(const struct question *question)
{
    struct pollfd only;

    if (question->arguments[1] != 1)
        return question->arguments[1] > 1;
    return process_memory_read(question->pid, question->arguments[0], &only, sizeof(only)) !=
               sizeof(only) ||
           (!(only.events & POLLOUT) && is_idle_input(question, only.fd));
}

static bool is_idle_select(const struct question *question)
{
    return question->arguments[0] > 0;
}

/* A lock sleeps on a word that says "taken, with waiters". The rest wait for an event. */
static bool is_idle_futex(const struct question *question)
{
    enum { CONTENDED = 2, CONTENDED_FOR_WRITING = 3 };
    int operation = (int)question->arguments[1] & FUTEX_CMD_MASK;
    uint32_t expected = (uint32_t)question->arguments[2];

    if (operation == FUTEX_WAIT)
        return expected == 0;
    return operation == FUTEX_WAIT_BITSET && expected != CONTENDED &&
           expected != CONTENDED_FOR_WRITING;
}

/* A sleep of a second or more is a timer's, and no request's. */
static bool is_long(const struct question *question, uint64_t address)
{
    struct timespec length;

    return process_memory_read(question->pid, address, &length, sizeof(length)) == sizeof(length) &&
           length.tv_sec > 0;
}

static bool is_idle_sleep(const struct question *question)
{
    return is_long(question, question->arguments[0]);
}

static bool is_idle_clock_sleep(const struct question *question)
{
    return !(question->arguments[1] & TIMER_ABSTIME) && is_long(question, question->arguments[2]);
}

/* A supervisor waits for any child; system() for its own. */
static bool waits_for_any_child(const struct question *question)
{
    return (pid_t)question->arguments[0] <= 0;
}

static const struct call {
    long number;
    bool (*is_idle)(const struct question *question);
} calls[] = {
    {SYS_epoll_pwait, always},
    {SYS_accept, always},
    {SYS_accept4, always},
    {SYS_rt_sigsuspend, always},
    {SYS_rt_sigtimedwait, always},
    {SYS_io_getevents, always},
    {SYS_io_uring_enter, always},
    {SYS_msgrcv, always},
    {SYS_mq_timedreceive, always},
    {SYS_restart_syscall, always}, /* no longer tells which call it continues */
    {SYS_read, is_idle_read},
    {SYS_readv, is_idle_read},
    {SYS_recvfrom, is_idle_read},
    {SYS_recvmsg, is_idle_read},
    {SYS_recvmmsg, is_idle_read},
    {SYS_ppoll, is_idle_poll},
    {SYS_pselect6, is_idle_select},
    {SYS_futex, is_idle_futex},
    {SYS_nanosleep, is_idle_sleep},
    {SYS_clock_nanosleep, is_idle_clock_sleep},
    {SYS_wait4, waits_for_any_child},
    {SYS_waitid, waits_for_any_child},
#ifdef SYS_epoll_pwait2
    {SYS_epoll_pwait2, always},
#endif
#ifdef SYS_epoll_wait
    {SYS_epoll_wait, always},
    {SYS_pause, always},
    {SYS_poll, is_idle_poll},
    {SYS_select, is_idle_select},
#endif
};

static const struct call *find_call(long number)
{
    for (size_t i = 0; i < ARRAY_LEN(calls); i++)
        if (calls[i].number == number)
            return &calls[i];
    return NULL;
}

bool wait_is_idle(const struct wait *wait, pid_t pid, struct socket_roles *sockets)
{
    const struct call *call = find_call(wait->call);

    return call && call->is_idle(&(struct question){wait->arguments, pid, sockets});
}

bool wait_survives_stop(const struct wait *wait)
{
    static const long may_return_short[] = {SYS_write,    SYS_writev,   SYS_sendto, SYS_sendmsg,
                                            SYS_sendmmsg, SYS_sendfile, SYS_splice};

    for (size_t i = 0; i < ARRAY_LEN(may_return_short); i++)
        if (wait->call == may_return_short[i])
            return false;
    return !(wait->call == SYS_recvfrom && wait->arguments[3] & MSG_WAITALL) &&
           !(wait->call == SYS_recvmsg && wait->arguments[2] & MSG_WAITALL);
}

bool function_waits_for_work(const char *name)
{
    static const char *const patterns[] = {"*pthread_cond_*", "*Condvar*", "runtime.usleep", NULL};

    return patterns_match(patterns, name);
}

void socket_roles_release(struct socket_roles *sockets)
{
    intern_release(&sockets->seen);
    intern_release(&sockets->outgoing);
}
