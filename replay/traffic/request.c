#include "replay/traffic/request.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_HEADER_CAPACITY = 8, MOST_SIZE_DIGITS = 18 };

void request_add_header(struct request *request, const char *name, const char *value,
                        struct arena *arena)
{
    size_t count = request->header_count;

    if (count == MOST_HEADERS)
        return;
    /* The array doubles whenever its length is a power of two, so it needs no stored capacity. */
    if (count == 0 || (count >= FIRST_HEADER_CAPACITY && (count & (count - 1)) == 0)) {
        struct header *larger =
            arena_alloc(arena, MAX_OF(2 * count, FIRST_HEADER_CAPACITY), sizeof(*larger));

        if (count > 0)
            memcpy(larger, request->headers, count * sizeof(*larger));
        request->headers = larger;
    }
    request->headers[request->header_count++] = (struct header){name, value};
}

const char *request_header(const struct request *request, const char *name)
{
    for (size_t i = 0; i < request->header_count; i++)
        if (strcasecmp(request->headers[i].name, name) == 0)
            return request->headers[i].value;
    return NULL;
}

void request_remove_header(struct request *request, const char *name)
{
    size_t kept = 0;

    for (size_t i = 0; i < request->header_count; i++)
        if (strcasecmp(request->headers[i].name, name) != 0)
            request->headers[kept++] = request->headers[i];
    request->header_count = kept;
}

int64_t request_declared_size(const struct request *request)
{
    return http_parse_size(request_header(request, "Content-Length"));
}

bool request_has_type(const struct request *request, const char *part_of_content_type)
{
    const char *type = request_header(request, "Content-Type");

    return type && strcasestr(type, part_of_content_type);
}

void request_add_link(struct request *request, struct link link, struct arena *arena)
{
    size_t index = 0;

    if (request->link_count == 0)
        request->links = arena_alloc(arena, MOST_LINKS, sizeof(*request->links));
    while (index < request->link_count && strcmp(request->links[index].to, link.to) != 0)
        index++;
    if (index == MOST_LINKS)
        return;
    request->links[index] = link;
    request->link_count = MAX_OF(request->link_count, index + 1);
}

struct request response_as_message(const struct captured_response *response)
{
    return (struct request){.headers = response->headers,
                            .header_count = response->header_count,
                            .body = response->body,
                            .body_size = response->body_size,
                            .body_is_lost = response->body_is_lost};
}

void response_set_message(struct captured_response *response, const struct request *message)
{
    response->headers = message->headers;
    response->header_count = message->header_count;
    response->body = message->body ? message->body : "";
    response->body_size = message->body_size;
    response->body_is_lost = message->body_is_lost;
}

void response_add_header(struct captured_response *response, const char *name, const char *value,
                         struct arena *arena)
{
    struct request message = response_as_message(response);

    request_add_header(&message, name, value, arena);
    response_set_message(response, &message);
}

const char *response_header(const struct captured_response *response, const char *name)
{
    struct request message = response_as_message(response);

    return request_header(&message, name);
}

static void pack_text(struct buffer *out, const char *text)
{
    buffer_add(out, text, strlen(text) + 1);
}

static void pack_message(const struct request *message, struct buffer *out)
{
    for (size_t i = 0; i < message->header_count; i++) {
        pack_text(out, message->headers[i].name);
        pack_text(out, message->headers[i].value);
    }
    if (message->body_size > 0)
        buffer_add(out, message->body, message->body_size);
    buffer_add_char(out, '\0');
}

void request_pack(const struct request *request, struct buffer *out)
{
    struct request response = response_as_message(&request->response);

    buffer_add(out, request, sizeof(*request));
    pack_text(out, request->method);
    pack_text(out, request->target);
    pack_text(out, request->host ? request->host : "");
    pack_message(request, out);
    pack_message(&response, out);
    for (size_t i = 0; i < request->link_count; i++) {
        buffer_add(out, &request->links[i].source, sizeof(request->links[i].source));
        pack_text(out, request->links[i].to);
        pack_text(out, request->links[i].from);
    }
}

static const char *unpack_text(const char **at)
{
    const char *text = *at;

    *at += strlen(text) + 1;
    return text;
}

static void unpack_message(struct request *message, const char **at, struct arena *arena)
{
    size_t header_count = message->header_count;

    message->headers = NULL;
    message->header_count = 0;
    for (size_t i = 0; i < header_count; i++) {
        const char *name = unpack_text(at);

        request_add_header(message, name, unpack_text(at), arena);
    }
    message->body = *at;
    *at += message->body_size + 1;
}

static void unpack_links(struct request *request, const char *at, struct arena *arena)
{
    size_t count = request->link_count;

    request->link_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct link link;

        memcpy(&link.source, at, sizeof(link.source));
        at += sizeof(link.source);
        link.to = unpack_text(&at);
        link.from = unpack_text(&at);
        request_add_link(request, link, arena);
    }
}

void request_unpack(struct request *request, const char *packed, struct arena *arena)
{
    const char *at = packed + sizeof(*request);

    memcpy(request, packed, sizeof(*request));
    request->method = unpack_text(&at);
    request->target = unpack_text(&at);

    const char *host = unpack_text(&at);
    struct request response = response_as_message(&request->response);

    request->host = *host ? host : NULL;
    unpack_message(request, &at, arena);
    unpack_message(&response, &at, arena);
    response_set_message(&request->response, &response);
    unpack_links(request, at, arena);
}

const char *header_pairs_find(const struct strlist *pairs, const char *name)
{
    for (size_t i = 0; i < pairs->count; i += 2)
        if (strcasecmp(pairs->items[i], name) == 0)
            return pairs->items[i + 1];
    return NULL;
}

bool method_is_standard(const char *text)
{
    return text && (method_only_reads(text) || method_takes_body(text) ||
                    strcmp(text, "DELETE") == 0 || strcmp(text, "TRACE") == 0);
}

bool method_only_reads(const char *method)
{
    return strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0 ||
           strcmp(method, "OPTIONS") == 0;
}

bool method_takes_body(const char *method)
{
    return strcmp(method, "POST") == 0 || strcmp(method, "PUT") == 0 ||
           strcmp(method, "PATCH") == 0;
}

bool http_is_token(const char *text)
{
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("-_!#$%&'*+.^`|~", *at))
            return false;
    return *text != '\0';
}

bool http_list_has(const char *list, const char *word)
{
    static const char separators[] = ", \t";

    while (list && *list) {
        size_t length = strcspn(list, separators);

        if (length == strlen(word) && strncasecmp(list, word, length) == 0)
            return true;
        list += length;
        list += strspn(list, separators);
    }
    return false;
}

int http_parse_status(const char *text)
{
    if (!text || strspn(text, "0123456789") != 3 || (text[3] != ' ' && http_parse_size(text) < 0))
        return 0;
    return (int)strtol(text, NULL, 10);
}

int64_t http_parse_size(const char *text)
{
    size_t digits = text ? strspn(text, "0123456789") : 0;

    if (digits == 0 || digits > MOST_SIZE_DIGITS ||
        (text[digits] && strcmp(text + digits, ".0") != 0))
        return -1;
    return strtoll(text, NULL, 10);
}
