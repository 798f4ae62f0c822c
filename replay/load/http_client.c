#include "replay/load/http_client.h"

#include <stdlib.h>
#include <string.h>

#include "replay/load/http2_quirks.h"
#include "util/clock.h"

enum { LONGEST_WAIT_MS = 100, LONGEST_QUOTED_PATH = 200 };

/* One connection. It takes every nth position, so that both builds see the same on each. */
struct lane {
    CURL *handle;
    CURLSH *pool; /* of its own, or libcurl would hand it whichever connection is idle */
    size_t position;
    bool is_busy;
    bool was_resent;
    struct http2_quirks quirks;
    int64_t lateness_ns;
    uint64_t received;
    struct buffer cookie_line;
    struct curl_slist *headers; /* the http client's lines, then `cookie_node`'s place */
    struct curl_slist **after_headers;
    struct curl_slist cookie_node;
};

struct http_client {
    const struct request_list *request_list;
    const struct http_client_options *options;
    const char *url;
    CURLM *multi;
    struct lane *lanes;
    size_t lane_count;

    struct session session;
    const char *given_cookies; /* from the options' headers; may be NULL */
    struct arena arena;
};

/* One call of http_client_send(). */
struct turn {
    size_t first;
    size_t phase_end;
    size_t unanswered; /* before `phase_end` */
    bool has_news;     /* a lane has come free */
    int64_t start_ns;
    struct response_log *response_log;
};

static size_t count_bytes(UNUSED const char *data, UNUSED size_t one, size_t size, void *total)
{
    *(uint64_t *)total += size;
    return size;
}

static void append_headers(struct http_client *http_client, struct lane *lane,
                           const struct strlist *pairs)
{
    for (size_t i = 0; i < pairs->count; i += 2) {
        if (strcasecmp(pairs->items[i], "Cookie") == 0) {
            http_client->given_cookies = pairs->items[i + 1];
            continue;
        }
        *lane->after_headers =
            header_line_new(pairs->items[i], pairs->items[i + 1], &http_client->arena);
        lane->after_headers = &(*lane->after_headers)->next;
    }
}

static void set_headers(struct http_client *http_client, struct lane *lane)
{
    lane->after_headers = &lane->headers;
    append_headers(http_client, lane, &http_client->options->headers);
    append_headers(http_client, lane, &http_client->session.headers);
}

static int open_lane(struct http_client *http_client, struct lane *lane, struct error *err)
{
    if (target_open(&lane->handle, http_client->url, &http_client->options->target, err) < 0)
        return -1;
    lane->pool = curl_share_init();
    if (!lane->pool || curl_share_setopt(lane->pool, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT))
        return error_set(err, "libcurl did not start");
    curl_easy_setopt(lane->handle, CURLOPT_SHARE, lane->pool);
    curl_easy_setopt(lane->handle, CURLOPT_PRIVATE, lane);
    http2_quirks_init(&lane->quirks, lane->handle, http_client->url, &http_client->options->target);
    curl_easy_setopt(lane->handle, CURLOPT_WRITEFUNCTION, count_bytes);
    curl_easy_setopt(lane->handle, CURLOPT_WRITEDATA, &lane->received);
    set_headers(http_client, lane);
    return 0;
}

int http_client_new(struct http_client **out, const struct request_list *request_list,
                    const char *url, const struct http_client_options *options, struct error *err)
{
    struct http_client *http_client = xcalloc(1, sizeof(*http_client));

    http_client->request_list = request_list;
    http_client->options = options;
    http_client->url = arena_strdup(&http_client->arena, url);
    http_client->lane_count = (size_t)MAX_OF(options->connections, 1);
    http_client->lanes =
        arena_alloc(&http_client->arena, http_client->lane_count, sizeof(*http_client->lanes));

    int status = 0;

    for (size_t i = 0; status == 0 && i < http_client->lane_count; i++)
        status = open_lane(http_client, &http_client->lanes[i], err);
    http_client->multi = curl_multi_init();
    if (status == 0 && !http_client->multi)
        status = error_set(err, "libcurl did not start");
    if (status < 0)
        http_client_free(http_client);
    else
        *out = http_client;
    return status;
}

static void stop_lane(struct http_client *http_client, struct lane *lane)
{
    if (lane->is_busy)
        curl_multi_remove_handle(http_client->multi, lane->handle);
    lane->is_busy = false;
}

void http_client_free(struct http_client *http_client)
{
    if (!http_client)
        return;
    for (size_t i = 0; i < http_client->lane_count; i++) {
        curl_easy_cleanup(http_client->lanes[i].handle);
        curl_share_cleanup(http_client->lanes[i].pool);
        buffer_release(&http_client->lanes[i].cookie_line);
    }
    curl_multi_cleanup(http_client->multi);
    session_release(&http_client->session);
    arena_release(&http_client->arena);
    free(http_client);
}

int http_client_log_in(struct http_client *http_client, struct error *err)
{
    const struct http_client_options *options = http_client->options;
    struct session session = {0};

    if (!options->login.path)
        return 0;
    if (login_run(&options->login, http_client->url, &options->target, &options->headers, &session,
                  err) < 0) {
        session_release(&session);
        return -1;
    }
    session_release(&http_client->session);
    http_client->session = session;
    for (size_t i = 0; i < http_client->lane_count; i++)
        set_headers(http_client, &http_client->lanes[i]);
    return 0;
}

static const struct request_list_entry *entry_at(const struct http_client *http_client,
                                                 size_t position)
{
    return &http_client->request_list->entries[position % http_client->request_list->count];
}

static struct curl_slist *link_headers(const struct http_client *http_client, struct lane *lane,
                                       const struct request_list_entry *entry)
{
    const char *cookies = http_client->given_cookies ? http_client->given_cookies : entry->cookies;

    *lane->after_headers = entry->headers;
    if (cookies || http_client->session.cookies.count > 0) {
        buffer_set_length(&lane->cookie_line, 0);
        buffer_add_text(&lane->cookie_line, "Cookie: ");
        session_add_cookies(&http_client->session, cookies, &lane->cookie_line);
        lane->cookie_node = (struct curl_slist){lane->cookie_line.data, entry->headers};
        *lane->after_headers = &lane->cookie_node;
    }
    return lane->headers;
}

/* On the capture's clock, which runs on through repeats with the mean pause between them. */
static double captured_time_ns(const struct http_client *http_client, size_t position)
{
    size_t count = http_client->request_list->count;
    size_t repeat = position / count;
    double span_ns = (double)entry_at(http_client, count - 1)->time_ns;
    double period_ns = span_ns + span_ns / (double)MAX_OF(count - 1, 1);

    return (double)repeat * period_ns + (double)entry_at(http_client, position)->time_ns;
}

static int64_t time_until_due_ns(const struct http_client *http_client, const struct turn *turn,
                                 size_t position)
{
    if (http_client->options->speed <= 0)
        return 0;

    double offset_ns =
        captured_time_ns(http_client, position) - captured_time_ns(http_client, turn->first);

    return turn->start_ns + (int64_t)(offset_ns / http_client->options->speed) - clock_now_ns();
}

/* Starts what is due, and gives the time until more is. */
static int64_t start_requests(struct http_client *http_client, const struct turn *turn)
{
    int64_t pause_ns = LONGEST_WAIT_MS * NS_PER_MS;

    for (size_t i = 0; i < http_client->lane_count; i++) {
        struct lane *lane = &http_client->lanes[(turn->first + i) % http_client->lane_count];

        if (lane->is_busy || lane->position >= turn->phase_end)
            continue;

        const struct request_list_entry *entry = entry_at(http_client, lane->position);
        int64_t early_ns = time_until_due_ns(http_client, turn, lane->position);

        if (early_ns > 0) {
            pause_ns = MIN_OF(pause_ns, early_ns);
            continue;
        }
        /* A wait for the last answer counts, or a stalled server would hide its own delay. */
        lane->lateness_ns = turn->has_news ? -early_ns : 0;
        lane->received = 0;
        lane->is_busy = true;
        target_set_request(lane->handle, entry->method, entry->target,
                           link_headers(http_client, lane, entry), entry->body, entry->body_size);
        curl_multi_add_handle(http_client->multi, lane->handle);
    }
    return pause_ns;
}

/*
 * libcurl sends a request again if the server closed the kept-alive connection under it, but only
 * five times in a handle's life.
 */
static bool met_closed_connection(const struct lane *lane, CURLcode code)
{
    long new_connections = 0;
    long received = 0;

    if (code != CURLE_SEND_ERROR || lane->was_resent)
        return false;
    curl_easy_getinfo(lane->handle, CURLINFO_NUM_CONNECTS, &new_connections);
    curl_easy_getinfo(lane->handle, CURLINFO_HEADER_SIZE, &received);
    return new_connections == 0 && received == 0;
}

static int finish_request(struct http_client *http_client, struct turn *turn, struct lane *lane,
                          CURLcode code, struct error *err)
{
    const struct request_list_entry *entry = entry_at(http_client, lane->position);
    curl_off_t duration_us = 0;
    long status = 0;

    lane->was_resent = met_closed_connection(lane, code);
    if (http2_quirks_must_restart(&lane->quirks, code) || lane->was_resent) {
        stop_lane(http_client, lane);
        return 0;
    }
    if (code != CURLE_OK) {
        target_explain(lane->handle, code, &http_client->options->target, err);
        /* The query may hold a credential. */
        return error_wrap(err, "%s %.*s to %s", entry->method,
                          (int)MIN_OF(strcspn(entry->target, "?"), LONGEST_QUOTED_PATH),
                          entry->target, http_client->url);
    }
    curl_easy_getinfo(lane->handle, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(lane->handle, CURLINFO_TOTAL_TIME_T, &duration_us);
    if (turn->response_log)
        response_log_record(turn->response_log,
                            &(struct response){
                                .entry = (uint32_t)(entry - http_client->request_list->entries),
                                .status = (int)status,
                                .bytes = lane->received,
                                .latency_ns = duration_us * NS_PER_US + lane->lateness_ns,
                            });
    stop_lane(http_client, lane);
    lane->position += http_client->lane_count;
    turn->unanswered--;
    return 0;
}

static CURLMcode let_curl_work(struct http_client *http_client)
{
    struct lane *end = http_client->lanes + http_client->lane_count;

    for (struct lane *lane = http_client->lanes; lane < end; lane++)
        http2_quirks_cork(&lane->quirks,
                          lane->is_busy && entry_at(http_client, lane->position)->body);

    CURLMcode code = curl_multi_perform(http_client->multi, &(int){0});

    for (struct lane *lane = http_client->lanes; lane < end; lane++)
        http2_quirks_cork(&lane->quirks, false);
    return code;
}

static int collect_answers(struct http_client *http_client, struct turn *turn, struct error *err)
{
    int count = 0;
    CURLMcode code = let_curl_work(http_client);

    if (code != CURLM_OK)
        return error_set(err, "libcurl failed: %s", curl_multi_strerror(code));
    for (CURLMsg *message; (message = curl_multi_info_read(http_client->multi, &count));) {
        void *lane = NULL;

        turn->has_news = true;

        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &lane);
        if (finish_request(http_client, turn, lane, message->data.result, err) < 0)
            return -1;
    }
    return 0;
}

static int play_phase(struct http_client *http_client, struct turn *turn, struct error *err)
{
    while (turn->unanswered > 0) {

        int64_t pause_ns = start_requests(http_client, turn);

        turn->has_news = false;
        if (interrupt_check(err) < 0 || collect_answers(http_client, turn, err) < 0)
            return -1;

        if (!turn->has_news)
            curl_multi_poll(http_client->multi, NULL, 0,
                            (int)((pause_ns + NS_PER_MS - 1) / NS_PER_MS), NULL);
    }
    return 0;
}

int http_client_send(struct http_client *http_client, size_t first, size_t count,
                     struct response_log *response_log, struct error *err)
{
    struct turn turn = {.first = first,
                        .phase_end = first,
                        .start_ns = clock_now_ns(),
                        .response_log = response_log};
    int status = 0;

    for (size_t position = first; position < first + http_client->lane_count; position++)
        http_client->lanes[position % http_client->lane_count].position = position;
    while (status == 0 && turn.phase_end < first + count) {
        do {
            turn.phase_end++;
            turn.unanswered++;
        } while (turn.phase_end < first + count &&
                 !entry_at(http_client, turn.phase_end)->starts_phase);
        status = play_phase(http_client, &turn, err);
    }
    for (size_t i = 0; i < http_client->lane_count; i++)
        stop_lane(http_client, &http_client->lanes[i]);
    return status;
}

int http_client_probe(const char *url, const char *path, const struct http_client_options *options,
                      int *status, struct error *err)
{
    struct http_client_options one_connection = {.target = options->target,
                                                 .headers = options->headers};
    struct request_list *request_list = request_list_new(&(struct request_list_options){0});
    struct response_log *response_log = response_log_new(request_list);
    struct http_client *http_client = NULL;
    AUTO_FREE char *target = xasprintf("%s%s", *path == '/' ? "" : "/", path);

    request_list_add(request_list, &(struct request){.method = "GET", .target = target});
    request_list_close(request_list);

    int result = http_client_new(&http_client, request_list, url, &one_connection, err);

    if (result == 0)
        result = http_client_send(http_client, 0, 1, response_log, err);
    if (result == 0)
        *status = response_log->answers[0].status;
    http_client_free(http_client);
    response_log_free(response_log);
    request_list_free(request_list);
    return result;
}
