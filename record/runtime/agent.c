#include "record/runtime/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"
#include "util/units.h"

#define READ_SIZE 65536
#define REPLY_LIMIT ((size_t)512 << 20)

void environment_prepend(struct strlist *environment, const char *name, const char *value,
                         char separator)
{
    AUTO_FREE char *prefix = xasprintf("%s=", name);
    const char *before = getenv(name);

    for (size_t i = 0; i < environment->count; i++)
        if (text_starts_with(environment->items[i], prefix))
            before = text_after(environment->items[i], prefix);
    if (before && *before)
        strlist_addf(environment, "%s%s%c%s", prefix, value, separator, before);
    else
        strlist_addf(environment, "%s%s", prefix, value);
}

char *agent_unique_name(void)
{
    uint64_t number;

    if (getrandom(&number, sizeof(number), 0) != sizeof(number))
        number = (uint64_t)clock_now_ns();
    return xasprintf("profduel-%016" PRIx64, number);
}

int agent_connect(const char *path, struct error *err)
{
    /* An address holds 107 bytes, so the socket is named through a descriptor. */
    int place = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    int fd = place < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", place);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0) {
        error_errno(err, "cannot connect to '%s'", path);
        if (fd >= 0)
            close(fd);
        fd = -1;
    }
    if (place >= 0)
        close(place);
    return fd;
}

int agent_send(int fd, const void *data, size_t size, struct error *err)
{
    if (send(fd, data, size, MSG_NOSIGNAL) != (ssize_t)size)
        return error_errno(err, "cannot send a command");
    return 0;
}

int agent_receive(int fd, bool one_line, int64_t timeout_ns, struct buffer *reply,
                  struct error *err)
{
    while (!one_line || !reply->length || reply->data[reply->length - 1] != '\n') {
        struct pollfd link = {.fd = fd, .events = POLLIN};
        int ready = poll(&link, 1, (int)(timeout_ns / NS_PER_MS));

        if (ready == 0)
            return error_set_kind(err, ERROR_UNREACHABLE, "no answer within %s",
                                  units_duration((double)timeout_ns).text);

        ssize_t size = ready < 0 ? -1 : read(fd, buffer_reserve(reply, READ_SIZE), READ_SIZE);

        if (size < 0 && errno == EINTR)
            continue;
        if (size < 0)
            return error_errno(err, "cannot read the answer");
        buffer_set_length(reply, reply->length + (size_t)size);
        if (size == 0)
            return one_line ? error_set(err, "the connection closed before the answer") : 0;
        if (reply->length > REPLY_LIMIT)
            return error_set(err, "the answer is over %s", units_size(REPLY_LIMIT).text);
    }
    return 0;
}
