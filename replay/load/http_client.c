#include "replay/load/http_client.h"

#include <stdlib.h>
#include <string.h>

#include "replay/load/http2_quirks.h"
#include "replay/load/link_state.h"
#include "util/clock.h"

enum { LONGEST_WAIT_MS = 100, LONGEST_QUOTED_PATH = 200 };

/* One connection. It takes every nth position, so that both builds see the same on each. */
struct connection {
    CURL *handle;
    CURLSH *pool; /* of its own, or libcurl would hand it whichever connection is idle */
    size_t position;
    bool is_busy;
    bool was_resent;
    struct http2_quirks quirks;
    int64_t lateness_ns;
    uint64_t received;
    struct buffer cookie_line;
    struct curl_slist *headers; /* the client's lines, then `cookie_node`'s place */
    struct curl_slist **after_headers;
    struct curl_slist cookie_node;
    struct link_transfer link_transfer;
};

struct http_client {
    const struct request_list *request_list;
    const struct http_client_options *options;
    const char *url;
    CURLM *multi;
    struct connection *connections;
    size_t connection_count;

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

static size_t receive_body(const char *data, UNUSED size_t one, size_t size, void *context)
{
    struct connection *connection = context;

    connection->received += size;
    link_transfer_add_body(&connection->link_transfer, data, size);
    return size;
}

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

static int open_connection(struct http_client *client, struct connection *connection,
                           struct error *err)
{
    if (target_open(&connection->handle, client->url, &client->options->target, err) < 0)
        return -1;
    connection->pool = curl_share_init();
    if (!connection->pool ||
        curl_share_setopt(connection->pool, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT))
        return error_set(err, "libcurl did not start");
    curl_easy_setopt(connection->handle, CURLOPT_SHARE, connection->pool);
    curl_easy_setopt(connection->handle, CURLOPT_PRIVATE, connection);
    http2_quirks_init(&connection->quirks, connection->handle, client->url,
                      &client->options->target);
    curl_easy_setopt(connection->handle, CURLOPT_WRITEFUNCTION, receive_body);
    curl_easy_setopt(connection->handle, CURLOPT_WRITEDATA, connection);
    set_headers(client, connection);
    return 0;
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

    int status = 0;

    for (size_t i = 0; status == 0 && i < client->connection_count; i++)
        status = open_connection(client, &client->connections[i], err);
    client->multi = curl_multi_init();
    if (status == 0 && !client->multi)
        status = error_set(err, "libcurl did not start");
    if (status < 0)
        http_client_free(client);
    else
        *out = client;
    return status;
}

static void stop_transfer(struct http_client *client, struct connection *connection)
{
    if (connection->is_busy)
        curl_multi_remove_handle(client->multi, connection->handle);
    connection->is_busy = false;
}

void http_client_free(struct http_client *client)
{
    if (!client)
        return;
    for (size_t i = 0; i < client->connection_count; i++) {
        curl_easy_cleanup(client->connections[i].handle);
        curl_share_cleanup(client->connections[i].pool);
        buffer_release(&client->connections[i].cookie_line);
        link_transfer_release(&client->connections[i].link_transfer);
    }
    link_state_free(client->link_state);
    curl_multi_cleanup(client->multi);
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

static const struct request_list_entry *entry_at(const struct http_client *client, size_t position)
{
    return &client->request_list->entries[position % client->request_list->count];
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
    if (client->options->speed <= 0)
        return 0;

    double offset_ns = captured_time_ns(client, position) - captured_time_ns(client, turn->first);

    return turn->start_ns + (int64_t)(offset_ns / client->options->speed) - clock_now_ns();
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

        const struct request_list_entry *entry = entry_at(client, connection->position);
        int64_t early_ns = time_until_due_ns(client, turn, connection->position);

        if (early_ns > 0) {
            *pause_ns = MIN_OF(*pause_ns, early_ns);
            continue;
        }
        /* Time from the scheduled send, or a stalled server would hide its own delay. */
        connection->lateness_ns = turn->has_free_connection ? -early_ns : 0;
        connection->received = 0;
        if (entry->links)
            link_state_start(client->link_state, &connection->link_transfer, entry,
                             connection->handle);
        else
            target_set_request(connection->handle, entry->method, entry->target,
                               join_headers(client, connection, entry), entry->body,
                               entry->body_size);

        CURLMcode code = curl_multi_add_handle(client->multi, connection->handle);

        if (code != CURLM_OK)
            return error_set(err, "libcurl cannot start a request: %s", curl_multi_strerror(code));
        connection->is_busy = true;
    }
    return 0;
}

/*
 * libcurl sends a request again if the server closed the kept-alive connection under it, but only
 * five times in a handle's life.
 */
static bool met_closed_connection(const struct connection *connection, CURLcode code)
{
    long new_connections = 0;
    long received = 0;

    if (code != CURLE_SEND_ERROR || connection->was_resent)
        return false;
    curl_easy_getinfo(connection->handle, CURLINFO_NUM_CONNECTS, &new_connections);
    curl_easy_getinfo(connection->handle, CURLINFO_HEADER_SIZE, &received);
    return new_connections == 0 && received == 0;
}

static int finish_request(struct http_client *client, struct turn *turn,
                          struct connection *connection, CURLcode code, struct error *err)
{
    const struct request_list_entry *entry = entry_at(client, connection->position);
    curl_off_t duration_us = 0;
    long status = 0;

    connection->was_resent = met_closed_connection(connection, code);
    if (http2_quirks_must_restart(&connection->quirks, code) || connection->was_resent) {
        stop_transfer(client, connection);
        return 0;
    }
    if (code != CURLE_OK) {
        target_explain(connection->handle, code, &client->options->target, err);
        /* The query may hold a credential. */
        return error_wrap(err, "%s %.*s to %s", entry->method,
                          (int)MIN_OF(strcspn(entry->target, "?"), LONGEST_QUOTED_PATH),
                          entry->target, client->url);
    }
    curl_easy_getinfo(connection->handle, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(connection->handle, CURLINFO_TOTAL_TIME_T, &duration_us);
    if (turn->response_log)
        response_log_record(turn->response_log,
                            &(struct response){
                                .entry = (uint32_t)(entry - client->request_list->entries),
                                .status = (int)status,
                                .bytes = connection->received,
                                .latency_ns = duration_us * NS_PER_US + connection->lateness_ns,
                            });
    stop_transfer(client, connection);
    link_state_finish(client->link_state, &connection->link_transfer, entry, connection->handle);
    connection->position += client->connection_count;
    turn->unanswered--;
    return 0;
}

static CURLMcode perform_transfers(struct http_client *client)
{
    struct connection *end = client->connections + client->connection_count;

    for (struct connection *connection = client->connections; connection < end; connection++)
        http2_quirks_cork(&connection->quirks,
                          connection->is_busy && entry_at(client, connection->position)->body);

    CURLMcode code = curl_multi_perform(client->multi, &(int){0});

    for (struct connection *connection = client->connections; connection < end; connection++)
        http2_quirks_cork(&connection->quirks, false);
    return code;
}

static int collect_responses(struct http_client *client, struct turn *turn, struct error *err)
{
    int count = 0;
    CURLMcode code = perform_transfers(client);

    if (code != CURLM_OK)
        return error_set(err, "libcurl failed: %s", curl_multi_strerror(code));
    for (CURLMsg *message; (message = curl_multi_info_read(client->multi, &count));) {
        void *connection = NULL;

        turn->has_free_connection = true;

        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &connection);
        if (finish_request(client, turn, connection, message->data.result, err) < 0)
            return -1;
    }
    return 0;
}

static int play_phase(struct http_client *client, struct turn *turn, struct error *err)
{
    while (turn->unanswered > 0) {
        int64_t pause_ns = LONGEST_WAIT_MS * NS_PER_MS;

        if (start_requests(client, turn, &pause_ns, err) < 0)
            return -1;
        turn->has_free_connection = false;
        if (interrupt_check(err) < 0 || collect_responses(client, turn, err) < 0)
            return -1;

        if (!turn->has_free_connection)
            curl_multi_poll(client->multi, NULL, 0, (int)((pause_ns + NS_PER_MS - 1) / NS_PER_MS),
                            NULL);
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
    for (size_t index = 0; link_state_take_missing(client->link_state, &index);) {
        struct turn turn = {
            .first = index, .phase_end = index + 1, .unanswered = 1, .start_ns = clock_now_ns()};

        assign_positions(client, index);
        if (play_phase(client, &turn, err) < 0)
            return -1;
    }
    return 0;
}

static int play_next_phase(struct http_client *client, struct turn *turn, size_t end,
                           struct error *err)
{
    size_t first = turn->phase_end;

    do {
        link_state_schedule(client->link_state, turn->phase_end % client->request_list->count);
        turn->phase_end++;
        turn->unanswered++;
    } while (turn->phase_end < end && !entry_at(client, turn->phase_end)->starts_phase);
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
    for (size_t i = 0; i < client->connection_count; i++)
        stop_transfer(client, &client->connections[i]);
    return status;
}

void http_client_warn_about_links(const struct http_client *client, struct strlist *warnings)
{
    link_state_warn(client->link_state, warnings);
}

int http_client_probe(const char *url, const char *path, const struct http_client_options *options,
                      int *status, struct error *err)
{
    struct http_client_options one_connection = {.target = options->target,
                                                 .headers = options->headers};
    struct request_list *request_list = request_list_new(&(struct request_list_options){0});
    struct response_log *response_log = response_log_new(request_list);
    struct http_client *client = NULL;
    AUTO_FREE char *target = xasprintf("%s%s", *path == '/' ? "" : "/", path);

    request_list_add(request_list, &(struct request){.method = "GET", .target = target});
    request_list_close(request_list);

    int result = http_client_new(&client, request_list, url, &one_connection, err);

    if (result == 0)
        result = http_client_send(client, 0, 1, response_log, err);
    if (result == 0)
        *status = response_log->responses[0].status;
    http_client_free(client);
    response_log_free(response_log);
    request_list_free(request_list);
    return result;
}
