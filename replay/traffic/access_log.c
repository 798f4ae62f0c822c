#include "replay/traffic/access_log.h"

#include <ctype.h>
#include <string.h>

#include "replay/traffic/formats.h"

enum { LONGEST_LINE = 4 << 20 };

bool log_has_value(const char *text)
{
    return text && *text && strcmp(text, "-") != 0;
}

static bool parse_json(struct log_entry *entry, const char *line, size_t length,
                       struct arena *arena)
{
    struct raw_parser parser = {.at = line, .end = line + length};
    const struct raw_value *object = raw_take_value(&parser, arena);

    raw_parser_release(&parser);
    return object && log_parse_named(entry, object, arena);
}

bool log_parse_line(struct log_entry *entry, const char *line, size_t length, struct arena *arena)
{
    /* Container runtimes and syslog put a prefix before the line. */
    const char *quote = memchr(line, '"', length);
    const char *brace = quote ? memchr(line, '{', (size_t)(quote - line)) : NULL;
    int depth = entry->depth;

    *entry = (struct log_entry){.body_size = -1, .depth = depth};
    if (brace && parse_json(entry, brace, length - (size_t)(brace - line), arena))
        return true;
    *entry = (struct log_entry){.body_size = -1, .depth = depth};
    if (log_parse_text(entry, line, length, arena))
        return true;
    *entry = (struct log_entry){.body_size = -1, .depth = depth};
    return log_parse_pairs(entry, line, length, arena);
}

static bool parse_any(struct log_entry *entry, const struct log_columns *columns, const char *line,
                      size_t length, struct arena *arena)
{
    *entry = (struct log_entry){.body_size = -1};
    return log_parse_columns(entry, columns, line, length, arena) ||
           log_parse_line(entry, line, length, arena);
}

/* CRLF then reads as a line and a blank one. */
static const char *find_line_end(const char *text, size_t size)
{
    const char *feed = memchr(text, '\n', size);
    const char *carriage_return = memchr(text, '\r', feed ? (size_t)(feed - text) : size);

    return carriage_return ? carriage_return : feed;
}

bool access_log_sniff(const char *start, size_t size)
{
    const char *end = start + size;
    struct log_columns columns = {0};
    bool found = false;

    for (const char *line = start; !found && line < end;) {
        const char *line_end = find_line_end(line, (size_t)(end - line));
        size_t length = (size_t)((line_end ? line_end : end) - line);
        struct arena arena = {0};
        struct log_entry entry;

        found = !log_take_directive(&columns, line, length) &&
                parse_any(&entry, &columns, line, length, &arena);
        arena_release(&arena);
        line += length + 1;
    }
    /* IIS starts each day's file with its directives, before there is any request. */
    found |= strlist_has(&columns.names, "cs-method");
    strlist_release(&columns.names);
    return found;
}

/* Logs hold no bodies as a rule, and a POST replayed empty would measure the error path. */
static void mark_lost_body(struct log_entry *entry)
{
    struct request *request = &entry->request;
    int64_t declared = request_declared_size(request);
    int64_t size = declared >= 0 ? declared : entry->body_size;

    if (size >= 0)
        request->body_is_lost = (size_t)size != request->body_size;
    else if (request->body_size == 0 && request->method)
        request->body_is_lost = method_takes_body(request->method);
}

static int read_line(struct log_columns *columns, const char *line, size_t length,
                     struct sink *sink, struct error *err)
{
    struct arena arena = {0};
    struct log_entry entry;
    int status = 0;

    while (length > 0 && isspace((unsigned char)line[length - 1]))
        length--;
    if (length == 0 || log_take_directive(columns, line, length))
        return 0;
    if (parse_any(&entry, columns, line, length, &arena)) {
        mark_lost_body(&entry);
        status = sink_offer(sink, &entry.request, &arena, err);
    } else {
        sink_skip(sink, SKIP_NOT_A_REQUEST);
    }
    arena_release(&arena);
    return status;
}

static int read_lines(struct input *input, struct log_columns *columns, struct sink *sink,
                      struct error *err)
{
    bool is_in_long_line = false;

    for (size_t searched = 0;;) {
        const char *bytes = NULL;
        size_t size = 0;

        if (input_peek(input, searched + 1, &bytes, &size, err) < 0)
            return -1;
        if (size == 0)
            return 0;

        const char *end = find_line_end(bytes + searched, size - searched);
        size_t length = end ? (size_t)(end - bytes) : size;
        bool is_whole = end || size == searched;

        if (!is_whole && size <= LONGEST_LINE) {
            searched = size;
            continue;
        }
        if (!is_in_long_line && !is_whole)
            sink_skip(sink, SKIP_NOT_A_REQUEST);
        else if (!is_in_long_line && read_line(columns, bytes, length, sink, err) < 0)
            return -1;
        is_in_long_line = !is_whole;
        input_skip(input, length + (end != NULL));
        searched = 0;
    }
}

int access_log_read(struct input *input, struct sink *sink, struct error *err)
{
    struct log_columns columns = {0};
    int status = read_lines(input, &columns, sink, err);

    strlist_release(&columns.names);
    return status;
}
