#include "replay/traffic/scrub.h"

#include <string.h>

#include "replay/traffic/encoding.h"
#include "replay/traffic/field.h"
#include "replay/traffic/grpc.h"
#include "replay/traffic/scrub_binary.h"
#include "replay/traffic/scrub_grpc.h"
#include "replay/traffic/scrub_pass.h"
#include "replay/traffic/scrub_text.h"
#include "replay/traffic/sensitive.h"
#include "util/compression.h"

static const char *keep(struct scrubber *scrubber, const struct buffer *text)
{
    return arena_strndup(&scrubber->arena, buffer_text(text), text->length);
}

/* Every value, since a session's cookie may go by any name. */
static void clean_cookies(struct scrubber *scrubber, struct buffer *out, const char *cookies)
{
    while (*cookies) {
        size_t length = strcspn(cookies, ";");
        size_t name_length = strcspn(cookies, "=;");
        size_t value_at = name_length < length ? name_length + 1 : 0;
        AUTO_FREE char *name = xstrndup(cookies, value_at > 0 ? name_length : 0);

        buffer_add(out, cookies, value_at);
        if (scrub_is_kept(scrubber, name))
            buffer_add(out, cookies + value_at, length - value_at);
        else
            scrub_replace(scrubber, out, "Cookie", cookies + value_at, length - value_at);
        cookies += length;
        length = strspn(cookies, "; ");
        buffer_add(out, cookies, length);
        cookies += length;
    }
}

/* The scheme stays, so that a reader sees what kind of credential to inject. */
static void clean_header(struct scrubber *scrubber, struct header *header)
{
    const char *value = header->value;
    size_t size = strlen(value);
    size_t scheme = credential_scheme_length(header->name, value);
    AUTO_BUFFER out = {0};

    if (scrub_is_kept(scrubber, header->name))
        return;
    if (scrub_grpc_binary_metadata(scrubber, &out, header)) {
        header->value = keep(scrubber, &out);
        return;
    }
    if (strcasecmp(header->name, "Cookie") == 0) {
        clean_cookies(scrubber, &out, value);
    } else if (strcasecmp(header->name, "Set-Cookie") == 0) {
        AUTO_FREE char *cookie = xstrndup(value, strcspn(value, ";"));

        clean_cookies(scrubber, &out, cookie);
        buffer_add_text(&out, value + strlen(cookie));
    } else if (scheme > 0 || scrub_is_secret(scrubber, header->name, value, size)) {
        buffer_add(&out, value, scheme);
        scrub_replace(scrubber, &out, header->name, value + scheme, size - scheme);
    } else {
        /* A browser's version looks like an address. */
        bool replaces_addresses = scrubber->rules.replaces_ip_addresses;

        if (strcasecmp(header->name, "User-Agent") == 0 || strcasestr(header->name, "Sec-CH-"))
            scrubber->rules.replaces_ip_addresses = false;
        scrub_inside(scrubber, &out, value, size);
        scrubber->rules.replaces_ip_addresses = replaces_addresses;
    }
    header->value = keep(scrubber, &out);
}

static bool has_any_type(const struct request *message, const char *const *types)
{
    while (*types && !request_has_type(message, *types))
        types++;
    return *types != NULL;
}

/* A document, an archive or a picture that is the whole body. */
static bool is_file(const struct request *message, const char *bytes, size_t size)
{
    static const char *const types[] = {"image/", "audio/",   "video/",   "pdf",    "zip", "x-tar",
                                        "msword", "ms-excel", "document", "utf-16", NULL};

    return has_any_type(message, types) ||
           (is_compressed(bytes, size) && bytes_are_binary(bytes, size)) ||
           (size > 4 && (memcmp(bytes, "PK\3\4", 4) == 0 || memcmp(bytes, "%PDF", 4) == 0));
}

static bool is_binary(const struct request *message, const char *bytes, size_t size)
{
    static const char *const textual[] = {"text/", "json", "xml", "urlencoded", "yaml", NULL};

    return size > 0 && !has_any_type(message, textual) && *bytes != '{' && *bytes != '<' &&
           bytes_are_binary(bytes, size);
}

static void clean_bytes(struct scrubber *scrubber, struct buffer *out,
                        const struct request *message, const char *bytes, size_t size)
{
    if (!is_binary(message, bytes, size))
        scrub_inside(scrubber, out, bytes, size);
    else if (scrub_is_kept(scrubber, ""))
        buffer_add(out, bytes, size);
    else
        scrub_binary(scrubber, out, bytes, size);
}

/* Only the pattern "*" keeps what has no name. */
static bool blanks_files(const struct scrubber *scrubber)
{
    return !scrubber->rules.keeps_files && !scrub_is_kept(scrubber, "");
}

/* As the first part of the pair name=password, value=x does. */
static bool names_a_secret(const struct scrubber *scrubber, const struct multipart_part *part)
{
    AUTO_FREE char *name = xstrndup(part->content, MIN_OF(part->size, LONGEST_NAME));

    return field_is_pair_name(part->name) && scrub_is_secret(scrubber, name, "", 0);
}

static void clean_part(struct scrubber *scrubber, struct buffer *out,
                       const struct multipart_part *part, bool follows_secret_name)
{
    if (*part->name && scrub_is_kept(scrubber, part->name))
        buffer_add(out, part->content, part->size);
    else if (part->is_file && blanks_files(scrubber))
        scrub_blank(scrubber, out, part->content, part->size);
    else if ((follows_secret_name && field_is_pair_value(part->name)) ||
             (*part->name && scrub_is_secret(scrubber, part->name, part->content, part->size)))
        scrub_replace(scrubber, out, part->name, part->content, part->size);
    else
        clean_bytes(scrubber, out, &(struct request){0}, part->content, part->size);
}

static void clean_content(struct scrubber *scrubber, struct buffer *out,
                          const struct request *request, const char *at, size_t size)
{
    AUTO_FREE char *boundary = multipart_boundary(request_header(request, "Content-Type"));
    const char *end = at + size;
    struct multipart_part part;
    bool follows_secret_name = false;

    if (!boundary) {
        if (request->target && blanks_files(scrubber) && is_file(request, at, size))
            scrub_blank(scrubber, out, at, size);
        else
            clean_bytes(scrubber, out, request, at, size);
        return;
    }
    for (const char *head = at; multipart_next(&part, boundary, &at, end); head = at) {
        buffer_add(out, head, (size_t)(part.content - head));
        clean_part(scrubber, out, &part, follows_secret_name);
        follows_secret_name = names_a_secret(scrubber, &part);
    }
}

static void drop_body(struct scrubber *scrubber, struct request *request, struct buffer *cleaned)
{
    scrubber->dropped_body_count++;
    request->body_is_lost = true;
    buffer_set_length(cleaned, 0);
}

static void clean_body(struct scrubber *scrubber, struct request *request)
{
    const char *encoding = request_header(request, "Content-Encoding");
    bool is_encoded = encoding && strcasecmp(encoding, "identity") != 0;
    AUTO_BUFFER plain = {0};
    AUTO_BUFFER cleaned = {0};

    if (request_is_grpc(request)) {
        if (!scrub_grpc_body(scrubber, &cleaned, request))
            drop_body(scrubber, request, &cleaned);
    } else if (!is_encoded) {
        clean_content(scrubber, &cleaned, request, request->body, request->body_size);
    } else if (decompress(&plain, request->body, request->body_size, LARGEST_BODY)) {
        AUTO_BUFFER inner = {0};

        clean_content(scrubber, &inner, request, plain.data, plain.length);
        if (inner.length == plain.length &&
            memcmp(buffer_text(&inner), plain.data, plain.length) == 0)
            return;
        compress_as(&cleaned, inner.data, inner.length,
                    http_list_has(encoding, "deflate") ? COMPRESSION_ZLIB : COMPRESSION_GZIP);
    } else {
        drop_body(scrubber, request, &cleaned);
    }
    request->body = keep(scrubber, &cleaned);
    request->body_size = cleaned.length;
}

static void clean_message(struct scrubber *scrubber, struct request *message)
{
    const struct header *headers = message->headers;
    size_t header_count = message->header_count;

    message->header_count = 0;
    for (size_t i = 0; i < header_count; i++) {
        request_add_header(message, headers[i].name, headers[i].value, &scrubber->arena);
        clean_header(scrubber, &message->headers[i]);
    }
    if (message->body_size > 0)
        clean_body(scrubber, message);
}

/* What a response called a token is one under whatever name a request sends it back. */
static void remember_linked_secrets(struct scrubber *scrubber, const struct request *request)
{
    struct field_list fields = {0};

    for (size_t i = 0; i < request->link_count; i++) {
        const struct link *link = &request->links[i];

        if (!field_place_is_secret(link->from) || field_place_is_secret(link->to))
            continue;
        if (fields.count == 0)
            field_list_read(&fields, request);

        const struct field *field = field_list_find(&fields, link->to);

        if (field)
            scrub_remember(scrubber, field->value, strlen(field->value));
    }
    field_list_release(&fields);
}

void scrubber_clean(struct scrubber *scrubber, struct request *request)
{
    struct request response = response_as_message(&request->response);
    AUTO_BUFFER target = {0};

    arena_release(&scrubber->arena);
    remember_linked_secrets(scrubber, request);
    scrub_inside(scrubber, &target, request->target, strlen(request->target));
    request->target = keep(scrubber, &target);
    if (request->host && scrubber->rules.replaces_ip_addresses) {
        buffer_set_length(&target, 0);
        scrub_inside(scrubber, &target, request->host, strlen(request->host));
        request->host = keep(scrubber, &target);
    }
    clean_message(scrubber, request);
    if (scrubber->keeps_responses) {
        clean_message(scrubber, &response);
        response_set_message(&request->response, &response);
    } else {
        request->response = (struct captured_response){0};
    }
}

void scrubber_learn(struct scrubber *scrubber, const struct request *request)
{
    struct request copy = *request;

    scrubber_clean(scrubber, &copy);
    scrubber->replaced_count = 0;
    scrubber->dropped_body_count = 0;
    scrubber->blanked_file_count = 0;
    scrubber->binary_body_count = 0;
}

void scrubber_release(struct scrubber *scrubber)
{
    intern_release(&scrubber->remembered);
    strlist_release(&scrubber->places);
    intern_release(&scrubber->values);
    arena_release(&scrubber->arena);
}
