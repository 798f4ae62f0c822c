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
enum { CHUNK_SIZE = 32 * 1024, STEP_MS = 50, MOST_LINKS = 4096, SPARE_DESCRIPTORS = 16 };

/* A socket, and what was read from it and has not gone out on the other yet. */
struct link_end {
    int fd;
    bool has_ended;
    size_t sent;
    size_t size;
    char bytes[CHUNK_SIZE];
};

struct link {
    struct link_end ends[PEER_COUNT];
    const struct addrinfo *connecting_to; /* NULL once connected */
    bool is_over;
    struct http1_connection http1_connection;
};

struct proxy {
    int listener;
    struct endpoint upstream;
    struct addrinfo *upstream_addresses;
    struct reading *reading;
    size_t link_count;
    size_t most_links;
    struct link *links[MOST_LINKS];
    struct pollfd polled[PEER_COUNT * MOST_LINKS + 1]; /* the links' ends, then the listener */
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
              struct reading *reading, struct error *err)
{
    struct proxy *proxy = xcalloc(1, sizeof(*proxy));
    struct rlimit descriptors = {0};

    getrlimit(RLIMIT_NOFILE, &descriptors);
    proxy->most_links = CLAMP(descriptors.rlim_cur / PEER_COUNT, SPARE_DESCRIPTORS, MOST_LINKS) -
                        SPARE_DESCRIPTORS / PEER_COUNT;
    proxy->listener = -1;
    proxy->upstream = *upstream;
    proxy->reading = reading;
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

static void free_link(struct link *link)
{
    for (int side = 0; side < PEER_COUNT; side++)
        close_descriptor(&link->ends[side].fd);
    http1_connection_release(&link->http1_connection);
    free(link);
}

void proxy_free(struct proxy *proxy)
{
    if (!proxy)
        return;
    for (size_t i = 0; i < proxy->link_count; i++)
        free_link(proxy->links[i]);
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
static void refuse_client(struct proxy *proxy, struct link *link, int problem)
{
    static const char reply[] = "HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n"
                                "Connection: close\r\n\r\n";

    strlist_addf_once(&proxy->reading->warnings, "cannot connect to %s port %s: %s",
                      proxy->upstream.host, proxy->upstream.port, strerror(problem));
    send(link->ends[CLIENT].fd, reply, strlen(reply), MSG_NOSIGNAL);
    shutdown(link->ends[CLIENT].fd, SHUT_WR);
    link->ends[SERVER].has_ended = true;
}

/* Tries the addresses from `address` on. `problem` is why the one before failed. */
static void connect_link(struct proxy *proxy, struct link *link, const struct addrinfo *address,
                         int problem)
{
    int *fd = &link->ends[SERVER].fd;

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
    link->connecting_to = address;
    if (!address) {
        close_descriptor(fd);
        refuse_client(proxy, link, problem);
    }
}

static void finish_connecting(struct proxy *proxy, struct link *link)
{
    int problem = 0;

    getsockopt(link->ends[SERVER].fd, SOL_SOCKET, SO_ERROR, &problem,
               &(socklen_t){sizeof(problem)});
    if (problem)
        connect_link(proxy, link, link->connecting_to->ai_next, problem);
    else
        link->connecting_to = NULL;
}

static void accept_clients(struct proxy *proxy)
{
    while (proxy->link_count < proxy->most_links) {
        int fd = accept4(proxy->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (fd < 0)
            return;

        struct link *link = xcalloc(1, sizeof(*link));

        switch_on(fd, IPPROTO_TCP, TCP_NODELAY);
        link->ends[CLIENT].fd = fd;
        link->ends[SERVER].fd = -1;
        link->http1_connection.reading = proxy->reading;
        link->http1_connection.sides[CLIENT].carries_requests = true;
        proxy->links[proxy->link_count++] = link;
        connect_link(proxy, link, proxy->upstream_addresses, 0);
    }
}

static bool has_unsent(const struct link_end *end)
{
    return end->sent < end->size;
}

static int receive(struct link *link, int side, struct error *err)
{
    struct link_end *end = &link->ends[side];
    int other_fd = link->ends[!side].fd;
    ssize_t size = recv(end->fd, end->bytes, sizeof(end->bytes), 0);

    if (size < 0)
        link->is_over |= errno != EAGAIN && errno != EINTR;
    if (size == 0) {
        end->has_ended = true;
        link->is_over |= link->ends[!side].has_ended;
        shutdown(other_fd, SHUT_WR);
    }
    if (size <= 0 || other_fd < 0)
        return 0;
    end->sent = 0;
    end->size = (size_t)size;
    return http1_connection_feed(&link->http1_connection, side, end->bytes, end->size,
                                 clock_wall_ns(), err);
}

static void pass_on(struct link *link, int side)
{
    struct link_end *end = &link->ends[side];
    ssize_t size =
        send(link->ends[!side].fd, end->bytes + end->sent, end->size - end->sent, MSG_NOSIGNAL);

    if (size >= 0) {
        end->sent += (size_t)size;
    } else if (errno != EAGAIN && errno != EINTR) {
        /* A server that stops reading an upload may have answered it, and that must get through. */
        end->sent = end->size;
        link->is_over |= side == SERVER;
    }
}

static struct pollfd interest_of(const struct link *link, int side)
{
    const struct link_end *end = &link->ends[side];
    short events = 0;

    if (link->connecting_to)
        events = side == SERVER ? POLLOUT : 0;
    else
        events = (short)((end->has_ended || has_unsent(end) ? 0 : POLLIN) |
                         (has_unsent(&link->ends[!side]) ? POLLOUT : 0));
    return (struct pollfd){.fd = events ? end->fd : -1, .events = events};
}

static int serve_link(struct proxy *proxy, struct link *link, const struct pollfd *polled,
                      struct error *err)
{
    if (link->connecting_to) {
        if (polled[SERVER].revents)
            finish_connecting(proxy, link);
        return 0;
    }
    for (int side = 0; side < PEER_COUNT; side++) {
        if (polled[side].revents && (polled[side].events & POLLIN) && receive(link, side, err) < 0)
            return -1;
        if (has_unsent(&link->ends[side]))
            pass_on(link, side);
    }
    return 0;
}

static int remove_finished_links(struct proxy *proxy, struct error *err)
{
    for (size_t i = proxy->link_count; i-- > 0;) {
        struct link *link = proxy->links[i];

        if (!link->is_over)
            continue;
        if (http1_connection_end(&link->http1_connection, err) < 0)
            return -1;
        free_link(link);
        proxy->links[i] = proxy->links[--proxy->link_count];
    }
    return 0;
}

int proxy_step(struct proxy *proxy, struct error *err)
{
    size_t count = proxy->link_count;
    struct pollfd *listener = &proxy->polled[PEER_COUNT * count];

    for (size_t i = 0; i < PEER_COUNT * count; i++)
        proxy->polled[i] = interest_of(proxy->links[i / PEER_COUNT], (int)(i % PEER_COUNT));
    *listener = (struct pollfd){count < proxy->most_links ? proxy->listener : -1, POLLIN, 0};
    if (poll(proxy->polled, PEER_COUNT * count + 1, STEP_MS) < 0)
        return errno == EINTR ? 0 : error_errno(err, "cannot wait for traffic");
    for (size_t i = 0; i < count; i++)
        if (serve_link(proxy, proxy->links[i], &proxy->polled[PEER_COUNT * i], err) < 0)
            return -1;
    if (listener->revents)
        accept_clients(proxy);
    return remove_finished_links(proxy, err);
}

static bool is_between_requests(const struct link *link)
{
    const struct http1_connection *http1_connection = &link->http1_connection;

    if (has_unsent(&link->ends[CLIENT]) || has_unsent(&link->ends[SERVER]))
        return false;
    return http1_connection->has_left_http1 || link->ends[SERVER].has_ended ||
           (!link->connecting_to && http1_connection->unanswered.count == 0 &&
            !http1_is_inside_request(&http1_connection->sides[CLIENT]) &&
            http1_connection->sides[SERVER].state == HTTP1_AT_START);
}

int proxy_drain(struct proxy *proxy, int64_t grace_ns, struct error *err)
{
    int64_t deadline_ns = clock_now_ns() + grace_ns;

    close_descriptor(&proxy->listener);
    while (proxy->link_count > 0) {
        if (proxy_step(proxy, err) < 0)
            return -1;

        bool is_late = interrupt_take() || clock_now_ns() >= deadline_ns;

        for (size_t i = 0; i < proxy->link_count; i++)
            proxy->links[i]->is_over |= is_late || is_between_requests(proxy->links[i]);
        if (remove_finished_links(proxy, err) < 0)
            return -1;
    }
    return 0;
}
