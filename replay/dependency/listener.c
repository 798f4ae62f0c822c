#include "replay/dependency/listener.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "replay/dependency/server/address.h"
#include "util/alloc.h"

enum { OUT_OF_DESCRIPTORS_PAUSE_US = 10000 };

struct client {
    struct listener *listener;
    pthread_t thread;
    int fd;
    atomic_bool is_done;
};

struct listener {
    void (*serve)(void *context, int socket_fd);
    void *context;
    int fd;
    int port;
    pthread_t thread;
    /* Only the accepting thread touches these while it runs. */
    struct client *clients[LISTENER_MOST_CONNECTIONS];
    size_t client_count;
};

static void *serve_client(void *argument)
{
    struct client *client = argument;

    client->listener->serve(client->listener->context, client->fd);
    shutdown(client->fd, SHUT_RDWR);
    client->is_done = true;
    return NULL;
}

static void remove_client(struct listener *listener, size_t index)
{
    struct client *client = listener->clients[index];

    shutdown(client->fd, SHUT_RDWR);
    pthread_join(client->thread, NULL);
    close(client->fd);
    free(client);
    listener->clients[index] = listener->clients[--listener->client_count];
}

static void add_client(struct listener *listener, int fd)
{
    struct client *client = xcalloc(1, sizeof(*client));

    client->listener = listener;
    client->fd = fd;
    socket_send_at_once(fd);
    if (listener->client_count < LISTENER_MOST_CONNECTIONS &&
        pthread_create(&client->thread, NULL, serve_client, client) == 0) {
        listener->clients[listener->client_count++] = client;
        return;
    }
    close(fd);
    free(client);
}

static void *accept_clients(void *argument)
{
    struct listener *listener = argument;

    for (;;) {
        int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);

        /* That is how a socket which was shut down refuses. */
        if (fd < 0 && errno == EINVAL)
            return NULL;
        for (size_t i = listener->client_count; i-- > 0;)
            if (listener->clients[i]->is_done)
                remove_client(listener, i);
        if (fd >= 0)
            add_client(listener, fd);
        else
            usleep(OUT_OF_DESCRIPTORS_PAUSE_US);
    }
}

/* Stop signals are for the main thread, whose waits they cut short. */
static int start_thread(struct listener *listener)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errno = pthread_create(&listener->thread, NULL, accept_clients, listener);

    int status = errno ? -1 : 0;

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

int listener_new(struct listener **out, int port, void (*serve)(void *context, int socket_fd),
                 void *context, struct error *err)
{
    struct listener *listener = xcalloc(1, sizeof(*listener));

    listener->serve = serve;
    listener->context = context;
    listener->port = port;
    listener->fd = socket_bind_loopback(&listener->port);
    if (listener->fd >= 0 && listen(listener->fd, SOMAXCONN) == 0 && start_thread(listener) == 0) {
        *out = listener;
        return 0;
    }
    error_errno(err, "cannot listen on 127.0.0.1:%d", port);
    if (listener->fd >= 0)
        close(listener->fd);
    free(listener);
    return -1;
}

void listener_free(struct listener *listener)
{
    if (!listener)
        return;
    shutdown(listener->fd, SHUT_RDWR);
    pthread_join(listener->thread, NULL);
    while (listener->client_count > 0)
        remove_client(listener, 0);
    close(listener->fd);
    free(listener);
}

int listener_port(const struct listener *listener)
{
    return listener->port;
}
