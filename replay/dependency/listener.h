/* A TCP server on 127.0.0.1 that gives each connection a thread. */
#pragma once

#include "util/error.h"

/* Further connections are closed at once. */
enum { LISTENER_MOST_CONNECTIONS = 1024 };

struct listener;

/*
 * A port of 0 lets the kernel choose. `serve` must return once its socket is shut down, and must
 * not close it.
 */
int listener_new(struct listener **listener, int port, void (*serve)(void *context, int socket_fd),
                 void *context, struct error *err);
/* Shuts every connection down, and waits for its thread. */
void listener_free(struct listener *listener);
int listener_port(const struct listener *listener);
