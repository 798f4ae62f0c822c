#include "replay/traffic/scrub_grpc.h"

#include <arpa/inet.h>
#include <string.h>

#include "replay/traffic/encoding.h"
#include "replay/traffic/scrub_text.h"
#include "replay/traffic/sensitive.h"
#include "util/compression.h"
#include "util/protobuf.h"
#include "util/text.h"

/* A byte that says whether the message is compressed, and four of length. */
enum { PREFIX_SIZE = 5 };
enum { DEEPEST_MESSAGE = 32, LONGEST_MAP_KEY = 128 };
enum { MAP_KEY_FIELD = 1, MAP_VALUE_FIELD = 2 };

struct message_walk {
    struct scrubber *scrubber;
    bool holds_credentials; /* so that every string goes */
    int depth;
};

static bool is_text(const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)bytes[i] < ' ' && !strchr("\t\r\n", bytes[i] ? bytes[i] : ' '))
            return false;
    return true;
}

static bool is_message(const char *bytes, size_t size)
{
    struct protobuf_reader reader = protobuf_reader_over(bytes, size);

    for (struct protobuf_field field; protobuf_next(&reader, &field);)
        continue;
    return !reader.is_broken;
}

static bool differs(const struct buffer *cleaned, const char *bytes, size_t size)
{
    return cleaned->length != size || memcmp(buffer_text(cleaned), bytes, size) != 0;
}

/* Nothing in a password tells it from another string, so the method's name has to. */
static bool method_takes_credentials(const char *method)
{
    static const char *const words[] = {"login",  "logon",        "signin",
                                        "signup", "authenticate", "password"};

    for (size_t i = 0; i < ARRAY_LEN(words); i++)
        if (strcasestr(method, words[i]))
            return true;
    return false;
}

static void clean_value(struct message_walk walk, struct buffer *out, const char *name,
                        const char *bytes, size_t size);

/* Fields that do not change keep their bytes. A map's value is known by its key too. */
static void clean_fields(struct message_walk walk, struct buffer *out, const char *name,
                         const char *bytes, size_t size)
{
    struct protobuf_reader reader = protobuf_reader_over(bytes, size);
    const unsigned char *start = reader.at;
    AUTO_BUFFER key = {0};

    for (struct protobuf_field field; protobuf_next(&reader, &field); start = reader.at) {
        const char *value = field.wire == PROTOBUF_BYTES ? (const char *)field.bytes.at : "";
        size_t value_size = protobuf_left(&field.bytes);
        AUTO_FREE char *path = xasprintf("%s.%u", name, field.number);
        AUTO_BUFFER cleaned = {0};

        if (field.number == MAP_VALUE_FIELD && walk.depth > 1 && key.length > 0 &&
            !scrub_is_kept(walk.scrubber, key.data) && !scrub_is_kept(walk.scrubber, path) &&
            is_text(value, value_size) &&
            scrub_is_secret(walk.scrubber, key.data, value, value_size))
            scrub_replace(walk.scrubber, &cleaned, path, value, value_size);
        else if (value_size > 0)
            clean_value(walk, &cleaned, path, value, value_size);
        if (differs(&cleaned, value, value_size))
            protobuf_add_bytes(out, field.number, buffer_text(&cleaned), cleaned.length);
        else
            buffer_add(out, start, (size_t)(reader.at - start));
        buffer_set_length(&key, 0);
        if (field.number == MAP_KEY_FIELD && value_size <= LONGEST_MAP_KEY)
            buffer_add(&key, value, value_size);
    }
}

static void clean_string(struct message_walk walk, struct buffer *out, const char *name,
                         const char *bytes, size_t size)
{
    if (walk.depth > 0 && ((walk.holds_credentials && is_text(bytes, size)) ||
                           name_matches_any(name, &walk.scrubber->rules.chosen)))
        scrub_replace(walk.scrubber, out, name, bytes, size);
    else
        scrub_inside(walk.scrubber, out, bytes, size);
}

/*
 * The wire format does not tell a message from a string, and some strings parse as messages. So
 * what parses is first cleaned as a message, and then as a string if it is text and did not change.
 */
static void clean_value(struct message_walk walk, struct buffer *out, const char *name,
                        const char *bytes, size_t size)
{
    AUTO_BUFFER cleaned = {0};

    if (scrub_is_kept(walk.scrubber, name)) {
        buffer_add(out, bytes, size);
        return;
    }
    if (walk.depth < DEEPEST_MESSAGE && is_message(bytes, size)) {
        struct message_walk inner = {walk.scrubber, walk.holds_credentials, walk.depth + 1};

        clean_fields(inner, &cleaned, name, bytes, size);
        if (walk.depth == 0 || differs(&cleaned, bytes, size) || !is_text(bytes, size)) {
            buffer_add(out, buffer_text(&cleaned), cleaned.length);
            return;
        }
    }
    clean_string(walk, out, name, bytes, size);
}

static bool clean_message(struct scrubber *scrubber, struct buffer *out, const char *method,
                          const char *prefix, size_t size)
{
    struct message_walk walk = {scrubber, method_takes_credentials(method), 0};
    const char *bytes = prefix + PREFIX_SIZE;
    size_t plain_size = size;
    AUTO_BUFFER plain = {0};
    AUTO_BUFFER cleaned = {0};

    if (*prefix) {
        if (!decompress(&plain, bytes, size, LARGEST_BODY))
            return false;
        bytes = buffer_text(&plain);
        plain_size = plain.length;
    }
    clean_value(walk, &cleaned, method, bytes, plain_size);
    if (!differs(&cleaned, bytes, plain_size)) {
        buffer_add(out, prefix, PREFIX_SIZE + size);
        return true;
    }
    /* Any message of a compressed call may be sent as it is. */
    buffer_add_char(out, 0);
    buffer_add(out, &(uint32_t){htonl((uint32_t)cleaned.length)}, sizeof(uint32_t));
    buffer_add(out, buffer_text(&cleaned), cleaned.length);
    return true;
}

bool scrub_grpc_body(struct scrubber *scrubber, struct buffer *out, const struct request *request)
{
    const char *slash = request->target ? strrchr(request->target, '/') : NULL;

    for (size_t at = 0, size = 0; at < request->body_size; at += PREFIX_SIZE + size) {
        uint32_t length = 0;

        if (request->body_size - at < PREFIX_SIZE)
            return false;
        memcpy(&length, request->body + at + 1, sizeof(length));
        size = ntohl(length);
        if (size > request->body_size - at - PREFIX_SIZE ||
            !clean_message(scrubber, out, slash ? slash + 1 : "", request->body + at, size))
            return false;
    }
    return true;
}

bool scrub_grpc_binary_metadata(struct scrubber *scrubber, struct buffer *out,
                                const struct header *header)
{
    AUTO_BUFFER plain = {0};
    AUTO_BUFFER cleaned = {0};

    if (!text_ends_with(header->name, "-bin") ||
        !base64_decode(&plain, header->value, strlen(header->value)))
        return false;

    AUTO_FREE char *name = xstrndup(header->name, strlen(header->name) - strlen("-bin"));
    const char *bytes = buffer_text(&plain);

    if (scrub_is_secret(scrubber, name, bytes, plain.length) ||
        scrub_is_secret(scrubber, header->name, bytes, plain.length))
        scrub_replace(scrubber, &cleaned, header->name, bytes, plain.length);
    else
        clean_value((struct message_walk){.scrubber = scrubber}, &cleaned, name, bytes,
                    plain.length);
    if (differs(&cleaned, bytes, plain.length))
        base64_encode(out, buffer_text(&cleaned), cleaned.length);
    else
        buffer_add_text(out, header->value);
    return true;
}
