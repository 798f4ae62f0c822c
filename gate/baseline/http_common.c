#include "gate/baseline/http_common.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/file.h"
#include "util/secret.h"
#include "util/text.h"

enum { LONGEST_QUOTE = 300 };

int store_http_set_root(struct store *store, const char *url, struct error *err)
{
    size_t length = strlen(url);

    if (!text_matches("http://?*", url) && !text_matches("https://?*", url))
        return error_set(err, "'%s' is not an http:// or https:// URL", url);
    if (strpbrk(url, "?# ")) {
        error_set(err, "its URL must be a plain path, without '?', '#' or a space");
        return error_hint(err, "credentials go under 'store': token_env, user or header_envs");
    }
    while (url[length - 1] == '/')
        length--;
    store->root = xstrndup(url, length);
    return 0;
}

static void add_configured_headers(const struct store_settings *access, struct strlist *headers)
{
    for (size_t i = 0; i + 1 < access->headers.count; i += 2)
        strlist_addf(headers, "%s: %s", access->headers.items[i], access->headers.items[i + 1]);
    for (size_t i = 0; i + 1 < access->header_envs.count; i += 2) {
        const char *value = secret_from_environment(access->header_envs.items[i + 1]);

        if (value)
            strlist_addf(headers, "%s: %s", access->header_envs.items[i], value);
    }
    if (access->tenant)
        strlist_addf(headers, "X-Scope-OrgID: %s", access->tenant);
}

/* A secret that was saved from a file or pasted often ends in a line break. */
static char *read_secret(const char *variable)
{
    const char *value = secret_from_environment(variable);
    char *line = value ? xstrndup(value, strcspn(value, "\r\n")) : NULL;

    if (line)
        secret_register_value(line);
    return line;
}

int store_http_send(struct store *store, const struct http_request *request,
                    struct http_reply *reply, struct error *err)
{
    const struct store_settings *access = store->access;
    AUTO_FREE char *url = xasprintf("%s%s", store->root, request->url);
    AUTO_FREE char *ca_file =
        access->ca_file ? path_join(store->place.config_folder, access->ca_file) : NULL;
    AUTO_FREE char *token = read_secret(access->token_env);
    AUTO_FREE char *password = read_secret(access->password_env);
    AUTO_STRLIST headers = {0};
    struct http_request whole = *request;

    add_configured_headers(access, &headers);
    if (request->headers)
        strlist_add_all(&headers, request->headers);
    if (!request->aws_sigv4 && access->user && (password || token)) {
        whole.user = access->user;
        whole.password = password ? password : token;
    } else if (!request->aws_sigv4 && token) {
        strlist_addf(&headers, "Authorization: Bearer %s", token);
    }
    whole.url = url;
    whole.headers = &headers;
    whole.ca_file = ca_file;
    whole.timeout_ns = access->timeout_ns;
    http_reply_release(reply);
    return http_send(&whole, reply, err);
}

int store_http_call(struct store *store, const struct http_request *request,
                    struct http_reply *reply, struct error *err)
{
    if (store_http_send(store, request, reply, err) < 0)
        return -1;
    return http_reply_is_success(reply) ? 0 : store_http_error(store, reply, err);
}

bool store_http_has_type(const struct http_reply *reply, const char *content_type)
{
    const char *type = http_reply_header(reply, "Content-Type");

    return type && strncasecmp(type, content_type, strlen(content_type)) == 0;
}

int store_http_read_json(const struct http_reply *reply, json_t **document, struct error *err)
{
    json_t *parsed = json_loadb(buffer_text(&reply->body), reply->body.length, 0, NULL);

    if (json_is_object(parsed)) {
        *document = parsed;
        return 0;
    }
    json_decref(parsed);
    error_set(err, "the server answered with %s in place of its API's JSON",
              store_http_has_type(reply, "text/html") ? "a web page" : "something else");
    return error_hint(err, "check the URL's path, and that no login page stands in the way");
}

static char *between(const char *text, const char *opener, const char *closer)
{
    const char *start = strstr(text, opener);
    const char *end = start ? strstr(start, closer) : NULL;

    return end ? xstrndup(start + strlen(opener), (size_t)(end - start) - strlen(opener)) : NULL;
}

/* From Connect's and gRPC's JSON, S3's XML, a proxy's page or plain text. */
static char *words_of(const struct http_reply *reply)
{
    const char *body = buffer_text(&reply->body);
    json_t *document = json_loadb(body, reply->body.length, 0, NULL);
    const char *message = json_get_text(document, "message");
    AUTO_FREE char *code = between(body, "<Code>", "</Code>");
    AUTO_FREE char *detail = between(body, "<Message>", "</Message>");
    char *words = message ? xstrdup(message)
                  : code  ? xasprintf("%s: %s", code, detail ? detail : "no detail")
                          : between(body, "<title>", "</title>");

    json_decref(document);
    return words ? words : xstrndup(body, strcspn(body, "<\r\n"));
}

int store_http_error(const struct store *store, const struct http_reply *reply, struct error *err)
{
    AUTO_FREE char *words = words_of(reply);
    AUTO_BUFFER quote = {0};
    long status = reply->status;
    enum error_kind kind = ERROR_FAILED;

    if (status == STATUS_UNAUTHORIZED || status == STATUS_FORBIDDEN)
        kind = ERROR_DENIED;
    else if (status == STATUS_TOO_MANY_REQUESTS || status >= STATUS_SERVER_ERROR)
        kind = ERROR_UNREACHABLE;
    secret_add_redacted(&quote, words);
    error_set_kind(err, kind, "the server answered %ld%s%.*s", status, *words ? ": " : "",
                   LONGEST_QUOTE, buffer_text(&quote));
    if (kind == ERROR_DENIED)
        return error_hint(err, "set $%s to a token, or 'user' under 'store' and $%s%s",
                          store->access->token_env, store->access->password_env,
                          store->backend == &pyroscope_backend
                              ? "; with several tenants, set 'tenant' there too"
                              : "");
    if (status >= STATUS_REDIRECT && http_reply_header(reply, "Location"))
        return error_hint(err, "it redirects, and credentials and uploads do not follow to another "
                               "host; name the store by its final URL");
    return -1;
}
