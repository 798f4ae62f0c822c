/* HTTP Archives, one entry at a time. Response bodies are passed over, never held. */
#include "replay/traffic/har.h"

#include <string.h>

#include "replay/traffic/formats.h"
#include "replay/traffic/timestamp.h"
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

static void read_target(struct request *request, const struct raw_value *source,
                        struct arena *arena)
{
    const char *url = raw_member_text(source, "url");
    const char *exact = raw_member_text(source, HAR_EXACT_TARGET);
    const char *path = url ? text_after(url, "http://" HAR_UNKNOWN_HOST) : NULL;

    request->target = exact ? exact : url_as_sent(path && *path == '/' ? path : url, arena);
}

static int read_entry(const struct raw_value *entry, struct sink *sink, struct arena *arena,
                      struct error *err)
{
    const struct raw_value *source = raw_member(entry, "request");
    int64_t status = http_parse_size(raw_member_text(raw_member(entry, "response"), "status"));
    struct request request = {
        .method = raw_member_text(source, "method"),
        .is_cache_hit = is_cache_hit(entry),
        .status = (int)MIN_OF(status, INT16_MAX),
        .time_ns = timestamp_parse(raw_member_text(entry, "startedDateTime")),
    };

    if (!source || source->kind != RAW_OBJECT)
        return sink_skip(sink, SKIP_CORRUPT);
    read_target(&request, source, arena);
    for (const struct raw_value *header = raw_first(raw_member(source, "headers")); header;
         header = header->next) {
        const char *name = raw_member_text(header, "name");
        const char *value = raw_member_text(header, "value");

        if (name && value)
            request_add_header(&request, name, value, arena);
    }
    har_read_body(&request, source, arena);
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
        "content", "cookies", "queryString", "timings", "_initiator", "_webSocketMessages", NULL,
    };
    struct raw_parser parser = {.input = input, .ignored_keys = bulky_keys};
    int status = read_entries(&parser, sink, err);

    if (parser.input_failed) {
        *err = parser.input_error;
        status = -1;
    }
    raw_parser_release(&parser);
    return status;
}
