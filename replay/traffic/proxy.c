#include "replay/traffic/proxy.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "replay/traffic/http1_connection.h"
#include "util/clock.h"

enum { CLIENT, SERVER };
enum { CHUNK_SIZE = 32 * 1024, STEP_MS = 50, MOST_RELAYS = 4096, SPARE_DESCRIPTORS = 16 };

/* A socket, and what was read from it and has not gone out on the other yet. */
struct relay_end {
    int fd;
    bool has_ended;
    size_t sent;
    size_t size;
    char bytes[CHUNK_SIZE];
};

struct relay {
    struct relay_end ends[PEER_COUNT];
    const struct addrinfo *connecting_to; /* NULL once connected */
    bool is_over;
    struct http1_connection http1_connection;
};

struct proxy {
    int listener;
    struct endpoint upstream;
    struct addrinfo *upstream_addresses;
    struct sink *sink;
    size_t relay_count;
    size_t most_relays;
    struct relay *relays[MOST_RELAYS];
    struct pollfd polled[PEER_COUNT * MOST_RELAYS + 1]; /* the relays' ends, then the listener */
};

static int resolve(struct addrinfo **addresses, const struct endpoint *endpoint, struct error *err)
{
    int code = getaddrinfo(endpoint->host, endpoint->port,
                           &(struct addrinfo){.ai_socktype = SOCK_STREAM}, addresses);

    return code ? error_set(err, "cannot find '%s': %s", endpoint->host, gai_strerror(code)) : 0;
}

static int open_socket(const struct addrinfo *address)
{
    return socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static void switch_on(int fd, int level, int option)
{
    setsockopt(fd, level, option, &(int){1}, sizeof(int));
}

static int start_listening(struct proxy *proxy, const struct endpoint *place, struct error *err)
{
    struct addrinfo *address = NULL;
    int status = 0;

    if (resolve(&address, place, err) < 0)
        return -1;
    proxy->listener = open_socket(address);
    if (proxy->listener >= 0)
        switch_on(proxy->listener, SOL_SOCKET, SO_REUSEADDR);
    if (proxy->listener < 0 || bind(proxy->listener, address->ai_addr, address->ai_addrlen) < 0 ||
        listen(proxy->listener, SOMAXCONN) < 0) {
        error_errno(err, "cannot listen on %s port %s", place->host, place->port);
        status = error_hint(err, "choose another with --listen");
    }
    freeaddrinfo(address);
    return status;
}

int proxy_new(struct proxy **out, const struct endpoint *listen, const struct endpoint *upstream,
              struct sink *sink, struct error *err)
{
    struct proxy *proxy = xcalloc(1, sizeof(*proxy));
    struct rlimit descriptors = {0};

    getrlimit(RLIMIT_NOFILE, &descriptors);
    proxy->most_relays = CLAMP(descriptors.rlim_cur / PEER_COUNT, SPARE_DESCRIPTORS, MOST_RELAYS) -
                         SPARE_DESCRIPTORS / PEER_COUNT;
    proxy->listener = -1;
    proxy->upstream = *upstream;
    proxy->sink = sink;
    if (resolve(&proxy->upstream_addresses, upstream, err) < 0 ||
        start_listening(proxy, listen, err) < 0) {
        proxy_free(proxy);
        return -1;
    }
    *out = proxy;
    return 0;
}

static void close_descriptor(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static void free_relay(struct relay *relay)
{
    for (int side = 0; side < PEER_COUNT; side++)
        close_descriptor(&relay->ends[side].fd);
    http1_connection_release(&relay->http1_connection);
    free(relay);
}

void proxy_free(struct proxy *proxy)
{
    if (!proxy)
        return;
    for (size_t i = 0; i < proxy->relay_count; i++)
        free_relay(proxy->relays[i]);
    close_descriptor(&proxy->listener);
    if (proxy->upstream_addresses)
        freeaddrinfo(proxy->upstream_addresses);
    free(proxy);
}

int proxy_port(const struct proxy *proxy)
{
    /* The port lies at the same place in both families' addresses. */
    struct sockaddr_in6 address = {0};

    getsockname(proxy->listener, (struct sockaddr *)&address, &(socklen_t){sizeof(address)});
    return ntohs(address.sin6_port);
}

/* Answers in the server's place. What the client sends from here on goes nowhere. */
static void refuse_client(struct proxy *proxy, struct relay *relay, int problem)
{
    static const char reply[] = "HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n"
                                "Connection: close\r\n\r\n";

    strlist_addf_once(&proxy->sink->warnings, "cannot connect to %s port %s: %s",
                      proxy->upstream.host, proxy->upstream.port, strerror(problem));
    send(relay->ends[CLIENT].fd, reply, strlen(reply), MSG_NOSIGNAL);
    shutdown(relay->ends[CLIENT].fd, SHUT_WR);
    relay->ends[SERVER].has_ended = true;
}

/* Tries the addresses from `address` on. `problem` is why the one before failed. */
static void connect_relay(struct proxy *proxy, struct relay *relay, const struct addrinfo *address,
                          int problem)
{
    int *fd = &relay->ends[SERVER].fd;

    for (; address; address = address->ai_next) {
        close_descriptor(fd);
        *fd = open_socket(address);
        if (*fd >= 0 &&
            (connect(*fd, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS)) {
            switch_on(*fd, IPPROTO_TCP, TCP_NODELAY);
            break;
        }
        problem = errno;
    }
    relay->connecting_to = address;
    if (!address) {
        close_descriptor(fd);
        refuse_client(proxy, relay, problem);
    }
}

static void finish_connecting(struct proxy *proxy, struct relay *relay)
{
    int problem = 0;

    getsockopt(relay->ends[SERVER].fd, SOL_SOCKET, SO_ERROR, &problem,
               &(socklen_t){sizeof(problem)});
    if (problem)
        connect_relay(proxy, relay, relay->connecting_to->ai_next, problem);
    else
        relay->connecting_to = NULL;
}

static void accept_clients(struct proxy *proxy)
{
    while (proxy->relay_count < proxy->most_relays) {
        int fd = accept4(proxy->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (fd < 0)
            return;

        struct relay *relay = xcalloc(1, sizeof(*relay));

        switch_on(fd, IPPROTO_TCP, TCP_NODELAY);
        relay->ends[CLIENT].fd = fd;
        relay->ends[SERVER].fd = -1;
        relay->http1_connection.sink = proxy->sink;
        relay->http1_connection.sides[CLIENT].carries_requests = true;
        proxy->relays[proxy->relay_count++] = relay;
        connect_relay(proxy, relay, proxy->upstream_addresses, 0);
    }
}

static bool has_unsent(const struct relay_end *end)
{
    return end->sent < end->size;
}

static int receive(struct relay *relay, int side, struct error *err)
{
    struct relay_end *end = &relay->ends[side];
    int other_fd = relay->ends[!side].fd;
    ssize_t size = recv(end->fd, end->bytes, sizeof(end->bytes), 0);

    if (size < 0)
        relay->is_over |= errno != EAGAIN && errno != EINTR;
    if (size == 0) {
        end->has_ended = true;
        relay->is_over |= relay->ends[!side].has_ended;
        if (http1_connection_close_side(&relay->http1_connection, side, err) < 0)
            return -1;
        shutdown(other_fd, SHUT_WR);
    }
    if (size <= 0 || other_fd < 0)
        return 0;
    end->sent = 0;
    end->size = (size_t)size;
    return http1_connection_feed(&relay->http1_connection, side, end->bytes, end->size,
                                 clock_wall_ns(), err);
}

static void pass_on(struct relay *relay, int side)
{
    struct relay_end *end = &relay->ends[side];
    ssize_t size =
        send(relay->ends[!side].fd, end->bytes + end->sent, end->size - end->sent, MSG_NOSIGNAL);

    if (size >= 0) {
        end->sent += (size_t)size;
    } else if (errno != EAGAIN && errno != EINTR) {
        /* A server that stops reading an upload may have answered it, and that must get through. */
        end->sent = end->size;
        relay->is_over |= side == SERVER;
    }
}

static struct pollfd interest_of(const struct relay *relay, int side)
{
    const struct relay_end *end = &relay->ends[side];
    short events = 0;

    if (relay->connecting_to)
        events = side == SERVER ? POLLOUT : 0;
    else
        events = (short)((end->has_ended || has_unsent(end) ? 0 : POLLIN) |
                         (has_unsent(&relay->ends[!side]) ? POLLOUT : 0));
    return (struct pollfd){.fd = events ? end->fd : -1, .events = events};
}

static int serve_relay(struct proxy *proxy, struct relay *relay, const struct pollfd *polled,
                       struct error *err)
{
    if (relay->connecting_to) {
        if (polled[SERVER].revents)
            finish_connecting(proxy, relay);
        return 0;
    }
    for (int side = 0; side < PEER_COUNT; side++) {
        if (polled[side].revents && (polled[side].events & POLLIN) && receive(relay, side, err) < 0)
            return -1;
        if (has_unsent(&relay->ends[side]))
            pass_on(relay, side);
    }
    return 0;
}

static int remove_finished_relays(struct proxy *proxy, struct error *err)
{
    for (size_t i = proxy->relay_count; i-- > 0;) {
        struct relay *relay = proxy->relays[i];

        if (!relay->is_over)
            continue;
        if (http1_connection_end(&relay->http1_connection, err) < 0)
            return -1;
        free_relay(relay);
        proxy->relays[i] = proxy->relays[--proxy->relay_count];
    }
    return 0;
}

int proxy_step(struct proxy *proxy, struct error *err)
{
    size_t count = proxy->relay_count;
    struct pollfd *listener = &proxy->polled[PEER_COUNT * count];

    for (size_t i = 0; i < PEER_COUNT * count; i++)
        proxy->polled[i] = interest_of(proxy->relays[i / PEER_COUNT], (int)(i % PEER_COUNT));
    *listener = (struct pollfd){count < proxy->most_relays ? proxy->listener : -1, POLLIN, 0};
    if (poll(proxy->polled, PEER_COUNT * count + 1, STEP_MS) < 0)
        return errno == EINTR ? 0 : error_errno(err, "cannot wait for traffic");
    for (size_t i = 0; i < count; i++)
        if (serve_relay(proxy, proxy->relays[i], &proxy->polled[PEER_COUNT * i], err) < 0)
            return -1;
    if (listener->revents)
        accept_clients(proxy);
    return remove_finished_relays(proxy, err);
}

static bool is_between_requests(const struct relay *relay)
{
    const struct http1_connection *connection = &relay->http1_connection;

    if (has_unsent(&relay->ends[CLIENT]) || has_unsent(&relay->ends[SERVER]))
        return false;
    if (connection->http2 && !relay->ends[SERVER].has_ended)
        return !http2_connection_has_open_streams(connection->http2);
    return connection->has_left_http1 || relay->ends[SERVER].has_ended ||
           (!relay->connecting_to && connection->unanswered.count == 0 &&
            !http1_is_inside_request(&connection->sides[CLIENT]) &&
            connection->sides[SERVER].state == HTTP1_AT_START);
}

int proxy_drain(struct proxy *proxy, int64_t grace_ns, struct error *err)
{
    int64_t deadline_ns = clock_now_ns() + grace_ns;

    close_descriptor(&proxy->listener);
    while (proxy->relay_count > 0) {
        if (proxy_step(proxy, err) < 0)
            return -1;

        bool is_late = interrupt_take() || clock_now_ns() >= deadline_ns;

        for (size_t i = 0; i < proxy->relay_count; i++)
            proxy->relays[i]->is_over |= is_late || is_between_requests(proxy->relays[i]);
        if (remove_finished_relays(proxy, err) < 0)
            return -1;
    }
    return 0;
}
