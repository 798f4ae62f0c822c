#include "util/sockets.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/procfs.h"

enum { COLUMN_ADDRESS = 1, COLUMN_STATE = 3, COLUMN_INODE = 9, COLUMN_COUNT };
enum { LONGEST_ROW = 512 };
#define STATE_LISTEN "0A"

/* False for the heading. */
static bool parse_row(struct tcp_socket *socket, char *row)
{
    char *columns[COLUMN_COUNT];

    for (size_t i = 0; i < COLUMN_COUNT; i++)
        if (!(columns[i] = strtok_r(row, " ", &row)))
            return false;

    const char *colon = strchr(columns[COLUMN_ADDRESS], ':');

    if (!colon)
        return false;
    *socket = (struct tcp_socket){
        .inode = strtoull(columns[COLUMN_INODE], NULL, 10),
        .port = (uint16_t)strtoul(colon + 1, NULL, 16),
        .is_listening = strcmp(columns[COLUMN_STATE], STATE_LISTEN) == 0,
    };
    return true;
}

static void read_table(struct socket_list *list, pid_t pid, const char *name,
                       enum socket_choice choice)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/net/%s", pid, name);
    FILE *table = fopen(path, "re");
    char row[LONGEST_ROW];

    if (!table)
        return;
    while (fgets(row, sizeof(row), table)) {
        struct tcp_socket socket;

        if (!parse_row(&socket, row))
            continue;
        /* The kernel lists all listeners first. */
        if (choice == SOCKETS_LISTENING && !socket.is_listening)
            break;
        *ARRAY_PUSH(list->items, list->count, list->capacity) = socket;
    }
    fclose(table);
}

void socket_list_read(struct socket_list *list, pid_t pid, enum socket_choice choice)
{
    read_table(list, pid, "tcp", choice);
    read_table(list, pid, "tcp6", choice);
}

void socket_list_release(struct socket_list *list)
{
    free(list->items);
    *list = (struct socket_list){0};
}

bool socket_is_among(const struct tcp_socket *socket, const struct strlist *open_files)
{
    AUTO_FREE char *name = xasprintf("socket:[%" PRIu64 "]", socket->inode);

    return strlist_has(open_files, name);
}

void sockets_list_ports(pid_t pid, struct strlist *ports)
{
    AUTO_SOCKET_LIST listeners = {0};
    AUTO_STRLIST open_files = {0};

    procfs_list_open_files(pid, &open_files);
    socket_list_read(&listeners, pid, SOCKETS_LISTENING);
    for (size_t i = 0; i < listeners.count; i++)
        if (socket_is_among(&listeners.items[i], &open_files))
            strlist_addf_once(ports, "%u", listeners.items[i].port);
}
