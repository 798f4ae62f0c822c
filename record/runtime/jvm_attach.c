#include "record/runtime/jvm_attach.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/runtime/agent.h"
#include "util/clock.h"
#include "util/procfs.h"
#include "util/proctree.h"
#include "util/text.h"

#define LISTEN_TIMEOUT_NS (15 * NS_PER_SECOND)
#define COMMAND_TIMEOUT_NS (60 * NS_PER_SECOND)
#define POLL_NS (20 * NS_PER_MS)

static char *tmp_file_of(pid_t pid, const char *prefix)
{
    AUTO_FREE char *name = xasprintf("%s%d", prefix, procfs_inner_pid(pid));

    return procfs_tmp_path(pid, name);
}

char *jvm_socket_path(pid_t pid)
{
    return tmp_file_of(pid, ".java_pid");
}

/* SIGQUIT starts the listener if the trigger file exists. It would end a JVM that is too young. */
static int start_listener(pid_t pid, const char *socket_path, struct error *err)
{
    AUTO_FREE char *trigger = tmp_file_of(pid, ".attach_pid");
    int64_t deadline = clock_now_ns() + LISTEN_TIMEOUT_NS;
    int fd = open(trigger, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    bool is_asked = false;

    if (fd < 0)
        return error_errno(err, "cannot create '%s'", trigger);
    close(fd);
    while ((fd = agent_connect(socket_path, err)) < 0 && proctree_is_alive(pid) &&
           clock_now_ns() < deadline && clock_sleep(POLL_NS, err) == 0)
        if (!is_asked && procfs_catches(pid, SIGQUIT))
            is_asked = kill(pid, SIGQUIT) == 0;
    unlink(trigger);
    if (fd < 0 && err->kind != ERROR_INTERRUPTED)
        error_hint(err, "attaching takes the JVM's own user or root, a HotSpot JVM, and no "
                        "-XX:+DisableAttachMechanism");
    return fd;
}

int jvm_command(pid_t pid, const char *command, struct buffer *output, struct error *err)
{
    AUTO_FREE char *socket_path = jvm_socket_path(pid);
    AUTO_BUFFER request = {0};
    AUTO_BUFFER reply = {0};
    int fd = agent_connect(socket_path, err);

    if (fd < 0 && (fd = start_listener(pid, socket_path, err)) < 0)
        return error_wrap(err, "cannot attach to JVM %d", pid);
    /* The protocol's version, an operation and three arguments, each ending in NUL. */
    buffer_printf(&request, "1%cjcmd%c%s%c%c%c", 0, 0, command, 0, 0, 0);

    int status = agent_send(fd, request.data, request.length, err);

    if (status == 0)
        status = agent_receive(fd, false, COMMAND_TIMEOUT_NS, &reply, err);
    close(fd);
    if (status < 0)
        return error_wrap(err, "JVM %d did not run '%s'", pid, command);

    const char *printed = text_after(buffer_text(&reply), "0\n");

    if (!printed)
        return error_set(err, "JVM %d refused '%s': %s", pid, command, buffer_text(&reply));
    buffer_add_text(output, printed);
    return 0;
}
