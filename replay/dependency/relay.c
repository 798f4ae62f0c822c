#include "replay/dependency/relay.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "replay/dependency/listener.h"
#include "util/clock.h"

enum { CHUNK_SIZE = 65536 };

struct relay {
    const struct address *server;
    const struct protocol *protocol;
    struct call_log *log;
    struct listener *listener;
    atomic_size_t connection_count;
};

/* One direction. It reads no more until what it holds is sent, so neither end can block the other.
 */
struct flow {
    int from;
    int to;
    size_t sent;
    size_t size;
    bool has_ended;
    char bytes[CHUNK_SIZE];
};

static bool is_transient(void)
{
    return errno == EAGAIN || errno == EINTR;
}

/* The call is logged before it is passed on, so it cannot fall into a later request's period. */
static bool receive(struct flow *flow, enum peer peer, struct connection *connection)
{
    ssize_t size = recv(flow->from, flow->bytes, sizeof(flow->bytes), MSG_DONTWAIT);

    if (size < 0)
        return is_transient();
    flow->sent = 0;
    flow->size = (size_t)size;
    flow->has_ended = size == 0;
    if (flow->has_ended)
        shutdown(flow->to, SHUT_WR);
    else
        connection_feed(connection, peer, flow->bytes, flow->size, clock_now_ns());
    return true;
}

static bool forward(struct flow *flow)
{
    if (flow->sent == flow->size)
        return true;

    ssize_t size = send(flow->to, flow->bytes + flow->sent, flow->size - flow->sent,
                        MSG_DONTWAIT | MSG_NOSIGNAL);

    if (size < 0)
        return is_transient();
    flow->sent += (size_t)size;
    return true;
}

/* False once the connection is over. */
static bool step(struct flow flows[2], struct connection *connection)
{
    struct pollfd ends[2] = {{.fd = flows[FROM_CLIENT].from}, {.fd = flows[FROM_SERVER].from}};

    for (int peer = 0; peer < 2; peer++) {
        if (flows[peer].sent < flows[peer].size)
            ends[1 - peer].events |= POLLOUT;
        else if (!flows[peer].has_ended)
            ends[peer].events |= POLLIN;
    }
    /* A server that has hung up would wake every poll while the client is still slow to read. */
    if (!ends[FROM_SERVER].events)
        ends[FROM_SERVER].fd = -1;
    if (poll(ends, 2, -1) < 0)
        return is_transient();
    if ((ends[FROM_CLIENT].revents & (POLLHUP | POLLERR)) && !(ends[FROM_CLIENT].events & POLLIN))
        return false;
    for (int peer = 0; peer < 2; peer++) {
        bool is_readable = (ends[peer].events & POLLIN) && (ends[peer].revents & ~POLLOUT);

        if ((is_readable && !receive(&flows[peer], (enum peer)peer, connection)) ||
            !forward(&flows[peer]))
            return false;
    }
    return !flows[FROM_CLIENT].has_ended || !flows[FROM_SERVER].has_ended;
}

static void serve(void *context, int client_fd)
{
    struct relay *relay = context;
    int server_fd = address_connect(relay->server);

    if (server_fd < 0) {
        call_log_warn(relay->log, "refused a connection");
        return;
    }

    struct connection *connection = connection_new(relay->protocol, relay->log);
    struct flow *flows = xcalloc(2, sizeof(*flows));

    flows[FROM_CLIENT].from = flows[FROM_SERVER].to = client_fd;
    flows[FROM_SERVER].from = flows[FROM_CLIENT].to = server_fd;
    for (bool has_answered = false; step(flows, connection);) {
        if (!has_answered && flows[FROM_SERVER].size > 0) {
            has_answered = true;
            relay->connection_count++;
        }
    }
    free(flows);
    connection_free(connection);
    close(server_fd);
}

int relay_new(struct relay **out, const struct address *server, const struct protocol *protocol,
              struct call_log *log, struct error *err)
{
    struct relay *relay = xmalloc(sizeof(*relay));

    *relay = (struct relay){.server = server, .protocol = protocol, .log = log};
    if (listener_new(&relay->listener, 0, serve, relay, err) < 0) {
        free(relay);
        return -1;
    }
    *out = relay;
    return 0;
}

void relay_free(struct relay *relay)
{
    if (relay)
        listener_free(relay->listener);
    free(relay);
}

int relay_port(const struct relay *relay)
{
    return listener_port(relay->listener);
}

size_t relay_connection_count(const struct relay *relay)
{
    return relay->connection_count;
}
