#include "record/ptrace/waits.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include "record/ptrace/poller.h"
#include "record/sampler/kernel.h"
#include "util/sockets.h"

enum { PROTOCOL_NAME_SIZE = 33 };

struct blocked_call {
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

bool wait_read(struct wait *wait, pid_t thread)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/syscall", thread);
    char text[SYSCALL_TEXT_SIZE] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;

    bool is_read = read(fd, text, sizeof(text) - 1) > 0;

    close(fd);
    return is_read && wait_parse(wait, text);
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
        bool is_outgoing =
            intern_find(&listening, &socket->port, sizeof(socket->port)) == INTERN_ABSENT;

        intern_add(&roles->seen, &socket->inode, sizeof(socket->inode));
        intern_add(is_outgoing ? &roles->outgoing : &roles->accepted, &socket->inode,
                   sizeof(socket->inode));
    }
    intern_release(&listening);
}

/* Far cheaper than the table of sockets. True if unknown. */
static bool may_be_tcp(const char *socket_path)
{
    char protocol[PROTOCOL_NAME_SIZE] = "";

    return getxattr(socket_path, "system.sockprotoname", protocol, sizeof(protocol) - 1) < 0 ||
           strstr(protocol, "TCP");
}

/* Input from a file or from a server that we called holds work up. Input from a client is work. */
static enum wait_kind classify_input(const struct blocked_call *blocked, int fd)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", blocked->pid, fd);
    struct socket_roles *roles = blocked->sockets;
    struct stat status;

    if (stat(path, &status) < 0)
        return WAIT_IN_DOUBT;
    if (!S_ISSOCK(status.st_mode))
        return S_ISREG(status.st_mode) && status.st_size ? WAIT_HOLDS_UP : WAIT_IN_DOUBT;

    uint64_t inode = status.st_ino;
    size_t known = roles->seen.count;

    if (intern_add(&roles->seen, &inode, sizeof(inode)) == known && may_be_tcp(path))
        learn_sockets(roles, blocked->pid);
    if (intern_find(&roles->outgoing, &inode, sizeof(inode)) != INTERN_ABSENT)
        return WAIT_HOLDS_UP;
    return intern_find(&roles->accepted, &inode, sizeof(inode)) == INTERN_ABSENT ? WAIT_IN_DOUBT
                                                                                 : WAIT_IDLE;
}

static enum wait_kind idle(UNUSED const struct blocked_call *blocked)
{
    return WAIT_IDLE;
}

static enum wait_kind in_doubt(UNUSED const struct blocked_call *blocked)
{
    return WAIT_IN_DOUBT;
}

static enum wait_kind classify_read(const struct blocked_call *blocked)
{
    return classify_input(blocked, (int)blocked->arguments[0]);
}

/* Without descriptors it is a sleep; with one, a read or write with a time limit. */
static enum wait_kind classify_poll(const struct blocked_call *blocked)
{
    struct pollfd only;

    if (blocked->arguments[1] == 0)
        return WAIT_HOLDS_UP;
    if (blocked->arguments[1] > 1 || kernel_read_memory(blocked->pid, blocked->arguments[0], &only,
                                                        sizeof(only)) != sizeof(only))
        return WAIT_IN_DOUBT;
    return only.events & POLLOUT ? WAIT_HOLDS_UP : classify_input(blocked, only.fd);
}

static enum wait_kind classify_select(const struct blocked_call *blocked)
{
    return blocked->arguments[0] > 0 ? WAIT_IN_DOUBT : WAIT_HOLDS_UP;
}

/* A lock sleeps on a word that says "taken, with waiters". The rest wait for an event. */
static enum wait_kind classify_futex(const struct blocked_call *blocked)
{
    enum { CONTENDED = 2, CONTENDED_FOR_WRITING = 3 };
    int operation = (int)blocked->arguments[1] & FUTEX_CMD_MASK;
    uint32_t expected = (uint32_t)blocked->arguments[2];
    bool is_event = operation == FUTEX_WAIT
                        ? expected == 0
                        : operation == FUTEX_WAIT_BITSET && expected != CONTENDED &&
                              expected != CONTENDED_FOR_WRITING;

    return is_event ? WAIT_IN_DOUBT : WAIT_HOLDS_UP;
}

/* A sleep of a second or more is a timer's, and no request's. */
static enum wait_kind classify_length(const struct blocked_call *blocked, uint64_t address)
{
    struct timespec length = {0};

    kernel_read_memory(blocked->pid, address, &length, sizeof(length));
    return length.tv_sec > 0 ? WAIT_IDLE : WAIT_HOLDS_UP;
}

static enum wait_kind classify_sleep(const struct blocked_call *blocked)
{
    return classify_length(blocked, blocked->arguments[0]);
}

static enum wait_kind classify_clock_sleep(const struct blocked_call *blocked)
{
    return blocked->arguments[1] & TIMER_ABSTIME ? WAIT_HOLDS_UP
                                                 : classify_length(blocked, blocked->arguments[2]);
}

/* A supervisor waits for any child; system() for its own. */
static enum wait_kind classify_child_wait(const struct blocked_call *blocked)
{
    return (pid_t)blocked->arguments[0] <= 0 ? WAIT_IDLE : WAIT_HOLDS_UP;
}

static const struct call {
    long number;
    enum wait_kind (*classify)(const struct blocked_call *blocked);
} calls[] = {
    {SYS_epoll_pwait, in_doubt},
    {SYS_accept, idle},
    {SYS_accept4, idle},
    {SYS_rt_sigsuspend, idle},
    {SYS_rt_sigtimedwait, idle},
    {SYS_io_getevents, in_doubt},
    {SYS_io_uring_enter, in_doubt},
    {SYS_msgrcv, idle},
    {SYS_mq_timedreceive, idle},
    {SYS_restart_syscall, in_doubt},
    {SYS_read, classify_read},
    {SYS_readv, classify_read},
    {SYS_recvfrom, classify_read},
    {SYS_recvmsg, classify_read},
    {SYS_recvmmsg, classify_read},
    {SYS_ppoll, classify_poll},
    {SYS_pselect6, classify_select},
    {SYS_futex, classify_futex},
    {SYS_nanosleep, classify_sleep},
    {SYS_clock_nanosleep, classify_clock_sleep},
    {SYS_wait4, classify_child_wait},
    {SYS_waitid, classify_child_wait},
#ifdef SYS_epoll_pwait2
    {SYS_epoll_pwait2, in_doubt},
#endif
#ifdef SYS_epoll_wait
    {SYS_epoll_wait, in_doubt},
    {SYS_pause, idle},
    {SYS_poll, classify_poll},
    {SYS_select, classify_select},
#endif
};

static const struct call *find_call(long number)
{
    for (size_t i = 0; i < ARRAY_LEN(calls); i++)
        if (calls[i].number == number)
            return &calls[i];
    return NULL;
}

enum wait_kind wait_classify(const struct wait *wait, pid_t pid, struct socket_roles *sockets)
{
    const struct call *call = find_call(wait->call);

    return call ? call->classify(&(struct blocked_call){wait->arguments, pid, sockets})
                : WAIT_HOLDS_UP;
}

bool wait_is_resumed(const struct wait *wait)
{
    return wait->call == SYS_restart_syscall;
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

void socket_roles_release(struct socket_roles *sockets)
{
    intern_release(&sockets->seen);
    intern_release(&sockets->outgoing);
    intern_release(&sockets->accepted);
}
