#include "replay/port.h"

#include <arpa/inet.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/procfs.h"
#include "util/sockets.h"

/* Below the kernel's own range, where an outgoing connection could take the port first. */
enum { FIRST_PORT = 20000, PORT_COUNT = 12000 };

static bool can_bind(int port)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_free = fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0;

    if (fd >= 0)
        close(fd);
    return is_free;
}

int port_choose(unsigned *cursor, int *port, struct error *err)
{
    if (*cursor == 0)
        *cursor = (unsigned)(clock_now_ns() % PORT_COUNT);
    for (int tries = 0; tries < PORT_COUNT; tries++) {
        *port = FIRST_PORT + (int)(++*cursor % PORT_COUNT);
        if (can_bind(*port))
            return 0;
    }
    return error_errno(err, "no port on 127.0.0.1 is free");
}

static void list_listeners(int port, struct socket_list *listeners)
{
    size_t kept = 0;

    socket_list_read(listeners, getpid(), SOCKETS_LISTENING);
    for (size_t i = 0; i < listeners->count; i++)
        if (listeners->items[i].port == port)
            listeners->items[kept++] = listeners->items[i];
    listeners->count = kept;
}

bool port_is_listening(int port)
{
    AUTO_SOCKET_LIST listeners = {0};

    list_listeners(port, &listeners);
    return listeners.count > 0;
}

static enum port_owner search_process(pid_t pid, const struct socket_list *listeners)
{
    AUTO_STRLIST open_files = {0};

    if (!procfs_list_open_files(pid, &open_files))
        return proctree_is_alive(pid) ? PORT_OWNER_UNKNOWN : PORT_OWNER_STRANGER;
    for (size_t i = 0; i < listeners->count; i++)
        if (socket_is_among(&listeners->items[i], &open_files))
            return PORT_OWNER_FAMILY;
    return PORT_OWNER_STRANGER;
}

enum port_owner port_find_owner(int port, const struct pid_list *family)
{
    AUTO_SOCKET_LIST listeners = {0};
    enum port_owner owner = PORT_OWNER_STRANGER;

    list_listeners(port, &listeners);
    if (listeners.count == 0)
        return PORT_OWNER_UNKNOWN;
    for (size_t i = 0; i < family->count && owner != PORT_OWNER_FAMILY; i++) {
        enum port_owner found = search_process(family->pids[i], &listeners);

        if (found != PORT_OWNER_STRANGER)
            owner = found;
    }
    return owner;
}
