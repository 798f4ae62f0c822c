#include "gate/forge/api.h"

#include <stdlib.h>
#include <string.h>

#include "gate/forge/driver.h"
#include "util/clock.h"
#include "util/http.h"
#include "util/log.h"
#include "util/secret.h"
#include "util/text.h"
#include "util/units.h"

/* GitHub asks for at least this when a limit names no time. */
#define UNTIMED_LIMIT_PAUSE_NS NS_PER_MINUTE
#define FAULT_PAUSE_NS (250 * NS_PER_MS)
enum { MOST_ATTEMPTS = 4, MOST_PAGES = 200, QUOTED_REPLY_BYTES = 300 };

static const char *find_token(const struct forge *forge)
{
    for (const char *const *name = forge->token_variables; *name; name++)
        if (secret_from_environment(*name))
            return secret_from_environment(*name);
    return NULL;
}

int api_init(struct api *api, struct ci_run *run, int64_t patience_ns, struct error *err)
{
    const struct forge *forge = run->forge;
    const char *token = find_token(forge);

    *api = (struct api){.run = run, .patience_ns = patience_ns};
    if (!run->project_url) {
        error_set(err, "the environment does not name %s's API and the repository", forge->title);
        return error_hint(err, "a container needs the CI system's variables passed in");
    }
    if (!token) {
        error_set_kind(err, ERROR_DENIED, "there is no token for %s in %s", forge->title,
                       forge->token_variables[0]);
        return error_hint(err, "%s", forge->permission_hint);
    }

    /* A token that was pasted into a CI variable often brings its line end along. */
    AUTO_FREE char *pasted = xstrdup(token);
    const char *trimmed = text_trim(pasted);

    secret_register_value(trimmed);
    strlist_addf(&api->headers, "%s%s", forge->token_header, trimmed);
    strlist_add(&api->headers, "Content-Type: application/json");
    for (const char *const *header = forge->headers; *header; header++)
        strlist_add(&api->headers, *header);
    return 0;
}

void api_release(struct api *api)
{
    strlist_release(&api->headers);
}

const char *api_url(struct api *api, const char *path)
{
    struct ci_run *run = api->run;
    const char *number_at = strchr(path, '#');

    if (!number_at)
        return arena_printf(&run->arena, "%s%s", run->project_url, path);
    return arena_printf(&run->arena, "%s%.*s%lld%s", run->project_url, (int)(number_at - path),
                        path, (long long)run->pull_request, number_at + 1);
}

static int64_t seconds_to_pause_ns(int64_t seconds)
{
    return CLAMP(seconds, 1, INT32_MAX) * NS_PER_SECOND;
}

/* 0 unless the reply is a rate limit. Only its words tell some from a missing permission. */
static int64_t rate_limit_pause_ns(const struct http_reply *reply, int attempt)
{
    const char *retry_after = http_reply_header(reply, "Retry-After");
    int64_t reset = ci_parse_number(http_reply_header(reply, "X-RateLimit-Reset"));

    if (reply->status != STATUS_FORBIDDEN && reply->status != STATUS_TOO_MANY_REQUESTS)
        return 0;
    if (ci_parse_number(retry_after) || text_equal(retry_after, "0"))
        return seconds_to_pause_ns(ci_parse_number(retry_after));
    if (reset && text_equal(http_reply_header(reply, "X-RateLimit-Remaining"), "0"))
        return seconds_to_pause_ns(reset - clock_wall_ns() / NS_PER_SECOND);
    if (reply->status == STATUS_TOO_MANY_REQUESTS ||
        strcasestr(buffer_text(&reply->body), "rate limit"))
        return UNTIMED_LIMIT_PAUSE_NS << attempt;
    return 0;
}

static int wait_for_limit(struct api *api, int64_t pause_ns, int attempt, struct error *err)
{
    const char *title = api->run->forge->title;

    if (pause_ns > api->patience_ns || attempt + 1 == MOST_ATTEMPTS) {
        api->is_given_up = true;
        error_set(err, "%s's rate limit lasts another %s", title,
                  units_duration((double)pause_ns).text);
        return error_hint(err, "raise rate_limit_wait, or run 'profduel post' later");
    }
    api->patience_ns -= pause_ns;
    log_note("Waiting %s for %s's rate limit", units_duration((double)pause_ns).text, title);
    return clock_sleep(pause_ns, err);
}

static enum error_kind kind_of_refusal(long status)
{
    if (status == STATUS_UNAUTHORIZED || status == STATUS_FORBIDDEN)
        return ERROR_DENIED;
    if (status == STATUS_NOT_FOUND)
        return ERROR_NOT_FOUND;
    return status >= STATUS_SERVER_ERROR ? ERROR_UNREACHABLE : ERROR_FAILED;
}

static int describe_refusal(const struct api *api, const struct http_request *request,
                            const struct http_reply *reply, struct error *err)
{
    const struct forge *forge = api->run->forge;
    const char *body = buffer_text(&reply->body);
    json_auto_t *parsed = json_loads(body, 0, NULL);
    const char *message = json_get_text(parsed, "message");
    enum error_kind kind = kind_of_refusal(reply->status);
    AUTO_BUFFER quote = {0};

    /* Before the cut, which could leave half of a token that is no longer known for one. */
    secret_add_redacted(&quote, message ? message : body);
    error_set_kind(err, kind, "%s answered %ld to %s %s: %.*s", forge->title, reply->status,
                   request->method, request->url, QUOTED_REPLY_BYTES, buffer_text(&quote));
    /* Forges hide a private repository behind a 404. */
    if (kind == ERROR_DENIED || kind == ERROR_NOT_FOUND)
        return error_hint(err, "%s", forge->permission_hint);
    return -1;
}

/* The retries are made here, since those of util/http.h come too soon for a forge's limits. */
static int exchange(struct api *api, struct http_request request, struct http_reply *reply,
                    struct error *err)
{
    bool is_repeatable = !text_equal(request.method, "POST");

    request.headers = &api->headers;
    request.attempts = 1;
    if (api->is_given_up)
        return error_set(err, "%s is not available", api->run->forge->title);
    for (int attempt = 0;; attempt++) {
        http_reply_release(reply);

        bool is_answered = http_send(&request, reply, err) == 0;
        int64_t pause_ns = is_answered ? rate_limit_pause_ns(reply, attempt) : 0;

        if (is_answered && http_reply_is_success(reply))
            return 0;
        if (pause_ns) {
            if (wait_for_limit(api, pause_ns, attempt, err) < 0)
                return -1;
            continue;
        }
        if (is_answered)
            describe_refusal(api, &request, reply, err);
        if (err->kind != ERROR_UNREACHABLE || !is_repeatable)
            return -1;
        if (attempt + 1 == MOST_ATTEMPTS) {
            api->is_given_up = !is_answered;
            return -1;
        }
        if (clock_sleep(FAULT_PAUSE_NS << attempt, err) < 0)
            return -1;
    }
}

static int parse_reply(const struct http_reply *reply, const char *url, json_t **value,
                       struct error *err)
{
    *value = json_loadb(buffer_text(&reply->body), reply->body.length, JSON_ALLOW_NUL, NULL);
    if (*value)
        return 0;
    error_set(err, "the reply from %s is not JSON", url);
    return error_hint(err, "check the API's URL, and whether a login page stands before it");
}

int api_call(struct api *api, const char *method, const char *url, const json_t *body,
             json_t **reply, struct error *err)
{
    AUTO_FREE char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    struct http_request request = {
        .method = method, .url = url, .body = text, .body_size = text ? strlen(text) : 0};
    AUTO_REPLY answer = {0};

    if (exchange(api, request, &answer, err) < 0)
        return -1;
    return reply ? parse_reply(&answer, url, reply, err) : 0;
}

/*
 * The next page's query, or NULL. Only the query of a link is used, so the token never leaves the
 * host, and a server that calls itself by another name still works. The length of a page tells
 * nothing: GitLab's short pages need not be the last, and Gitea sends every comment on each.
 */
static char *next_page_query(const struct http_reply *reply, const char *first_query)
{
    const char *links = http_reply_header(reply, "Link");
    const char *relation = links ? strstr(links, "rel=\"next\"") : NULL;
    const char *link = relation ? memrchr(links, '<', (size_t)(relation - links)) : NULL;
    const char *query = link ? memchr(link, '?', strcspn(link, ">")) : NULL;
    int64_t page = ci_parse_number(http_reply_header(reply, "X-Next-Page"));

    if (query)
        return xstrndup(query + 1, strcspn(query + 1, ">"));
    return page ? xasprintf("%s&page=%lld", first_query, (long long)page) : NULL;
}

int api_list(struct api *api, const char *path, json_t *items, struct error *err)
{
    const char *list_url = api_url(api, path);
    const char *first_query = api->run->forge->list_query;
    AUTO_FREE char *query = xstrdup(first_query);

    for (int pages = 0; query; pages++) {
        AUTO_FREE char *url = xasprintf("%s?%s", list_url, query);
        AUTO_REPLY reply = {0};
        json_auto_t *page = NULL;

        if (pages == MOST_PAGES)
            return error_set(err, "the list at %s has over %d pages", list_url, MOST_PAGES);
        if (exchange(api, (struct http_request){.method = "GET", .url = url}, &reply, err) < 0 ||
            parse_reply(&reply, url, &page, err) < 0)
            return -1;
        if (json_array_extend(items, page) < 0)
            return error_set(err, "the reply from %s is not a list", url);
        free(query);
        query = next_page_query(&reply, first_query);
    }
    return 0;
}

int api_identify(struct api *api, struct error *err)
{
    AUTO_FREE char *url = xasprintf("%s/user", api->run->api_url);
    json_auto_t *user = NULL;

    if (api->has_asked_user)
        return 0;
    /* A job's own token is refused here, and so is one without the scope to read users. */
    if (api_call(api, "GET", url, NULL, &user, err) < 0 && err->kind != ERROR_DENIED &&
        err->kind != ERROR_NOT_FOUND)
        return -1;
    api->has_asked_user = true;
    api->user_id = json_integer_value(json_object_get(user, "id"));
    return 0;
}

int64_t api_author_id(const struct api *api, const json_t *comment)
{
    const json_t *user = json_object_get(comment, api->run->forge->author_key);

    return json_integer_value(json_object_get(user, "id"));
}

bool api_is_own(const struct api *api, const json_t *comment)
{
    const struct forge *forge = api->run->forge;

    if (json_get_flag(comment, "system"))
        return false;
    if (api->user_id)
        return api_author_id(api, comment) == api->user_id;
    return forge->is_job_user && forge->is_job_user(json_object_get(comment, forge->author_key));
}
