#include "replay/load/login.h"

#include <stdlib.h>
#include <string.h>

#include "replay/load/request_list.h"
#include "replay/traffic/raw_json.h"
#include "util/clock.h"
#include "util/http.h"
#include "util/secret.h"
#include "util/text.h"

enum { LARGEST_REPLY = 4 << 20, FIRST_REFUSAL = 400 };

static size_t take_body(const char *data, UNUSED size_t one, size_t size, void *context)
{
    struct http_reply *reply = context;

    buffer_add(&reply->body, data, size);
    return reply->body.length > LARGEST_REPLY ? 0 : size;
}

static size_t take_header(const char *data, UNUSED size_t one, size_t size, void *context)
{
    struct http_reply *reply = context;
    AUTO_FREE char *line = xstrndup(data, size);

    strlist_add(&reply->headers, text_trim(line));
    return size;
}

static int stop_if_interrupted(void *err, UNUSED curl_off_t to_receive, UNUSED curl_off_t received,
                               UNUSED curl_off_t to_send, UNUSED curl_off_t sent)
{
    return interrupt_check(err);
}

static struct curl_slist *list_headers(const struct login *login, const struct strlist *common,
                                       struct arena *arena)
{
    const struct strlist *own = &login->headers;
    struct curl_slist *first = header_line_new("Expect", NULL, arena);
    struct curl_slist *last = first;

    for (size_t i = 0; i < own->count; i += 2)
        last = last->next = header_line_new(own->items[i], own->items[i + 1], arena);
    for (size_t i = 0; i < common->count; i += 2)
        if (!header_pairs_find(own, common->items[i]))
            last = last->next = header_line_new(common->items[i], common->items[i + 1], arena);
    return first;
}

static int send_login(const struct login *login, const char *url,
                      const struct target_options *options, const struct strlist *common_headers,
                      struct http_reply *reply, struct error *err)
{
    const char *body = login->body ? login->body : method_takes_body(login->method) ? "" : NULL;
    struct arena arena = {0};
    CURL *handle = NULL;

    if (target_open(&handle, url, options, err) < 0)
        return -1;
    target_set_request(handle, login->method, login->path,
                       list_headers(login, common_headers, &arena), body, body ? strlen(body) : 0);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, reply);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, reply);
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, stop_if_interrupted);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, err);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);

    CURLcode code = curl_easy_perform(handle);

    if (code != CURLE_OK && code != CURLE_ABORTED_BY_CALLBACK)
        target_explain(handle, code, options, err);
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &reply->status);
    curl_easy_cleanup(handle);
    arena_release(&arena);
    return code == CURLE_OK ? 0 : -1;
}

/* The session's cookie of that name, as "name=value"; or NULL. */
static char **find_cookie(const struct session *session, const char *name, size_t length)
{
    for (size_t i = 0; i < session->cookies.count; i++) {
        char **cookie = &session->cookies.items[i];

        if (strncmp(*cookie, name, length) == 0 && (*cookie)[length] == '=')
            return cookie;
    }
    return NULL;
}

static void keep_cookies(const struct http_reply *reply, struct session *session)
{
    static const char prefix[] = "Set-Cookie:";

    for (size_t i = 0; i < reply->headers.count; i++) {
        const char *line = reply->headers.items[i];

        if (strncasecmp(line, prefix, strlen(prefix)) != 0)
            continue;
        line += strlen(prefix);
        line += strspn(line, " \t");

        size_t name_length = strcspn(line, "=;");

        if (line[name_length] != '=')
            continue;

        char **earlier = find_cookie(session, line, name_length);
        char *cookie = xstrndup(line, strcspn(line, ";\r"));

        secret_register_value(cookie + MIN_OF(name_length + 1, strlen(cookie)));
        if (earlier) {
            free(*earlier);
            *earlier = cookie;
        } else {
            strlist_take(&session->cookies, cookie);
        }
    }
}

static const struct raw_value *find_child(const struct raw_value *value, const char *step)
{
    if (value->kind != RAW_ARRAY)
        return raw_member(value, step);

    const struct raw_value *item = http_parse_size(step) < 0 ? NULL : value->first;

    for (int64_t left = http_parse_size(step); item && left > 0; left--)
        item = item->next;
    return item;
}

static const char *find_json_field(const struct buffer *body, const char *path, struct arena *arena)
{
    struct raw_parser parser = {.at = buffer_text(body), .end = buffer_text(body) + body->length};
    const struct raw_value *value = raw_take_value(&parser, arena);

    raw_parser_release(&parser);
    for (char *rest = arena_strdup(arena, path); value && rest;)
        value = find_child(value, strsep(&rest, "."));
    return raw_text(value);
}

static const char *find_token(const char *source, const struct http_reply *reply,
                              const struct session *session, struct arena *arena)
{
    const char *header = text_after(source, "header:");
    const char *name = text_after(source, "cookie:");

    if (header)
        return http_reply_header(reply, header);
    if (name) {
        char **cookie = find_cookie(session, name, strlen(name));

        return cookie ? *cookie + strlen(name) + 1 : NULL;
    }
    if (strcmp(source, "body") == 0)
        return text_trim(arena_strdup(arena, buffer_text(&reply->body)));
    return find_json_field(&reply->body, source, arena);
}

static void keep_token(const struct login *login, const char *token, struct session *session)
{
    secret_register_value(token);
    for (size_t i = 0; i < login->token_headers.count; i += 2) {
        const char *value = login->token_headers.items[i + 1];
        const char *place = strstr(value, LOGIN_TOKEN_PLACEHOLDER);

        strlist_add(&session->headers, login->token_headers.items[i]);
        if (place)
            strlist_addf(&session->headers, "%.*s%s%s", (int)(place - value), value, token,
                         place + strlen(LOGIN_TOKEN_PLACEHOLDER));
        else
            strlist_add(&session->headers, value);
    }
}

static int use_reply(const struct login *login, const struct http_reply *reply,
                     struct session *session, struct error *err)
{
    if (reply->status >= FIRST_REFUSAL) {
        error_set(err, "the service answered %ld", reply->status);
        return error_hint(err, "check the login's path, body and credentials, and that the "
                               "service starts with that account");
    }
    keep_cookies(reply, session);
    if (!login->token && session->cookies.count == 0) {
        error_set(err, "the reply (status %ld) sets no cookie", reply->status);
        return error_hint(err, "say where its token is with the login's 'token' key");
    }
    if (!login->token)
        return 0;

    struct arena arena = {0};
    const char *token = find_token(login->token, reply, session, &arena);
    bool is_usable = token && *token && !strpbrk(token, "\r\n");

    if (is_usable)
        keep_token(login, token, session);
    arena_release(&arena);
    if (is_usable)
        return 0;
    error_set(err, "the reply (status %ld) has no token at '%s'", reply->status, login->token);
    return error_hint(err, "'token' takes a JSON field such as data.token, header:NAME, "
                           "cookie:NAME or body");
}

int login_run(const struct login *login, const char *url, const struct target_options *options,
              const struct strlist *common_headers, struct session *session, struct error *err)
{
    struct http_reply reply = {0};
    int status = send_login(login, url, options, common_headers, &reply, err);

    if (status == 0)
        status = use_reply(login, &reply, session, err);
    http_reply_release(&reply);
    if (status < 0)
        return error_wrap(err, "the login at %s %.*s failed", login->method,
                          (int)strcspn(login->path, "?"), login->path);
    return 0;
}

void session_add_cookies(const struct session *session, const char *captured, struct buffer *out)
{
    if (session->cookies.count == 0) {
        buffer_add_text(out, captured ? captured : "");
        return;
    }
    for (size_t i = 0; i < session->cookies.count; i++)
        buffer_printf(out, "%s%s", i > 0 ? "; " : "", session->cookies.items[i]);
    while (captured && *captured) {
        size_t length = strcspn(captured, ";");

        if (!find_cookie(session, captured, strcspn(captured, "=;")))
            buffer_printf(out, "; %.*s", (int)length, captured);
        captured += length;
        captured += strspn(captured, "; ");
    }
}

void session_release(struct session *session)
{
    strlist_release(&session->headers);
    strlist_release(&session->cookies);
}
