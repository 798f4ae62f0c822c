#include "replay/traffic/http2_connection.h"

#include <nghttp2/nghttp2.h>
#include <stdlib.h>
#include <string.h>

#include "replay/traffic/encoding.h"
#include "replay/traffic/http2_calls.h"

enum { FRAME_HEADER_SIZE = 9, PRIORITY_SIZE = 5, STREAM_ID_SIZE = 4, SETTING_SIZE = 6 };
enum { LARGEST_HPACK_TABLE = 1 << 20 };

#define PREFACE_TAIL "SM\r\n\r\n"

struct frame {
    size_t length;
    uint8_t type;
    uint8_t flags;
    uint32_t stream_id;
};

struct direction {
    nghttp2_hd_inflater *inflater;
    struct buffer unread; /* the start of a frame */
    size_t missing;       /* bytes of that frame which the capture lacks */
    struct frame block;   /* the frame that began the header block that is being read */
};

struct http2_connection {
    struct http2_calls calls;
    int client_side;
    const char *awaited_preface;
    struct direction directions[2]; /* by role */
    int64_t time_ns;
    bool is_lost;
};

static size_t read_big_endian(const char *bytes, size_t size)
{
    size_t number = 0;

    for (size_t i = 0; i < size; i++)
        number = number << 8 | (unsigned char)bytes[i];
    return number;
}

static struct frame read_frame_header(const char *bytes)
{
    return (struct frame){
        .length = read_big_endian(bytes, 3),
        .type = (uint8_t)bytes[3],
        .flags = (uint8_t)bytes[4],
        .stream_id = (uint32_t)read_big_endian(bytes + 5, STREAM_ID_SIZE) & INT32_MAX,
    };
}

bool http2_is_server_preface(const char *bytes, size_t size)
{
    if (size < FRAME_HEADER_SIZE)
        return false;

    struct frame frame = read_frame_header(bytes);

    return frame.type == NGHTTP2_SETTINGS && frame.flags == 0 && frame.stream_id == 0 &&
           frame.length % SETTING_SIZE == 0;
}

struct http2_connection *http2_connection_new(struct sink *sink, int client_side,
                                              bool has_preface_line)
{
    struct http2_connection *connection = xcalloc(1, sizeof(*connection));

    connection->calls.sink = sink;
    connection->client_side = client_side;
    connection->awaited_preface = has_preface_line ? PREFACE_TAIL : NGHTTP2_CLIENT_MAGIC;
    for (size_t i = 0; i < ARRAY_LEN(connection->directions); i++) {
        nghttp2_hd_inflater **inflater = &connection->directions[i].inflater;

        connection->is_lost |=
            nghttp2_hd_inflate_new(inflater) != 0 ||
            nghttp2_hd_inflate_change_table_size(*inflater, LARGEST_HPACK_TABLE) != 0;
    }
    return connection;
}

void http2_connection_free(struct http2_connection *connection)
{
    if (!connection)
        return;
    for (size_t i = 0; i < ARRAY_LEN(connection->directions); i++) {
        if (connection->directions[i].inflater)
            nghttp2_hd_inflate_del(connection->directions[i].inflater);
        buffer_release(&connection->directions[i].unread);
    }
    http2_calls_release(&connection->calls);
    free(connection);
}

static int give_up(struct http2_connection *connection, const char *problem, struct error *err)
{
    connection->is_lost = true;
    strlist_addf_once(&connection->calls.sink->warnings,
                      "the rest of an HTTP/2 connection was left out, since %s", problem);
    return http2_calls_end_all(&connection->calls, err);
}

/*
 * nghttp2 ends both texts with a NUL. Between two programs that use gRPC's C core, binary metadata
 * goes raw after a NUL; every server also takes it as base64.
 */
static void add_field(struct http2_connection *connection, enum http2_role from,
                      const nghttp2_nv *field)
{
    const char *value = (const char *)field->value;
    AUTO_BUFFER encoded = {0};

    if (field->valuelen > 0 && *value == '\0') {
        base64_encode(&encoded, value + 1, field->valuelen - 1);
        value = buffer_text(&encoded);
    }
    http2_calls_add_header(&connection->calls, connection->directions[from].block.stream_id, from,
                           (const char *)field->name, value);
}

/* Returns false if the block is broken. */
static bool inflate_fields(struct http2_connection *connection, enum http2_role from,
                           const char *bytes, size_t size, bool is_last)
{
    struct direction *direction = &connection->directions[from];

    for (;;) {
        nghttp2_nv field;
        int flags = 0;
        ssize_t used = nghttp2_hd_inflate_hd2(direction->inflater, &field, &flags,
                                              (const uint8_t *)bytes, size, is_last);

        if (used < 0)
            return false;
        bytes += used;
        size -= (size_t)used;
        if ((flags & NGHTTP2_HD_INFLATE_EMIT) && direction->block.type == NGHTTP2_HEADERS)
            add_field(connection, from, &field);
        if (flags & NGHTTP2_HD_INFLATE_FINAL)
            return nghttp2_hd_inflate_end_headers(direction->inflater) == 0;
        if (!(flags & NGHTTP2_HD_INFLATE_EMIT) && size == 0)
            return true;
    }
}

static int end_if_flagged(struct http2_connection *connection, enum http2_role from,
                          const struct frame *frame, struct error *err)
{
    if (frame->type == NGHTTP2_PUSH_PROMISE || !(frame->flags & NGHTTP2_FLAG_END_STREAM))
        return 0;
    return http2_calls_end_message(&connection->calls, frame->stream_id, from, connection->time_ns,
                                   err);
}

/* A pushed request is no client's, but its headers still change HPACK's table. */
static int take_header_block(struct http2_connection *connection, enum http2_role from,
                             const struct frame *frame, const char *bytes, size_t size,
                             struct error *err)
{
    struct frame *block = &connection->directions[from].block;
    bool is_last = frame->flags & NGHTTP2_FLAG_END_HEADERS;

    if (frame->type != NGHTTP2_CONTINUATION)
        *block = *frame;
    if (frame->type == NGHTTP2_HEADERS && from == HTTP2_CLIENT &&
        http2_calls_open(&connection->calls, frame->stream_id, connection->time_ns, err) < 0)
        return -1;
    if (!inflate_fields(connection, from, bytes, size, is_last))
        return give_up(connection, "its headers are corrupt", err);
    return is_last ? end_if_flagged(connection, from, block, err) : 0;
}

/* Narrows a payload to its data or its header block. Returns false if it is too short. */
static bool strip_payload(const struct frame *frame, const char **bytes, size_t *size)
{
    bool is_padded = frame->type != NGHTTP2_CONTINUATION && (frame->flags & NGHTTP2_FLAG_PADDED);
    size_t before = is_padded;
    size_t after = is_padded && *size > 0 ? (unsigned char)**bytes : 0;

    if (frame->type == NGHTTP2_HEADERS && (frame->flags & NGHTTP2_FLAG_PRIORITY))
        before += PRIORITY_SIZE;
    if (frame->type == NGHTTP2_PUSH_PROMISE)
        before += STREAM_ID_SIZE;
    if (before + after > *size)
        return false;
    *bytes += before;
    *size -= before + after;
    return true;
}

/* `bytes` is NULL for a DATA frame that has a gap. */
static int take_frame(struct http2_connection *connection, enum http2_role from,
                      const struct frame *frame, const char *bytes, struct error *err)
{
    size_t size = frame->length;

    if (frame->type == NGHTTP2_RST_STREAM)
        return http2_calls_reset(&connection->calls, frame->stream_id, err);
    if (frame->type != NGHTTP2_DATA && frame->type != NGHTTP2_HEADERS &&
        frame->type != NGHTTP2_CONTINUATION && frame->type != NGHTTP2_PUSH_PROMISE)
        return 0;
    if (bytes && !strip_payload(frame, &bytes, &size))
        return give_up(connection, "a frame is corrupt", err);
    if (bytes && frame->type != NGHTTP2_DATA)
        return take_header_block(connection, from, frame, bytes, size, err);
    http2_calls_add_body(&connection->calls, frame->stream_id, from, bytes, size);
    return end_if_flagged(connection, from, frame, err);
}

static size_t bytes_wanted(const struct direction *direction)
{
    size_t have = direction->unread.length + direction->missing;

    if (have < FRAME_HEADER_SIZE)
        return FRAME_HEADER_SIZE - have;
    return FRAME_HEADER_SIZE + read_frame_header(direction->unread.data).length - have;
}

static int take_frame_if_whole(struct http2_connection *connection, enum http2_role from,
                               struct error *err)
{
    struct direction *direction = &connection->directions[from];

    if (bytes_wanted(direction) > 0)
        return 0;

    struct frame frame = read_frame_header(direction->unread.data);
    const char *payload = direction->missing ? NULL : direction->unread.data + FRAME_HEADER_SIZE;
    int status = take_frame(connection, from, &frame, payload, err);

    buffer_set_length(&direction->unread, 0);
    direction->missing = 0;
    return status;
}

static enum http2_role role_of(const struct http2_connection *connection, int side)
{
    return side == connection->client_side ? HTTP2_CLIENT : HTTP2_SERVER;
}

int http2_connection_feed(struct http2_connection *connection, int side, const char *bytes,
                          size_t size, int64_t time_ns, struct error *err)
{
    enum http2_role from = role_of(connection, side);
    struct direction *direction = &connection->directions[from];
    const char *end = bytes + size;

    connection->time_ns = time_ns;
    while (!connection->is_lost && from == HTTP2_CLIENT && *connection->awaited_preface &&
           bytes < end)
        if (*bytes++ != *connection->awaited_preface++)
            return give_up(connection, "its client does not start with HTTP/2's preface", err);
    while (!connection->is_lost && bytes < end) {
        size_t taken = MIN_OF(bytes_wanted(direction), (size_t)(end - bytes));

        buffer_add(&direction->unread, bytes, taken);
        bytes += taken;
        if (take_frame_if_whole(connection, from, err) < 0)
            return -1;
    }
    return 0;
}

int http2_connection_skip(struct http2_connection *connection, int side, uint64_t size,
                          struct error *err)
{
    enum http2_role from = role_of(connection, side);
    struct direction *direction = &connection->directions[from];

    if (connection->is_lost)
        return 0;
    if (direction->unread.length < FRAME_HEADER_SIZE || size > bytes_wanted(direction) ||
        read_frame_header(direction->unread.data).type != NGHTTP2_DATA)
        return give_up(connection, "the capture lacks some of its packets", err);
    direction->missing += size;
    return take_frame_if_whole(connection, from, err);
}

int http2_connection_end(struct http2_connection *connection, struct error *err)
{
    return http2_calls_end_all(&connection->calls, err);
}

size_t http2_connection_size(const struct http2_connection *connection)
{
    size_t size = connection->calls.held_bytes;

    for (size_t i = 0; i < ARRAY_LEN(connection->directions) && !connection->is_lost; i++)
        size += connection->directions[i].unread.capacity +
                nghttp2_hd_inflate_get_dynamic_table_size(connection->directions[i].inflater);
    return size;
}

bool http2_connection_has_open_streams(const struct http2_connection *connection)
{
    return connection->calls.count > 0;
}
