/* Postman collections, versions 2.0 and 2.1. Their scripts are not run. */
#include <stdlib.h>
#include <string.h>

#include "replay/traffic/draft.h"
#include "replay/traffic/formats.h"
#include "replay/traffic/raw_json.h"
#include "util/json.h"
#include "util/text.h"

#define LARGEST_COLLECTION ((size_t)64 << 20)

/* A variable's value may name others, and this limit ends any circle among them. */
enum { MOST_EXPANSIONS = 8 };

/* A folder, or the collection, whose variables and authentication hold for all that is in it. */
struct folder {
    const struct folder *parent;
    const json_t *json;
    struct sink *sink;
};

bool postman_sniff(const char *start, UNUSED size_t size)
{
    return start[strspn(start, " \t\r\n")] == '{' &&
           (strstr(start, "\"_postman_id\"") || strstr(start, "postman.com/json/collection/"));
}

static bool is_enabled(const json_t *entry)
{
    return !json_is_true(json_object_get(entry, "disabled"));
}

/* Version 2.1 has a list of keys and values where 2.0 has an object. */
static const json_t *find_value(const json_t *pairs, const char *key)
{
    for (size_t i = json_array_size(pairs); i-- > 0;) {
        const json_t *pair = json_array_get(pairs, i);

        if (is_enabled(pair) && text_equal(json_get_text(pair, "key"), key))
            return json_object_get(pair, "value");
    }
    return json_object_get(pairs, key);
}

static void add_value(struct buffer *out, const json_t *value)
{
    AUTO_FREE char *written = value && !json_is_string(value) && !json_is_null(value)
                                  ? json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT)
                                  : NULL;
    const char *text = written ? written : json_string_value(value);

    buffer_add_text(out, text ? text : "");
}

static const json_t *find_variable(const struct folder *folder, const char *name)
{
    const json_t *value = NULL;

    for (; folder && !value; folder = folder->parent)
        value = find_value(json_object_get(folder->json, "variable"), name);
    return value;
}

/* Returns whether it replaced any variable. */
static bool expand_once(const struct folder *folder, const char *text, struct buffer *out)
{
    bool has_replaced = false;
    const char *close = NULL;

    for (const char *open; (open = strstr(text, "{{")) && (close = strstr(open, "}}"));
         text = close + 2) {
        AUTO_FREE char *name = xstrndup(open + 2, (size_t)(close - open - 2));
        const json_t *value = out->length < LARGEST_BODY ? find_variable(folder, name) : NULL;

        buffer_add(out, text, (size_t)((value ? open : close + 2) - text));
        add_value(out, value);
        has_replaced |= value != NULL;
        if (!value)
            draft_warn_about_variable(folder->sink, open, (size_t)(close + 2 - open));
    }
    buffer_add_text(out, text);
    return has_replaced;
}

/* The text with its variables filled in, which the caller frees. */
static char *expand_text(const struct folder *folder, const char *text)
{
    char *current = xstrdup(text);

    for (int depth = 0, goes_on = true; goes_on && depth < MOST_EXPANSIONS; depth++) {
        struct buffer next = {0};

        goes_on = expand_once(folder, current, &next);
        free(current);
        current = buffer_detach(&next);
    }
    return current;
}

static char *expand(const struct folder *folder, const json_t *value)
{
    AUTO_BUFFER text = {0};

    add_value(&text, value);
    return expand_text(folder, buffer_text(&text));
}

/* Appends the pairs as a query or a form. `keep` is as in text_add_url_encoded(). */
static void add_pairs(struct buffer *out, const struct folder *folder, const json_t *pairs,
                      const char *keep)
{
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);

        if (!is_enabled(pair))
            continue;

        AUTO_FREE char *key = expand(folder, json_object_get(pair, "key"));
        AUTO_FREE char *value = expand(folder, json_object_get(pair, "value"));

        buffer_add_text(out, out->length > 0 ? "&" : "");
        text_add_url_encoded(out, key, keep);
        buffer_add_char(out, '=');
        text_add_url_encoded(out, value, keep);
    }
}

/* A host or a path is one text, or a list of parts. A part such as ":id" names a variable. */
static void add_parts(struct buffer *out, const json_t *url, const char *key, char separator)
{
    const json_t *parts = json_object_get(url, key);

    if (json_is_string(parts))
        buffer_add_text(out, json_string_value(parts) + (*json_string_value(parts) == separator));
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        const char *name = json_is_string(part) ? text_after(json_string_value(part), ":") : NULL;
        const json_t *value = name ? find_value(json_object_get(url, "variable"), name) : NULL;

        buffer_add(out, &separator, i > 0);
        add_value(out, value ? value : part);
    }
}

/* `query` holds what the authentication adds. The caller frees the result. */
static char *build_url(const struct folder *folder, const json_t *url, struct buffer *query)
{
    AUTO_BUFFER text = {0};

    if (json_object_get(url, "path") || json_object_get(url, "host")) {
        add_parts(&text, url, "host", '.');
        buffer_add_char(&text, '/');
        add_parts(&text, url, "path", '/');
        add_pairs(query, folder, json_object_get(url, "query"), "%+,/:@[]");
    } else {
        add_value(&text, json_is_object(url) ? json_object_get(url, "raw") : url);
    }

    AUTO_FREE char *base = expand_text(folder, buffer_text(&text));
    const char *separator = strchr(base, '?') ? "&" : "?";

    return xasprintf("%s%s%s", base, query->length > 0 ? separator : "", buffer_text(query));
}

static void add_headers(struct draft *draft, const struct folder *folder, const json_t *headers)
{
    for (size_t i = 0; i < json_array_size(headers); i++) {
        const json_t *header = json_array_get(headers, i);

        if (!is_enabled(header))
            continue;

        AUTO_FREE char *name = expand(folder, json_object_get(header, "key"));
        AUTO_FREE char *value = expand(folder, json_object_get(header, "value"));

        draft_add_header(draft, name, value);
    }
}

static void add_auth(struct draft *draft, struct buffer *query, const struct folder *folder,
                     const json_t *auth)
{
    for (const struct folder *at = folder; at && !json_is_object(auth); at = at->parent)
        auth = json_object_get(at->json, "auth");

    const char *type = json_get_text(auth, "type");
    const json_t *settings = type ? json_object_get(auth, type) : NULL;
    bool is_basic = text_equal(type, "basic");
    bool is_key = text_equal(type, "apikey");
    const char *token_key = text_equal(type, "oauth2") ? "accessToken" : "token";
    AUTO_FREE char *token = expand(folder, find_value(settings, token_key));
    AUTO_FREE char *name = expand(folder, find_value(settings, is_basic ? "username" : "key"));
    AUTO_FREE char *secret = expand(folder, find_value(settings, is_basic ? "password" : "value"));

    if (is_basic) {
        draft_add_basic_auth(draft, arena_printf(&draft->arena, "%s:%s", name, secret));
    } else if (is_key && text_equal(json_string_value(find_value(settings, "in")), "query")) {
        buffer_printf(query, "%s=", name);
        text_add_url_encoded(query, secret, "");
    } else if (is_key) {
        draft_add_header(draft, name, secret);
    } else if (*token && http_list_has("bearer, oauth2", type)) {
        draft_add_header(draft, "Authorization", arena_printf(&draft->arena, "Bearer %s", token));
    } else if (type && !text_equal(type, "noauth")) {
        strlist_addf_once(&folder->sink->warnings,
                          "the collection's '%.20s' authentication is left out; set 'headers' or "
                          "'login' instead",
                          type);
    }
}

static void add_form_parts(struct draft *draft, const struct folder *folder, const json_t *parts)
{
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);

        if (!is_enabled(part))
            continue;

        AUTO_FREE char *name = expand(folder, json_object_get(part, "key"));
        AUTO_FREE char *value = expand(folder, json_object_get(part, "value"));

        draft->request.body_is_lost |= text_equal(json_get_text(part, "type"), "file");
        draft_add_form_part(draft, name, value);
    }
}

static void add_graphql(struct draft *draft, const struct folder *folder, const json_t *graphql)
{
    AUTO_FREE char *query = expand(folder, json_object_get(graphql, "query"));
    AUTO_FREE char *variables = expand(folder, json_object_get(graphql, "variables"));

    buffer_add_text(&draft->body, "{\"query\":");
    raw_add_string(&draft->body, query, strlen(query));
    buffer_printf(&draft->body, "%s%s}", *variables ? ",\"variables\":" : "", variables);
    draft->default_type = "application/json";
}

static void add_raw_body(struct draft *draft, const struct folder *folder, const json_t *body)
{
    const json_t *options = json_object_get(json_object_get(body, "options"), "raw");
    const char *language = json_get_text(options, "language");
    AUTO_FREE char *text = expand(folder, json_object_get(body, "raw"));

    buffer_add_text(&draft->body, text);
    if (*text)
        draft->default_type = language && http_list_has("json, xml, javascript", language)
                                  ? arena_printf(&draft->arena, "application/%s", language)
                                  : "text/plain";
}

static void add_body(struct draft *draft, const struct folder *folder, const json_t *body)
{
    const char *mode = is_enabled(body) ? json_get_text(body, "mode") : NULL;

    if (text_equal(mode, "raw")) {
        add_raw_body(draft, folder, body);
    } else if (text_equal(mode, "urlencoded")) {
        add_pairs(&draft->body, folder, json_object_get(body, mode), "");
        draft->default_type = "application/x-www-form-urlencoded";
    } else if (text_equal(mode, "formdata")) {
        add_form_parts(draft, folder, json_object_get(body, mode));
    } else if (text_equal(mode, "graphql")) {
        add_graphql(draft, folder, json_object_get(body, mode));
    } else {
        draft->request.body_is_lost = mode != NULL;
    }
}

/* A request that is only a text is a GET of that URL. */
static int offer_request(const struct folder *folder, const json_t *request, struct error *err)
{
    const char *method = json_get_text(request, "method");
    struct draft draft = {.request.method = method ? method : "GET"};
    AUTO_BUFFER query = {0};

    add_headers(&draft, folder, json_object_get(request, "header"));
    if (!request_header(&draft.request, "Authorization"))
        add_auth(&draft, &query, folder, json_object_get(request, "auth"));
    if (!method_only_reads(draft.request.method))
        add_body(&draft, folder, json_object_get(request, "body"));
    draft_close(&draft);

    AUTO_FREE char *url = build_url(
        folder, json_is_string(request) ? request : json_object_get(request, "url"), &query);
    int status = *url ? draft_offer(&draft, url, folder->sink, err)
                      : sink_skip(folder->sink, SKIP_MALFORMED);

    draft_release(&draft);
    return status;
}

/* jansson limits the depth of the folders. */
static int read_folder(const struct folder *folder, struct error *err)
{
    const json_t *items = json_object_get(folder->json, "item");

    for (size_t i = 0; i < json_array_size(items); i++) {
        struct folder item = {folder, json_array_get(items, i), folder->sink};
        const json_t *request = json_object_get(item.json, "request");

        if ((request ? offer_request(&item, request, err) : read_folder(&item, err)) < 0)
            return -1;
    }
    return 0;
}

int postman_read(struct input *input, struct sink *sink, struct error *err)
{
    AUTO_BUFFER text = {0};
    json_error_t problem;

    if (input_read_all(input, LARGEST_COLLECTION, &text, err) < 0)
        return -1;

    json_t *root = json_loadb(buffer_text(&text), text.length, 0, &problem);

    if (!root)
        return error_set(err, "line %d of the Postman collection is not JSON", problem.line);

    /* Postman's API wraps what its export writes bare. */
    const json_t *wrapped = json_object_get(root, "collection");
    struct folder collection = {.json = wrapped ? wrapped : root, .sink = sink};
    int status = read_folder(&collection, err);

    json_decref(root);
    return status;
}
