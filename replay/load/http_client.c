#include "replay/load/http_client.h"

#include <stdlib.h>
#include <string.h>

#include "replay/load/link_state.h"
#include "replay/load/transport.h"
#include "util/clock.h"

enum { LONGEST_WAIT_MS = 100, LONGEST_QUOTED_PATH = 200 };
enum { UNAUTHORIZED = 401, FORBIDDEN = 403 };

/* One connection. It takes every nth position, so that both builds see the same on each. */
struct connection {
    size_t position;
    bool is_busy;
    struct exchange exchange;
    int64_t lateness_ns;
    struct buffer cookie_line;
    struct curl_slist *headers; /* the client's lines, then `cookie_node`'s place */
    struct curl_slist **after_headers;
    struct curl_slist cookie_node;
};

struct http_client {
    const struct request_list *request_list;
    const struct route_requests *selected; /* may be NULL */
    const struct http_client_options *options;
    const char *url;
    const struct transport *transport;
    void *pool; /* the transport's */
    struct connection *connections;
    size_t connection_count;
    bool has_started;
    bool keeps_bodies;

    struct session session;
    struct link_state *link_state;
    const char *given_cookies; /* from the options' headers; may be NULL */
    struct arena arena;
};

/* One call of http_client_send(). */
struct turn {
    size_t first;
    size_t phase_end;
    size_t unanswered; /* before `phase_end` */
    bool has_free_connection;
    int64_t start_ns;
    struct response_log *response_log;
};

static void append_headers(struct http_client *client, struct connection *connection,
                           const struct strlist *pairs)
{
    for (size_t i = 0; i < pairs->count; i += 2) {
        if (strcasecmp(pairs->items[i], "Cookie") == 0) {
            client->given_cookies = pairs->items[i + 1];
            continue;
        }
        *connection->after_headers =
            header_line_new(pairs->items[i], pairs->items[i + 1], &client->arena);
        connection->after_headers = &(*connection->after_headers)->next;
    }
}

static void set_headers(struct http_client *client, struct connection *connection)
{
    connection->after_headers = &connection->headers;
    append_headers(client, connection, &client->options->headers);
    append_headers(client, connection, &client->session.headers);
}

static int open_pool(struct http_client *client, const struct transport *transport,
                     struct error *err)
{
    if (client->pool)
        client->transport->close(client->pool);
    client->transport = transport;
    return transport->open(&client->pool, client->url, &client->options->target,
                           client->connection_count, err);
}

int http_client_new(struct http_client **out, const struct request_list *request_list,
                    const char *url, const struct http_client_options *options, struct error *err)
{
    struct http_client *client = xcalloc(1, sizeof(*client));

    client->request_list = request_list;
    client->options = options;
    client->link_state = link_state_new(request_list, &options->headers, &client->session);
    client->url = arena_strdup(&client->arena, url);
    client->connection_count = (size_t)MAX_OF(options->connections, 1);
    client->connections =
        arena_alloc(&client->arena, client->connection_count, sizeof(*client->connections));

    for (size_t i = 0; i < client->connection_count; i++)
        set_headers(client, &client->connections[i]);

    bool is_http2 = request_list->has_grpc || options->target.http_version == HTTP_VERSION_2;
    int status = open_pool(client, is_http2 ? &http2_transport : &http1_transport, err);

    if (status < 0)
        http_client_free(client);
    else
        *out = client;
    return status;
}

void http_client_free(struct http_client *client)
{
    if (!client)
        return;
    client->transport->close(client->pool);
    for (size_t i = 0; i < client->connection_count; i++) {
        buffer_release(&client->connections[i].cookie_line);
        exchange_release(&client->connections[i].exchange);
    }
    link_state_free(client->link_state);
    session_release(&client->session);
    arena_release(&client->arena);
    free(client);
}

int http_client_log_in(struct http_client *client, struct error *err)
{
    const struct http_client_options *options = client->options;
    struct session session = {0};

    if (!options->login.path)
        return 0;
    if (login_run(&options->login, client->url, &options->target, &options->headers, &session,
                  err) < 0) {
        session_release(&session);
        return -1;
    }
    session_release(&client->session);
    client->session = session;
    for (size_t i = 0; i < client->connection_count; i++)
        set_headers(client, &client->connections[i]);
    return 0;
}

void http_client_select(struct http_client *client, const struct route_requests *requests)
{
    client->selected = requests;
}

static size_t index_at(const struct http_client *client, size_t position)
{
    const struct route_requests *selected = client->selected;

    return selected ? selected->items[position % selected->count].entry
                    : position % client->request_list->count;
}

static const struct request_list_entry *entry_at(const struct http_client *client, size_t position)
{
    return &client->request_list->entries[index_at(client, position)];
}

static bool starts_phase(const struct http_client *client, size_t position)
{
    const struct route_requests *selected = client->selected;

    return selected ? selected->items[position % selected->count].starts_phase
                    : entry_at(client, position)->starts_phase;
}

static struct curl_slist *join_headers(const struct http_client *client,
                                       struct connection *connection,
                                       const struct request_list_entry *entry)
{
    const char *cookies = client->given_cookies ? client->given_cookies : entry->cookies;

    *connection->after_headers = entry->headers;
    if (cookies || client->session.cookies.count > 0) {
        buffer_set_length(&connection->cookie_line, 0);
        buffer_add_text(&connection->cookie_line, "Cookie: ");
        session_add_cookies(&client->session, cookies, &connection->cookie_line);
        connection->cookie_node = (struct curl_slist){connection->cookie_line.data, entry->headers};
        *connection->after_headers = &connection->cookie_node;
    }
    return connection->headers;
}

/* On the capture's clock, which runs on through repeats with the mean pause between them. */
static double captured_time_ns(const struct http_client *client, size_t position)
{
    size_t count = client->request_list->count;
    size_t repeat = position / count;
    double span_ns = (double)entry_at(client, count - 1)->time_ns;
    double period_ns = span_ns + span_ns / (double)MAX_OF(count - 1, 1);

    return (double)repeat * period_ns + (double)entry_at(client, position)->time_ns;
}

static int64_t time_until_due_ns(const struct http_client *client, const struct turn *turn,
                                 size_t position)
{
    if (client->options->speed <= 0 || client->selected)
        return 0;

    double offset_ns = captured_time_ns(client, position) - captured_time_ns(client, turn->first);

    return turn->start_ns + (int64_t)(offset_ns / client->options->speed) - clock_now_ns();
}

static int name_failed_request(const struct http_client *client,
                               const struct connection *connection, struct error *err)
{
    const struct request_list_entry *entry = entry_at(client, connection->position);

    /* The query may hold a credential. */
    return error_wrap(err, "%s %.*s to %s", entry->method,
                      (int)MIN_OF(strcspn(entry->target, "?"), LONGEST_QUOTED_PATH), entry->target,
                      client->url);
}

static void prepare_exchange(struct http_client *client, struct connection *connection)
{
    const struct request_list_entry *entry = entry_at(client, connection->position);

    exchange_release(&connection->exchange);
    connection->exchange = (struct exchange){
        .method = entry->method,
        .target = entry->target,
        .body = entry->body,
        .body_size = entry->body_size,
        .is_grpc = entry->is_grpc,
        .keeps_body = client->keeps_bodies,
    };
    if (entry->links)
        link_state_start(client->link_state, entry, &connection->exchange);
    else
        connection->exchange.headers = join_headers(client, connection, entry);
}

static int start_request(struct http_client *client, struct connection *connection,
                         struct error *err)
{
    size_t number = (size_t)(connection - client->connections);

    prepare_exchange(client, connection);

    int status = client->transport->start(client->pool, number, &connection->exchange, err);

    /* Over TLS the server chooses the version, and only gRPC insists on HTTP/2. */
    if (status < 0 && err->kind == ERROR_NOT_FOUND && !client->request_list->has_grpc &&
        !client->has_started && open_pool(client, &http1_transport, err) == 0)
        status = client->transport->start(client->pool, number, &connection->exchange, err);
    if (status < 0)
        return name_failed_request(client, connection, err);
    client->has_started = connection->is_busy = true;
    return 0;
}

/* Starts the requests that are due, and shortens `*pause_ns` to the time until the next is. */
static int start_requests(struct http_client *client, const struct turn *turn, int64_t *pause_ns,
                          struct error *err)
{
    for (size_t i = 0; i < client->connection_count; i++) {
        struct connection *connection =
            &client->connections[(turn->first + i) % client->connection_count];

        if (connection->is_busy || connection->position >= turn->phase_end)
            continue;

        int64_t early_ns = time_until_due_ns(client, turn, connection->position);

        if (early_ns > 0) {
            *pause_ns = MIN_OF(*pause_ns, early_ns);
            continue;
        }
        /* Time from the scheduled send, or a stalled server would hide its own delay. */
        connection->lateness_ns = turn->has_free_connection ? -early_ns : 0;
        if (start_request(client, connection, err) < 0)
            return -1;
    }
    return 0;
}

static void finish_request(struct http_client *client, struct turn *turn,
                           struct connection *connection)
{
    const struct request_list_entry *entry = entry_at(client, connection->position);
    struct exchange *exchange = &connection->exchange;

    if (turn->response_log)
        response_log_record(turn->response_log,
                            &(struct response){
                                .entry = (uint32_t)(entry - client->request_list->entries),
                                .status = exchange->status,
                                .bytes = exchange->received_bytes,
                                .latency_ns = exchange->latency_ns + connection->lateness_ns,
                                .has_error_body = exchange_has_error_body(exchange),
                            });
    link_state_finish(client->link_state, entry, exchange);
    /* The mix may have played the session's logout, and a route alone never passes its login. */
    if (client->selected && (exchange->status == UNAUTHORIZED || exchange->status == FORBIDDEN))
        link_state_expire_credentials(client->link_state, entry);
    connection->is_busy = false;
    connection->position += client->connection_count;
    turn->has_free_connection = true;
    turn->unanswered--;
}

static int collect_responses(struct http_client *client, struct turn *turn, int64_t pause_ns,
                             struct error *err)
{
    const struct exchange *failed = NULL;
    int wait_ms = (int)((pause_ns + NS_PER_MS - 1) / NS_PER_MS);
    int status = client->transport->step(client->pool, wait_ms, &failed, err);

    turn->has_free_connection = false;
    for (size_t i = 0; i < client->connection_count; i++) {
        struct connection *connection = &client->connections[i];

        if (status < 0 && failed == &connection->exchange)
            return name_failed_request(client, connection, err);
        if (connection->is_busy && connection->exchange.is_done)
            finish_request(client, turn, connection);
    }
    return status;
}

static int play_phase(struct http_client *client, struct turn *turn, struct error *err)
{
    while (turn->unanswered > 0) {
        int64_t pause_ns = LONGEST_WAIT_MS * NS_PER_MS;

        if (interrupt_check(err) < 0 || start_requests(client, turn, &pause_ns, err) < 0 ||
            collect_responses(client, turn, pause_ns, err) < 0)
            return -1;
    }
    return 0;
}

static void assign_positions(struct http_client *client, size_t first)
{
    for (size_t position = first; position < first + client->connection_count; position++)
        client->connections[position % client->connection_count].position = position;
}

static int send_missing_sources(struct http_client *client, struct error *err)
{
    const struct route_requests *selected = client->selected;
    int status = 0;

    client->selected = NULL;
    for (size_t index = 0; status == 0 && link_state_take_missing(client->link_state, &index);) {
        struct turn turn = {
            .first = index, .phase_end = index + 1, .unanswered = 1, .start_ns = clock_now_ns()};

        assign_positions(client, index);
        status = play_phase(client, &turn, err);
    }
    client->selected = selected;
    return status;
}

static int play_next_phase(struct http_client *client, struct turn *turn, size_t end,
                           struct error *err)
{
    size_t first = turn->phase_end;

    do {
        link_state_schedule(client->link_state, index_at(client, turn->phase_end));
        turn->phase_end++;
        turn->unanswered++;
    } while (turn->phase_end < end && !starts_phase(client, turn->phase_end));
    if (send_missing_sources(client, err) < 0)
        return -1;
    assign_positions(client, first);
    return play_phase(client, turn, err);
}

int http_client_send(struct http_client *client, size_t first, size_t count,
                     struct response_log *response_log, struct error *err)
{
    struct turn turn = {.first = first,
                        .phase_end = first,
                        .start_ns = clock_now_ns(),
                        .response_log = response_log};
    int status = 0;

    while (status == 0 && turn.phase_end < first + count)
        status = play_next_phase(client, &turn, first + count, err);
    return status;
}

void http_client_warn_about_links(const struct http_client *client, struct strlist *warnings)
{
    link_state_warn(client->link_state, warnings);
}

int http_client_probe(const char *url, const struct request *request,
                      const struct http_client_options *options, int *status, struct buffer *body,
                      struct error *err)
{
    struct http_client_options one_connection = {.target = options->target,
                                                 .headers = options->headers};
    struct request_list *request_list = request_list_new(&(struct request_list_options){0});
    struct http_client *client = NULL;

    request_list_add(request_list, request);
    request_list_close(request_list);

    int result = http_client_new(&client, request_list, url, &one_connection, err);

    if (result == 0) {
        client->keeps_bodies = body != NULL;
        result = http_client_send(client, 0, 1, NULL, err);
    }
    if (result == 0) {
        const struct exchange *exchange = &client->connections->exchange;

        *status = exchange->status;
        if (body)
            buffer_add(body, buffer_text(&exchange->response_body), exchange->response_body.length);
    }
    http_client_free(client);
    request_list_free(request_list);
    return result;
}
