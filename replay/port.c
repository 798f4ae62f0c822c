#include "replay/port.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

/* Below the kernel's own range, where any outgoing connection could take a port before the service
 * does. */
enum { FIRST_PORT = 20000, PORT_COUNT = 12000 };
enum { COLUMN_ADDRESS = 1, COLUMN_STATE = 3, COLUMN_INODE = 9, COLUMN_COUNT };
#define STATE_LISTEN "0A"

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

/* Adds the listeners as /proc/PID/fd names them. */
static void read_listeners(const char *table_path, int port, struct strlist *sockets)
{
    FILE *table = fopen(table_path, "re");
    char line[512];

    if (!table)
        return;
    while (fgets(line, sizeof(line), table)) {
        char *columns[COLUMN_COUNT];
        char *rest = line;

        for (size_t i = 0; i < COLUMN_COUNT; i++)
            columns[i] = strtok_r(rest, " ", &rest);

        const char *colon = columns[COLUMN_INODE] ? strchr(columns[COLUMN_ADDRESS], ':') : NULL;

        if (!colon)
            continue;
        /* Listeners come first; thousands of closed connections may follow. */
        if (!text_equal(columns[COLUMN_STATE], STATE_LISTEN))
            break;
        if (strtol(colon + 1, NULL, 16) == port)
            strlist_addf(sockets, "socket:[%s]", columns[COLUMN_INODE]);
    }
    fclose(table);
}

static void list_listeners(int port, struct strlist *sockets)
{
    read_listeners("/proc/net/tcp", port, sockets);
    read_listeners("/proc/net/tcp6", port, sockets);
}

bool port_is_listening(int port)
{
    AUTO_STRLIST sockets = {0};

    list_listeners(port, &sockets);
    return sockets.count > 0;
}

static enum port_owner search_process(pid_t pid, const struct strlist *sockets)
{
    AUTO_FREE char *folder = xasprintf("/proc/%d/fd", pid);
    AUTO_STRLIST fds = {0};
    struct error err;

    if (folder_list(folder, &fds, &err) < 0)
        return proctree_is_alive(pid) ? PORT_OWNER_UNKNOWN : PORT_OWNER_STRANGER;
    for (size_t i = 0; i < fds.count; i++) {
        char target[64] = "";

        if (readlink(fds.items[i], target, sizeof(target) - 1) > 0 && strlist_has(sockets, target))
            return PORT_OWNER_FAMILY;
    }
    return PORT_OWNER_STRANGER;
}

enum port_owner port_find_owner(int port, const struct pid_list *family)
{
    AUTO_STRLIST sockets = {0};
    enum port_owner owner = PORT_OWNER_STRANGER;

    list_listeners(port, &sockets);
    if (sockets.count == 0)
        return PORT_OWNER_UNKNOWN;
    for (size_t i = 0; i < family->count && owner != PORT_OWNER_FAMILY; i++) {
        enum port_owner found = search_process(family->pids[i], &sockets);

        if (found != PORT_OWNER_STRANGER)
            owner = found;
    }
    return owner;
}
