#include "replay/player.h"

#include <stdlib.h>
#include <string.h>

#include "replay/http2_quirks.h"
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
    struct curl_slist *headers; /* the player's lines, then `cookie_node`'s place */
    struct curl_slist **after_headers;
    struct curl_slist cookie_node;
};

struct player {
    const struct playlist *playlist;
    const struct player_options *options;
    const char *url;
    CURLM *multi;
    struct lane *lanes;
    size_t lane_count;

    struct session session;
    const char *given_cookies; /* from the options' headers; may be NULL */
    struct arena arena;
};

/* One call of player_play(). */
struct turn {
    size_t first;
    size_t phase_end;
    size_t unanswered; /* before `phase_end` */
    bool has_news;     /* a lane has come free */
    int64_t start_ns;
    struct tally *tally;
};

static size_t count_bytes(UNUSED const char *data, UNUSED size_t one, size_t size, void *total)
{
    *(uint64_t *)total += size;
    return size;
}

static void append_headers(struct player *player, struct lane *lane, const struct strlist *pairs)
{
    for (size_t i = 0; i < pairs->count; i += 2) {
        if (strcasecmp(pairs->items[i], "Cookie") == 0) {
            player->given_cookies = pairs->items[i + 1];
            continue;
        }
        *lane->after_headers =
            header_line_new(pairs->items[i], pairs->items[i + 1], &player->arena);
        lane->after_headers = &(*lane->after_headers)->next;
    }
}

static void set_headers(struct player *player, struct lane *lane)
{
    lane->after_headers = &lane->headers;
    append_headers(player, lane, &player->options->headers);
    append_headers(player, lane, &player->session.headers);
}

static int open_lane(struct player *player, struct lane *lane, struct error *err)
{
    if (target_open(&lane->handle, player->url, &player->options->target, err) < 0)
        return -1;
    lane->pool = curl_share_init();
    if (!lane->pool || curl_share_setopt(lane->pool, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT))
        return error_set(err, "libcurl did not start");
    curl_easy_setopt(lane->handle, CURLOPT_SHARE, lane->pool);
    curl_easy_setopt(lane->handle, CURLOPT_PRIVATE, lane);
    http2_quirks_init(&lane->quirks, lane->handle, player->url, &player->options->target);
    curl_easy_setopt(lane->handle, CURLOPT_WRITEFUNCTION, count_bytes);
    curl_easy_setopt(lane->handle, CURLOPT_WRITEDATA, &lane->received);
    set_headers(player, lane);
    return 0;
}

int player_new(struct player **out, const struct playlist *playlist, const char *url,
               const struct player_options *options, struct error *err)
{
    struct player *player = xcalloc(1, sizeof(*player));

    player->playlist = playlist;
    player->options = options;
    player->url = arena_strdup(&player->arena, url);
    player->lane_count = (size_t)MAX_OF(options->connections, 1);
    player->lanes = arena_alloc(&player->arena, player->lane_count, sizeof(*player->lanes));

    int status = 0;

    for (size_t i = 0; status == 0 && i < player->lane_count; i++)
        status = open_lane(player, &player->lanes[i], err);
    player->multi = curl_multi_init();
    if (status == 0 && !player->multi)
        status = error_set(err, "libcurl did not start");
    if (status < 0)
        player_free(player);
    else
        *out = player;
    return status;
}

static void stop_lane(struct player *player, struct lane *lane)
{
    if (lane->is_busy)
        curl_multi_remove_handle(player->multi, lane->handle);
    lane->is_busy = false;
}

void player_free(struct player *player)
{
    if (!player)
        return;
    for (size_t i = 0; i < player->lane_count; i++) {
        curl_easy_cleanup(player->lanes[i].handle);
        curl_share_cleanup(player->lanes[i].pool);
        buffer_release(&player->lanes[i].cookie_line);
    }
    curl_multi_cleanup(player->multi);
    session_release(&player->session);
    arena_release(&player->arena);
    free(player);
}

int player_log_in(struct player *player, struct error *err)
{
    const struct player_options *options = player->options;
    struct session session = {0};

    if (!options->login.path)
        return 0;
    if (login_run(&options->login, player->url, &options->target, &options->headers, &session,
                  err) < 0) {
        session_release(&session);
        return -1;
    }
    session_release(&player->session);
    player->session = session;
    for (size_t i = 0; i < player->lane_count; i++)
        set_headers(player, &player->lanes[i]);
    return 0;
}

static const struct playlist_entry *entry_at(const struct player *player, size_t position)
{
    return &player->playlist->entries[position % player->playlist->count];
}

static struct curl_slist *link_headers(const struct player *player, struct lane *lane,
                                       const struct playlist_entry *entry)
{
    const char *cookies = player->given_cookies ? player->given_cookies : entry->cookies;

    *lane->after_headers = entry->headers;
    if (cookies || player->session.cookies.count > 0) {
        buffer_set_length(&lane->cookie_line, 0);
        buffer_add_text(&lane->cookie_line, "Cookie: ");
        session_add_cookies(&player->session, cookies, &lane->cookie_line);
        lane->cookie_node = (struct curl_slist){lane->cookie_line.data, entry->headers};
        *lane->after_headers = &lane->cookie_node;
    }
    return lane->headers;
}

/* On the capture's clock, which runs on through repeats with the mean pause between them. */
static double captured_time_ns(const struct player *player, size_t position)
{
    size_t count = player->playlist->count;
    size_t repeat = position / count;
    double span_ns = (double)entry_at(player, count - 1)->time_ns;
    double period_ns = span_ns + span_ns / (double)MAX_OF(count - 1, 1);

    return (double)repeat * period_ns + (double)entry_at(player, position)->time_ns;
}

static int64_t time_until_due_ns(const struct player *player, const struct turn *turn,
                                 size_t position)
{
    if (player->options->speed <= 0)
        return 0;

    double offset_ns = captured_time_ns(player, position) - captured_time_ns(player, turn->first);

    return turn->start_ns + (int64_t)(offset_ns / player->options->speed) - clock_now_ns();
}

/* Starts what is due, and gives the time until more is. */
static int64_t start_requests(struct player *player, const struct turn *turn)
{
    int64_t pause_ns = LONGEST_WAIT_MS * NS_PER_MS;

    for (size_t i = 0; i < player->lane_count; i++) {
        struct lane *lane = &player->lanes[(turn->first + i) % player->lane_count];

        if (lane->is_busy || lane->position >= turn->phase_end)
            continue;

        const struct playlist_entry *entry = entry_at(player, lane->position);
        int64_t early_ns = time_until_due_ns(player, turn, lane->position);

        if (early_ns > 0) {
            pause_ns = MIN_OF(pause_ns, early_ns);
            continue;
        }
        /* A wait for the last answer counts, or a stalled server would hide its own delay. */
        lane->lateness_ns = turn->has_news ? -early_ns : 0;
        lane->received = 0;
        lane->is_busy = true;
        target_set_request(lane->handle, entry->method, entry->target,
                           link_headers(player, lane, entry), entry->body, entry->body_size);
        curl_multi_add_handle(player->multi, lane->handle);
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

static int finish_request(struct player *player, struct turn *turn, struct lane *lane,
                          CURLcode code, struct error *err)
{
    const struct playlist_entry *entry = entry_at(player, lane->position);
    curl_off_t duration_us = 0;
    long status = 0;

    lane->was_resent = met_closed_connection(lane, code);
    if (http2_quirks_must_restart(&lane->quirks, code) || lane->was_resent) {
        stop_lane(player, lane);
        return 0;
    }
    if (code != CURLE_OK) {
        target_explain(lane->handle, code, &player->options->target, err);
        /* The query may hold a credential. */
        return error_wrap(err, "%s %.*s to %s", entry->method,
                          (int)MIN_OF(strcspn(entry->target, "?"), LONGEST_QUOTED_PATH),
                          entry->target, player->url);
    }
    curl_easy_getinfo(lane->handle, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(lane->handle, CURLINFO_TOTAL_TIME_T, &duration_us);
    if (turn->tally)
        tally_record(turn->tally, &(struct answer){
                                      .entry = (uint32_t)(entry - player->playlist->entries),
                                      .status = (int)status,
                                      .bytes = lane->received,
                                      .latency_ns = duration_us * NS_PER_US + lane->lateness_ns,
                                  });
    stop_lane(player, lane);
    lane->position += player->lane_count;
    turn->unanswered--;
    return 0;
}

static CURLMcode let_curl_work(struct player *player)
{
    struct lane *end = player->lanes + player->lane_count;

    for (struct lane *lane = player->lanes; lane < end; lane++)
        http2_quirks_cork(&lane->quirks, lane->is_busy && entry_at(player, lane->position)->body);

    CURLMcode code = curl_multi_perform(player->multi, &(int){0});

    for (struct lane *lane = player->lanes; lane < end; lane++)
        http2_quirks_cork(&lane->quirks, false);
    return code;
}

static int collect_answers(struct player *player, struct turn *turn, struct error *err)
{
    int count = 0;
    CURLMcode code = let_curl_work(player);

    if (code != CURLM_OK)
        return error_set(err, "libcurl failed: %s", curl_multi_strerror(code));
    for (CURLMsg *message; (message = curl_multi_info_read(player->multi, &count));) {
        void *lane = NULL;

        turn->has_news = true;

        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &lane);
        if (finish_request(player, turn, lane, message->data.result, err) < 0)
            return -1;
    }
    return 0;
}

static int play_phase(struct player *player, struct turn *turn, struct error *err)
{
    while (turn->unanswered > 0) {

        int64_t pause_ns = start_requests(player, turn);

        turn->has_news = false;
        if (interrupt_check(err) < 0 || collect_answers(player, turn, err) < 0)
            return -1;

        if (!turn->has_news)
            curl_multi_poll(player->multi, NULL, 0, (int)((pause_ns + NS_PER_MS - 1) / NS_PER_MS),
                            NULL);
    }
    return 0;
}

int player_play(struct player *player, size_t first, size_t count, struct tally *tally,
                struct error *err)
{
    struct turn turn = {
        .first = first, .phase_end = first, .start_ns = clock_now_ns(), .tally = tally};
    int status = 0;

    for (size_t position = first; position < first + player->lane_count; position++)
        player->lanes[position % player->lane_count].position = position;
    while (status == 0 && turn.phase_end < first + count) {
        do {
            turn.phase_end++;
            turn.unanswered++;
        } while (turn.phase_end < first + count && !entry_at(player, turn.phase_end)->starts_phase);
        status = play_phase(player, &turn, err);
    }
    for (size_t i = 0; i < player->lane_count; i++)
        stop_lane(player, &player->lanes[i]);
    return status;
}

int player_probe(const char *url, const char *path, const struct player_options *options,
                 int *status, struct error *err)
{
    struct player_options one_connection = {.target = options->target, .headers = options->headers};
    struct playlist *playlist = playlist_new(&(struct playlist_options){0});
    struct tally *tally = tally_new(playlist);
    struct player *player = NULL;
    AUTO_FREE char *target = xasprintf("%s%s", *path == '/' ? "" : "/", path);

    playlist_add(playlist, &(struct request){.method = "GET", .target = target});
    playlist_close(playlist);

    int result = player_new(&player, playlist, url, &one_connection, err);

    if (result == 0)
        result = player_play(player, 0, 1, tally, err);
    if (result == 0)
        *status = tally->answers[0].status;
    player_free(player);
    tally_free(tally);
    playlist_free(playlist);
    return result;
}
