/* The TCP sockets of a process's network namespace, as the kernel lists them at this moment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/strlist.h"

struct tcp_socket {
    uint64_t inode;
    uint16_t port; /* its own, not the peer's */
    bool is_listening;
};

/* A zeroed list is ready. */
struct socket_list {
    struct tcp_socket *items;
    size_t count;
    size_t capacity;
};

/* Listeners are far cheaper to read, since thousands of closed connections may follow them. */
enum socket_choice { SOCKETS_LISTENING, SOCKETS_ALL };

/* Adds those of IPv4 and of IPv6; none if the process is gone. */
void socket_list_read(struct socket_list *list, pid_t pid, enum socket_choice choice);
void socket_list_release(struct socket_list *list);

#define AUTO_SOCKET_LIST __attribute__((cleanup(socket_list_release))) struct socket_list

/* `open_files` come from procfs_list_open_files(). */
bool socket_is_among(const struct tcp_socket *socket, const struct strlist *open_files);
/* Adds the ports that this very process listens on, in decimal. */
void sockets_list_ports(pid_t pid, struct strlist *ports);
