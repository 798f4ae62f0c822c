#include "replay/load/credentials.h"

#include <ctype.h>
#include <string.h>

#include "replay/traffic/raw_json.h"
#include "util/secret.h"
#include "util/text.h"

typedef void escaper(struct buffer *out, const char *value);

static void escape_for_url(struct buffer *out, const char *value)
{
    text_add_url_encoded(out, value, "");
}

static void escape_for_json(struct buffer *out, const char *value)
{
    AUTO_BUFFER quoted = {0};

    raw_add_string(&quoted, value, strlen(value));
    buffer_add(out, quoted.data + 1, quoted.length - 2);
}

static size_t name_length(const char *text)
{
    size_t length = 0;

    while (text[length] == '_' || (length > 0 ? isalnum : isalpha)((unsigned char)text[length]))
        length++;
    return length;
}

/* Fills in $NAME and ${NAME}; $$ is a dollar sign. */
static int expand(struct buffer *out, const char *text, escaper *escape, struct error *err)
{
    while (*text) {
        bool is_braced = text_starts_with(text, "${");
        const char *start = text + 1 + is_braced;
        size_t length = *text == '$' ? name_length(start) : 0;

        if (is_braced && (length == 0 || start[length] != '}')) {
            error_set(err, "'${' must be followed by a variable's name and '}'");
            return error_hint(err, "write $$ for a dollar sign");
        }
        if (length == 0) {
            buffer_add_char(out, *text);
            text += text_starts_with(text, "$$") ? 2 : 1;
            continue;
        }

        AUTO_FREE char *name = xstrndup(start, length);
        const char *value = secret_from_environment(name);

        if (!value) {
            error_set(err, "the environment variable %s is not set", name);
            return error_hint(err, "set it for this job (a fork's pull request gets no secrets), "
                                   "or write $$ for a dollar sign");
        }
        escape(out, value);
        text = start + length + is_braced;
    }
    return 0;
}

int credentials_fill(struct strlist *pairs, const struct strlist *templates, struct error *err)
{
    for (size_t i = 0; i < templates->count; i += 2) {
        AUTO_BUFFER filled = {0};

        if (expand(&filled, templates->items[i + 1], buffer_add_text, err) < 0)
            return error_wrap(err, "cannot fill in the field %s", templates->items[i]);
        strlist_add(pairs, templates->items[i]);
        strlist_add(pairs, buffer_text(&filled));
    }
    return 0;
}

/* A header with an empty value is only noted in `names`. */
static int add_header(struct strlist *pairs, struct strlist *names, const char *name,
                      const char *template, struct error *err)
{
    AUTO_BUFFER filled = {0};

    if (!http_is_token(name))
        return error_set(err, "'%s' is not a header's name", name);
    if (http_list_has("Content-Length, Transfer-Encoding", name))
        return error_set(err, "the header %s follows from the body, and cannot be set", name);
    if (expand(&filled, template, buffer_add_text, err) < 0)
        return error_wrap(err, "cannot fill in the header %s", name);

    const char *value = filled.data ? text_trim(filled.data) : "";

    if (strpbrk(value, "\r\n"))
        return error_set(err, "the value of the header %s holds a line break", name);
    if (names)
        strlist_add(names, name);
    if (*value) {
        strlist_add(pairs, name);
        strlist_add(pairs, value);
    }
    return 0;
}

static int add_headers(struct strlist *pairs, struct strlist *names,
                       const struct strlist *templates, struct error *err)
{
    for (size_t i = 0; i < templates->count; i += 2)
        if (add_header(pairs, names, templates->items[i], templates->items[i + 1], err) < 0)
            return -1;
    return 0;
}

static int prepare_body(struct login *login, const char *template, struct arena *arena,
                        struct error *err)
{
    const char *type = header_pairs_find(&login->headers, "Content-Type");
    AUTO_BUFFER body = {0};

    if (!type) {
        type = *template == '{' || *template == '[' ? "application/json"
                                                    : "application/x-www-form-urlencoded";
        strlist_add(&login->headers, "Content-Type");
        strlist_add(&login->headers, type);
    }

    escaper *escape = strcasestr(type, "json")         ? escape_for_json
                      : strcasestr(type, "urlencoded") ? escape_for_url
                                                       : buffer_add_text;

    if (expand(&body, template, escape, err) < 0)
        return -1;
    login->body = arena_strdup(arena, buffer_text(&body));
    return 0;
}

static int prepare_login(struct login *login, const struct login_settings *settings,
                         struct strlist *replaced_headers, struct arena *arena, struct error *err)
{
    AUTO_BUFFER path = {0};

    if (!settings->path && (settings->body || settings->token || settings->headers.count > 0))
        return error_set(err, "it has no 'path'");
    if (!settings->token && settings->token_headers.count > 0)
        return error_set(err, "it has 'token_headers' but no 'token'");
    if (!settings->path)
        return 0;
    if (expand(&path, settings->path, escape_for_url, err) < 0 ||
        add_headers(&login->headers, NULL, &settings->headers, err) < 0 ||
        (settings->body && prepare_body(login, settings->body, arena, err) < 0))
        return -1;
    login->method = arena_strdup(arena, settings->method);
    login->path = arena_strdup(arena, buffer_text(&path));
    login->token = arena_strdup(arena, settings->token);
    if (settings->token && settings->token_headers.count == 0)
        return add_header(&login->token_headers, replaced_headers, "Authorization",
                          "Bearer " LOGIN_TOKEN_PLACEHOLDER, err);
    return add_headers(&login->token_headers, replaced_headers, &settings->token_headers, err);
}

int credentials_prepare(struct http_client_options *http_client,
                        const struct traffic_settings *settings, struct strlist *replaced_headers,
                        struct arena *arena, struct error *err)
{
    const char *host = settings->host;

    if (add_headers(&http_client->headers, replaced_headers, &settings->headers, err) < 0)
        return -1;
    if (!text_equal(host, HOST_OF_TARGET) && !text_equal(host, HOST_AS_CAPTURED) &&
        add_header(&http_client->headers, replaced_headers, "Host", host, err) < 0)
        return -1;
    if (prepare_login(&http_client->login, &settings->login, replaced_headers, arena, err) < 0)
        return error_wrap(err, "cannot prepare the login");
    return 0;
}

void credentials_release(struct http_client_options *http_client)
{
    strlist_release(&http_client->headers);
    strlist_release(&http_client->login.headers);
    strlist_release(&http_client->login.token_headers);
}
