#include <stdlib.h>
#include <string.h>

#include "replay/dependency/protocol/protocol.h"

enum { LONGEST_EXAMPLE = 16384, LONGEST_HEADER = 16, TLS_HANDSHAKE = 0x16, TLS_MAJOR_VERSION = 3 };

struct open_call {
    int tag;
    size_t number; /* in the log */
    int64_t start_ns;
    uint64_t rows;
    uint64_t bytes;
};

struct direction {
    struct buffer unread;
    uint64_t skipping; /* what is still to come of a message that has been read */
};

struct connection {
    const struct protocol *protocol; /* NULL once only round trips are counted */
    void *state;
    struct call_log *log;
    struct direction directions[2];
    struct open_call *calls;
    size_t first_call;
    size_t call_count;
    size_t call_capacity;
    uint64_t unassigned_bytes;
    int64_t now_ns;
    int64_t last_answer_ns;
    bool has_client_spoken;
    bool awaits_server;
};

struct connection *connection_new(const struct protocol *protocol, struct call_log *log)
{
    struct connection *connection = xcalloc(1, sizeof(*connection));

    connection->protocol = protocol;
    connection->state = protocol ? xcalloc(1, protocol->state_size) : NULL;
    connection->log = log;
    call_log_begin(log, STATEMENT_CONNECT, NULL);
    return connection;
}

static void drop_protocol(struct connection *connection)
{
    if (connection->protocol && connection->protocol->release)
        connection->protocol->release(connection->state);
    free(connection->state);
    connection->state = NULL;
    connection->protocol = NULL;
    connection->first_call = connection->call_count = 0;
    buffer_release(&connection->directions[FROM_CLIENT].unread);
    buffer_release(&connection->directions[FROM_SERVER].unread);
}

void connection_free(struct connection *connection)
{
    if (!connection)
        return;
    drop_protocol(connection);
    free(connection->calls);
    free(connection);
}

static struct open_call *oldest_call(const struct connection *connection)
{
    return connection->first_call < connection->call_count
               ? &connection->calls[connection->first_call]
               : NULL;
}

void connection_open_call(struct connection *connection, int tag, const char *statement,
                          const char *example)
{
    *ARRAY_PUSH(connection->calls, connection->call_count, connection->call_capacity) =
        (struct open_call){
            .tag = tag,
            .number = statement ? call_log_begin(connection->log, statement, example) : CALL_NONE,
            .start_ns = connection->now_ns,
        };
}

void connection_open_sql(struct connection *connection, int tag, const char *sql, size_t size,
                         enum sql_dialect dialect)
{
    AUTO_BUFFER statement = {0};

    sql_normalize(&statement, sql, size, dialect);

    bool is_example = size <= LONGEST_EXAMPLE && !memchr(sql, '\0', size) &&
                      sql_has_plan(buffer_text(&statement));
    AUTO_FREE char *example = is_example ? xstrndup(sql, size) : NULL;

    connection_open_call(connection, tag, statement.length ? statement.data : NULL, example);
}

int connection_oldest_tag(const struct connection *connection)
{
    const struct open_call *call = oldest_call(connection);

    return call ? call->tag : 0;
}

void connection_add_rows(struct connection *connection, uint64_t rows)
{
    struct open_call *call = oldest_call(connection);

    if (call)
        call->rows += rows;
}

/* In a pipeline, the server turns to a call only when it has answered the one before. */
static void log_oldest_call(struct connection *connection)
{
    struct open_call *call = oldest_call(connection);

    call->bytes += connection->unassigned_bytes;
    connection->unassigned_bytes = 0;
    call_log_end(connection->log, call->number, call->rows, call->bytes,
                 connection->now_ns - MAX_OF(call->start_ns, connection->last_answer_ns));
}

void connection_close_call(struct connection *connection)
{
    if (!oldest_call(connection))
        return;
    log_oldest_call(connection);
    connection->last_answer_ns = connection->now_ns;
    if (++connection->first_call * 2 < connection->call_count)
        return;
    connection->call_count -= connection->first_call;
    memmove(connection->calls, connection->calls + connection->first_call,
            connection->call_count * sizeof(*connection->calls));
    connection->first_call = 0;
}

/* A round trip lasts from the client's first byte until the server's last before the next. */
static void count_round_trip(struct connection *connection, enum peer peer, size_t size)
{
    if (peer == FROM_CLIENT && !connection->awaits_server) {
        connection->first_call = connection->call_count = 0;
        connection_open_call(connection, 1, STATEMENT_ROUND_TRIP, NULL);
    }
    connection->awaits_server = peer == FROM_CLIENT;
    connection->unassigned_bytes = size;
    if (oldest_call(connection))
        log_oldest_call(connection);
}

static int64_t read_messages(struct connection *connection, enum peer peer)
{
    struct direction *direction = &connection->directions[peer];
    struct buffer *unread = &direction->unread;
    size_t at = 0;

    while (at < unread->length) {
        size_t left = unread->length - at;
        int64_t length = connection->protocol->read(connection, connection->state, peer,
                                                    (const uint8_t *)unread->data + at, left);

        if (length < 0)
            return length;
        if (connection->call_count - connection->first_call > MOST_OPEN_CALLS ||
            (length == MESSAGE_INCOMPLETE && left > LONGEST_MESSAGE + LONGEST_HEADER))
            return MESSAGE_UNREADABLE;
        if (length == MESSAGE_INCOMPLETE)
            break;
        at += MIN_OF((size_t)length, left);
        direction->skipping = (uint64_t)length - MIN_OF((size_t)length, left);
    }
    if (at > 0) {
        memmove(unread->data, unread->data + at, unread->length - at);
        buffer_set_length(unread, unread->length - at);
    }
    return 0;
}

static int64_t read_bytes(struct connection *connection, enum peer peer, const uint8_t *bytes,
                          size_t size)
{
    struct direction *direction = &connection->directions[peer];
    size_t skipped = (size_t)MIN_OF(direction->skipping, size);

    if (peer == FROM_CLIENT && !connection->has_client_spoken) {
        connection->has_client_spoken = true;
        if (size > 2 && bytes[0] == TLS_HANDSHAKE && bytes[1] == TLS_MAJOR_VERSION)
            return MESSAGE_ENCRYPTED;
    }
    connection->unassigned_bytes += size;
    direction->skipping -= skipped;
    buffer_add(&direction->unread, bytes + skipped, size - skipped);
    return read_messages(connection, peer);
}

void connection_feed(struct connection *connection, enum peer peer, const void *bytes, size_t size,
                     int64_t time_ns)
{
    connection->now_ns = time_ns;

    int64_t status = connection->protocol ? read_bytes(connection, peer, bytes, size) : 0;

    if (status < 0) {
        AUTO_FREE char *warning =
            status == MESSAGE_ENCRYPTED
                ? xstrdup("is called over TLS, which passes through unread, so only its round "
                          "trips are counted; turn TLS off for the check to see statements")
                : xasprintf("exchanged bytes that cannot be read as %s; they passed through "
                            "unchanged, and only round trips are counted on that connection",
                            connection->protocol->name);

        call_log_warn(connection->log, warning);
        drop_protocol(connection);
    }
    if (!connection->protocol)
        count_round_trip(connection, peer, size);
}
