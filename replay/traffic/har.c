/* HTTP Archives, one entry at a time. */
#include "replay/traffic/har.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "replay/traffic/encoding.h"
#include "replay/traffic/formats.h"
#include "replay/traffic/timestamp.h"
#include "util/clock.h"
#include "util/text.h"

/* Leaves the parser at the value of that member of the object which starts here. */
static bool enter_member(struct raw_parser *parser, const char *wanted)
{
    if (!raw_take(parser, '{'))
        return false;
    do {
        const char *key = raw_take_key(parser);

        if (!key)
            return false;
        if (strcmp(key, wanted) == 0)
            return true;
    } while (raw_skip_value(parser) && raw_take(parser, ','));
    return false;
}

bool har_sniff(const char *start, size_t size)
{
    struct raw_parser parser = {.at = start, .end = start + size};
    bool is_har = enter_member(&parser, "log") && raw_peek(&parser) == '{';
    const char *log = parser.at;

    /* JSON log lines have a "log" member too, but neither of these inside it. */
    if (is_har && !enter_member(&parser, "entries")) {
        parser.at = log;
        is_har = parser.has_ended || enter_member(&parser, "creator");
    }
    raw_parser_release(&parser);
    return is_har;
}

/* What a client sends for the URL: no fragment, and no bare space. */
static const char *url_as_sent(const char *url, struct arena *arena)
{
    AUTO_BUFFER sent = {0};

    if (!url || !strpbrk(url, "# "))
        return url;
    for (; *url && *url != '#'; url++) {
        if (*url == ' ')
            buffer_add_text(&sent, "%20");
        else
            buffer_add_char(&sent, *url);
    }
    return arena_strdup(arena, buffer_text(&sent));
}

static bool is_cache_hit(const struct raw_value *entry)
{
    const char *chromium = raw_member_text(entry, "_fromCache");
    const char *safari = raw_member_text(entry, "_fetchType");

    return (chromium && *chromium && strcmp(chromium, "false") != 0) ||
           (safari && text_ends_with(safari, "Cache"));
}

static bool query_has(const char *query, const char *name)
{
    while (query && *query) {
        AUTO_BUFFER present = {0};

        form_decode(&present, query + 1, strcspn(query + 1, "=&"));
        if (strcmp(buffer_text(&present), name) == 0 ||
            (strncmp(query + 1, name, strlen(name)) == 0 && strchr("=&", query[1 + strlen(name)])))
            return true;
        query = strchr(query + 1, '&');
    }
    return false;
}

/* Browsers repeat the URL's parameters in queryString. API clients may have them only there. */
static const char *with_listed_query(const char *url, const struct raw_value *parameters,
                                     struct arena *arena)
{
    const char *query = strchr(url, '?');
    size_t spare = 0;
    AUTO_BUFFER whole = {0};

    for (const struct raw_value *parameter = parameters; parameter; parameter = parameter->next)
        spare++;
    for (const char *at = query; at && at[1] && spare > 0; at = strpbrk(at + 1, "&;"))
        spare--;
    if (spare == 0 || spare > MOST_HEADERS)
        return url;
    buffer_add_text(&whole, url);
    for (const struct raw_value *parameter = parameters; parameter; parameter = parameter->next) {
        const char *name = raw_member_text(parameter, "name");

        if (!name || !*name || query_has(query, name))
            continue;
        if (!text_ends_with(whole.data, "?"))
            buffer_add_char(&whole, strchr(whole.data, '?') ? '&' : '?');
        har_add_parameter(&whole, parameter);
    }
    return arena_strdup(arena, whole.data);
}

/* API clients may store "get", which they send in capitals. */
static const char *read_method(const struct raw_value *source, struct arena *arena)
{
    const char *method = raw_member_text(source, "method");
    char *upper = arena_strdup(arena, method);

    for (char *at = upper; at && *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return method_is_standard(upper) ? upper : method;
}

static void read_target(struct request *request, const struct raw_value *source,
                        struct arena *arena)
{
    const char *url = raw_member_text(source, "url");
    const char *path = url ? text_after(url, "http://" HAR_UNKNOWN_HOST) : NULL;

    request->target = raw_member_text(source, HAR_EXACT_TARGET);
    if (!request->target && url)
        request->target = with_listed_query(url_as_sent(path && *path == '/' ? path : url, arena),
                                            raw_first(raw_member(source, "queryString")), arena);
}

/* Some producers join a header's values with line breaks, and some write an object for the list. */
static void read_headers(struct request *message, const struct raw_value *source,
                         struct arena *arena)
{
    for (const struct raw_value *header = raw_first(raw_member(source, "headers")); header;
         header = header->next) {
        const char *name = header->text ? header->key : raw_member_text(header, "name");
        const struct raw_value *value = header->text ? header : raw_member(header, "value");

        if (!name)
            continue;
        for (const struct raw_value *item = raw_first(value); item; item = item->next)
            if (raw_text(item))
                request_add_header(message, name, item->text, arena);
        if (raw_text(value) && strcasecmp(name, "Set-Cookie") != 0)
            request_add_header(message, name, value->text, arena);
        else
            for (char *rest = arena_strdup(arena, raw_text(value)); rest;)
                request_add_header(message, name, strsep(&rest, "\n"), arena);
    }
}

/* Cookies that only the list has become headers of that name. */
static void read_cookies(struct request *message, const struct raw_value *source,
                         const char *header, struct arena *arena)
{
    if (request_header(message, header))
        return;
    for (const struct raw_value *cookie = raw_first(raw_member(source, "cookies")); cookie;
         cookie = cookie->next) {
        const char *name = raw_member_text(cookie, "name");
        const char *value = raw_member_text(cookie, "value");

        if (name && value)
            request_add_header(message, header, arena_printf(arena, "%s=%s", name, value), arena);
    }
}

static void read_content(struct request *message, const struct raw_value *content,
                         struct arena *arena)
{
    const struct raw_value *text = raw_member(content, "text");
    const char *type = raw_member_text(content, "mimeType");
    AUTO_BUFFER decoded = {0};

    if (type && *type && !request_header(message, "Content-Type"))
        request_add_header(message, "Content-Type", type, arena);
    /* HAR stores a response's body decompressed. */
    request_remove_header(message, "Content-Encoding");
    if (!text || text->size == 0) {
        message->body_is_lost = http_parse_size(raw_member_text(content, "size")) > 0;
    } else if (text_equal(raw_member_text(content, "encoding"), "base64")) {
        message->body_is_lost = !base64_decode(&decoded, text->text, text->size);
        message->body = arena_strndup(arena, buffer_text(&decoded), decoded.length);
        message->body_size = decoded.length;
    } else {
        message->body = text->text;
        message->body_size = text->size;
    }
}

static void read_response(struct captured_response *response, const struct raw_value *entry,
                          struct arena *arena)
{
    const struct raw_value *source = raw_member(entry, "response");
    const char *location = raw_member_text(source, "redirectURL");
    const char *time = raw_member_text(entry, "time");
    double latency_ns = time ? strtod(time, NULL) * NS_PER_MS : 0;
    struct request message = {0};

    read_headers(&message, source, arena);
    read_cookies(&message, source, "Set-Cookie", arena);
    if (location && *location && !request_header(&message, "Location"))
        request_add_header(&message, "Location", location, arena);
    read_content(&message, raw_member(source, "content"), arena);
    response_set_message(response, &message);
    if (latency_ns > 0 && latency_ns < NS_PER_HOUR)
        response->latency_ns = (int64_t)(latency_ns + 0.5);
}

static int read_entry(const struct raw_value *entry, struct sink *sink, struct arena *arena,
                      struct error *err)
{
    const struct raw_value *source = raw_member(entry, "request");
    struct request request = {
        .method = read_method(source, arena),
        .is_cache_hit = is_cache_hit(entry),
        .status = http_parse_status(raw_member_text(raw_member(entry, "response"), "status")),
        .time_ns = timestamp_parse(raw_member_text(entry, "startedDateTime")),
    };

    if (!source || source->kind != RAW_OBJECT)
        return sink_skip(sink, SKIP_CORRUPT);
    read_target(&request, source, arena);
    read_headers(&request, source, arena);
    read_cookies(&request, source, "Cookie", arena);
    har_read_body(&request, source, arena);
    if (sink->keeps_responses)
        read_response(&request.response, entry, arena);
    return sink_offer(sink, &request, arena, err);
}

static int refuse_syntax(const struct raw_parser *parser, struct error *err)
{
    error_set(err, "the HAR is not valid JSON at byte %ju", (uintmax_t)raw_offset(parser));
    return error_hint(err, "repair the file there, or export it again");
}

static int read_entries(struct raw_parser *parser, struct sink *sink, struct error *err)
{
    if (!enter_member(parser, "log") || !enter_member(parser, "entries") ||
        !raw_take(parser, '[')) {
        error_set(err, "the HAR has no list of entries up to byte %ju",
                  (uintmax_t)raw_offset(parser));
        return error_hint(err, "export it again");
    }
    do {
        if (raw_peek(parser) == ']' || parser->has_ended)
            break;

        struct arena arena = {0};
        const struct raw_value *entry = raw_take_value(parser, &arena);
        int status = entry               ? read_entry(entry, sink, &arena, err)
                     : parser->has_ended ? sink_skip(sink, SKIP_CUT_OFF)
                                         : refuse_syntax(parser, err);

        arena_release(&arena);
        if (status < 0)
            return -1;
    } while (raw_take(parser, ','));
    if (raw_take(parser, ']'))
        return 0;
    if (!parser->has_ended)
        return refuse_syntax(parser, err);
    strlist_addf_once(&sink->warnings, "a HAR file ends early; it was read as far as it goes");
    return 0;
}

int har_read(struct input *input, struct sink *sink, struct error *err)
{
    static const char *const bulky_keys[] = {
        "content", "timings", "_initiator", "_webSocketMessages", NULL,
    };
    struct raw_parser parser = {.input = input,
                                .ignored_keys = &bulky_keys[sink->keeps_responses ? 1 : 0]};
    int status = read_entries(&parser, sink, err);

    if (parser.input_failed) {
        *err = parser.input_error;
        status = -1;
    }
    raw_parser_release(&parser);
    return status;
}
