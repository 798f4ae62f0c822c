/* Where a server listens and how to log in to it, and the sockets that reach it. */
#pragma once

#include <stdbool.h>

#include "util/arena.h"
#include "util/error.h"

/* It owns nothing. A part that is absent is "". */
struct address {
    const char *scheme;
    const char *user; /* decoded, like the password */
    const char *password;
    const char *host; /* an IPv6 address without its brackets */
    int port;
    const char *path;  /* without its first slash; for a database server, the database */
    const char *query; /* with its "?" */
};

struct address address_on_loopback(const char *scheme, int port);
/* The parts go into the arena. `default_port` may be 0, and then the URL must name one. */
int address_parse(struct address *address, const char *url, int default_port, struct arena *arena,
                  struct error *err);
/* The caller frees it. */
char *address_url(const struct address *address);
bool address_is_loopback(const struct address *address);

/* A connected socket, or -1 with errno set. */
int address_connect(const struct address *address);
/* A socket on 127.0.0.1 at that port, which the kernel chooses if it is 0; or -1 with errno set. */
int socket_bind_loopback(int *port);
/* Turns Nagle's algorithm off. */
void socket_send_at_once(int fd);
