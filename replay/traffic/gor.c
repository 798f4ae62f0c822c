#include "replay/traffic/gor.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "replay/traffic/formats.h"
#include "replay/traffic/http1.h"
#include "replay/traffic/pending.h"
#include "util/intern.h"

enum { LOOK_AHEAD = 1024, EARLY_SLOTS = 1024, LARGEST_EARLY_BODY = 64 * 1024 };

struct meta {
    enum gor_type type;
    uint64_t id; /* hashed */
    int64_t time_ns;
    size_t length; /* of the line, with its end */
};

struct gor_reader {
    struct input *input;
    struct sink *sink;
    struct pending pending;
    /* Records are written as they complete, so a response may come before its request. */
    struct {
        uint64_t id;
        struct buffer packed; /* the response in the form of a request, with its status */
    } early[EARLY_SLOTS];
};

/* A record's message, as far as it has been read. */
struct record {
    struct http1_stream message;
    enum http1_event event;
    bool has_response_head;
    bool is_corrupt;
    bool has_separator;
};

static bool parse_meta(struct meta *meta, const char *line)
{
    if (line[0] < GOR_REQUEST || line[0] > GOR_REPLAYED_RESPONSE || line[1] != ' ')
        return false;

    const char *id = line + 2;
    size_t id_length = strcspn(id, " \n");
    const char *time = id + id_length;

    if (id_length == 0 || *time != ' ' || !isdigit((unsigned char)time[1]))
        return false;

    const char *end = time + strspn(time, " -0123456789\r");

    *meta = (struct meta){(enum gor_type)line[0], hash_bytes(id, id_length),
                          strtoll(time, NULL, 10), (size_t)(end + 1 - line)};
    return *end == '\n';
}

bool gor_sniff(const char *start, size_t size)
{
    struct meta meta;

    return parse_meta(&meta, start + strspn(start, " \r\n")) ||
           memmem(start, size, GOR_SEPARATOR, strlen(GOR_SEPARATOR));
}

/* The length of the separator at `at`, which an editor may have given CRLF or no end; or 0. */
static size_t separator_length(const char *at, const char *end)
{
    static const char start[] = "\n" GOR_MONKEYS;
    const char *after = at + (*at == '\r');

    if (strncmp(after, start, strlen(start)) != 0)
        return 0;
    after += strlen(start);
    after += *after == '\r';
    return after == end ? (size_t)(after - at) : *after == '\n' ? (size_t)(after + 1 - at) : 0;
}

/* Where the next separator starts, or NULL. */
static const char *find_separator(const char *start, const char *end)
{
    static const char mark[] = "\n" GOR_MONKEYS;

    for (const char *at = start; (at = memmem(at, (size_t)(end - at), mark, strlen(mark))); at++) {
        bool has_crlf = at > start && at[-1] == '\r' && at[strlen(mark)] == '\r';

        if (separator_length(at, end) > 0)
            return at - has_crlf;
    }
    return NULL;
}

static void feed(struct record *record, const char *bytes, const char *end)
{
    if (record->event != HTTP1_NEEDS_MORE || record->is_corrupt)
        return;
    /* Line by line at first, so that a broken start line is not searched past. */
    while (bytes < end && record->message.state == HTTP1_AT_START) {
        const char *line_end = memchr(bytes, '\n', (size_t)(end - bytes));

        record->event = http1_feed(&record->message, &bytes, line_end ? line_end + 1 : end, 0);
    }
    record->is_corrupt = record->message.state == HTTP1_SEEKING && !record->has_response_head;
    if (!record->is_corrupt && record->event == HTTP1_NEEDS_MORE)
        record->event = http1_feed(&record->message, &bytes, end, 0);
    if (record->event != HTTP1_RESPONSE)
        return;
    record->has_response_head = true;
    if (record->message.state != HTTP1_AT_START)
        record->event = http1_feed(&record->message, &bytes, end, 0);
}

/* The format has no escaping. Content-Length tells a separator in a body from a real one. */
static bool is_inside_body(const struct record *record, const char *at, const char *end)
{
    const struct http1_stream *message = &record->message;
    struct meta next;
    const char *after = at + separator_length(at, end);

    if (record->event != HTTP1_NEEDS_MORE || message->state != HTTP1_IN_BODY ||
        message->remaining < (uint64_t)(after - at) || after == end)
        return false;
    return !parse_meta(&next, after + strspn(after, "\r\n"));
}

static int read_message(struct input *input, struct record *record, struct error *err)
{
    const char *bytes = NULL;
    size_t size = 0;

    do {
        if (input_peek(input, 2 * LOOK_AHEAD, &bytes, &size, err) < 0)
            return -1;

        const char *end = bytes + size;
        const char *settled = size < 2 * LOOK_AHEAD ? end : end - LOOK_AHEAD;
        const char *separator = find_separator(bytes, end);
        const char *stop = separator && separator < settled ? separator : settled;

        feed(record, bytes, stop);
        if (stop == separator) {
            stop += separator_length(separator, end);
            record->has_separator = !is_inside_body(record, separator, end);
            if (!record->has_separator)
                feed(record, separator, stop);
        }
        input_skip(input, (size_t)(stop - bytes));
    } while (size > 0 && !record->has_separator);
    return 0;
}

static void answer(struct gor_reader *reader, struct waiting_request *request,
                   const struct request *response)
{
    request->status = response->status;
    pending_answer(&reader->pending, request, response);
}

static void take_request(struct gor_reader *reader, const struct meta *meta, struct record *record)
{
    struct http1_stream *message = &record->message;
    size_t slot = meta->id % EARLY_SLOTS;

    /* A recorder that lost part of a body still closed its record. */
    if (record->event == HTTP1_NEEDS_MORE && record->has_separator &&
        message->state > HTTP1_IN_HEAD)
        record->event = http1_skip(message, UINT64_MAX);
    if (record->event != HTTP1_REQUEST) {
        sink_skip(reader->sink,
                  record->has_separator || record->is_corrupt ? SKIP_CORRUPT : SKIP_CUT_OFF);
        return;
    }
    message->request.time_ns = meta->time_ns;
    pending_add(&reader->pending, &message->request, meta->id);
    if (reader->early[slot].id == meta->id && reader->early[slot].packed.length > 0) {
        struct request response;

        request_unpack(&response, reader->early[slot].packed.data, &message->arena);
        answer(reader, reader->pending.newest, &response);
    }
}

static void take_response(struct gor_reader *reader, const struct meta *meta,
                          const struct record *record)
{
    struct waiting_request *request = pending_find(&reader->pending, meta->id);
    struct request response = record->message.request;
    size_t slot = meta->id % EARLY_SLOTS;

    response.method = response.target = "";
    response.status = record->message.status;
    response.time_ns = meta->time_ns;
    response.body_is_lost |=
        record->event == HTTP1_NEEDS_MORE && record->message.state != HTTP1_IN_ENDLESS_BODY;
    if (request) {
        answer(reader, request, &response);
        return;
    }
    if (response.body_size > LARGEST_EARLY_BODY) {
        response.body_is_lost = true;
        response.body_size = 0;
    }
    reader->early[slot].id = meta->id;
    buffer_release(&reader->early[slot].packed);
    request_pack(&response, &reader->early[slot].packed);
}

static int read_record(struct gor_reader *reader, const char *start, struct error *err)
{
    struct meta meta = {0};
    struct record record = {.is_corrupt = !parse_meta(&meta, start)};
    bool is_response = start[0] == GOR_RESPONSE || start[0] == GOR_REPLAYED_RESPONSE;

    record.message.keeps_response_bodies = reader->sink->keeps_responses;
    if (!record.is_corrupt)
        input_skip(reader->input, meta.length);

    int status = read_message(reader->input, &record, err);

    if (!is_response)
        take_request(reader, &meta, &record);
    else if (meta.type == GOR_RESPONSE && record.has_response_head)
        take_response(reader, &meta, &record);
    http1_release(&record.message);
    return status < 0 ? -1 : pending_offer_ready(&reader->pending, reader->sink, err);
}

static int read_records(struct gor_reader *reader, struct error *err)
{
    for (;;) {
        const char *bytes = NULL;
        size_t size = 0;

        if (input_peek(reader->input, LOOK_AHEAD, &bytes, &size, err) < 0)
            return -1;
        if (size == 0)
            return pending_offer_all(&reader->pending, reader->sink, err);

        size_t blank = strspn(bytes, " \t\r\n");

        if (blank == 0 && strncmp(bytes, GOR_MONKEYS, strlen(GOR_MONKEYS)) == 0)
            blank = strlen(GOR_MONKEYS);
        if (blank > 0)
            input_skip(reader->input, blank);
        else if (read_record(reader, bytes, err) < 0)
            return -1;
    }
}

int gor_read(struct input *input, struct sink *sink, struct error *err)
{
    struct gor_reader reader = {.input = input, .sink = sink};
    int status = read_records(&reader, err);

    pending_release(&reader.pending);
    for (size_t i = 0; i < EARLY_SLOTS; i++)
        buffer_release(&reader.early[i].packed);
    return status;
}
