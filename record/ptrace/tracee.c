#include "record/ptrace/tracee.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/sampler/kernel.h"
#include "util/alloc.h"

enum { ERESTARTNOHAND = 514 };

static int add_way_out(struct error *err)
{
    long scope = kernel_setting("yama/ptrace_scope", 0);

    if (scope > 0)
        return error_hint(err,
                          "kernel.yama.ptrace_scope is %ld: let profduel start the process, or run "
                          "it with sudo",
                          scope);
    return error_hint(err, "run profduel as the same user as the process, or as root; a container "
                           "may need '--cap-add SYS_PTRACE'");
}

int tracee_probe(struct error *err)
{
    if (!MACHINE_HAS_UNWIND_TABLES)
        return error_set(err, "sampling by ptrace works on x86-64 only");
    /* There is no such thread. Any other answer comes from a filter. */
    if (ptrace(PTRACE_SEIZE, INT32_MAX, NULL, NULL) < 0 && errno == ESRCH)
        return 0;
    error_record_errno(err, "ptrace is not available");
    return add_way_out(err);
}

int tracee_check_access(pid_t pid, struct error *err)
{
    /* Opening this takes the same right as attaching. */
    AUTO_FREE char *path = xasprintf("/proc/%d/mem", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd >= 0)
        return close(fd);
    error_record_errno(err, "cannot sample process %d", pid);
    return add_way_out(err);
}

bool tracee_interrupt(pid_t thread)
{
    if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) < 0)
        return false;
    ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);
    return true;
}

#if defined(__x86_64__)
static bool read_registers(struct tracee *tracee)
{
    struct user_regs_struct user;

    if (ptrace(PTRACE_GETREGS, tracee->thread, NULL, &user) < 0)
        return false;
    tracee->registers = (struct registers){
        .values = {user.rax, user.rdx, user.rcx, user.rbx, user.rsi, user.rdi, user.rbp, user.rsp,
                   user.r8, user.r9, user.r10, user.r11, user.r12, user.r13, user.r14, user.r15,
                   user.rip},
        .known = UINT64_MAX,
    };
    tracee->is_in_system_call = (int64_t)user.orig_rax >= 0;
    /*
     * A stop makes epoll_wait and a few others fail with EINTR, which a program without signal
     * handlers does not expect. Only close must never be called twice.
     */
    if (tracee->is_in_system_call && (int64_t)user.rax == -EINTR && user.orig_rax != SYS_close)
        ptrace(PTRACE_POKEUSER, tracee->thread, offsetof(struct user, regs.rax),
               (long)-ERESTARTNOHAND);
    return true;
}
#else
static bool read_registers(UNUSED struct tracee *tracee)
{
    return false;
}
#endif

enum tracee_news tracee_collect(struct tracee *tracee)
{
    /* Only this thread's tracees: the program's real children are not ours to reap. */
    const int flags = WEXITED | WNOHANG | __WALL | __WNOTHREAD;

    for (;;) {
        siginfo_t news = {0};

        /* With WNOWAIT, a signal that stopped the thread reaches it even if we die now. */
        if (waitid(P_ALL, 0, &news, flags | WSTOPPED | WNOWAIT) < 0)
            return TRACEE_NONE_LEFT;
        if (!news.si_pid)
            return TRACEE_NOT_YET;
        if (news.si_code != CLD_TRAPPED) {
            /* Its parent learns of its end only once we have. */
            waitid(P_PID, (id_t)news.si_pid, &news, flags);
            continue;
        }

        bool is_our_stop = news.si_status >> 8 == PTRACE_EVENT_STOP;

        *tracee = (struct tracee){.thread = news.si_pid,
                                  .signal_number = is_our_stop ? 0 : news.si_status};
        if (read_registers(tracee))
            return TRACEE_STOPPED;
        tracee_release(tracee);
    }
}

void tracee_release(const struct tracee *tracee)
{
    ptrace(PTRACE_DETACH, tracee->thread, NULL, (long)tracee->signal_number);
}
