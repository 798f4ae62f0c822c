/* PostgreSQL's frontend/backend protocol 3, with simple and extended queries. */
#include <ctype.h>
#include <string.h>

#include "replay/dependency/protocol/protocol.h"

enum {
    LENGTH_SIZE = 4,
    HEADER_SIZE = 1 + LENGTH_SIZE,
    STARTUP_HEADER_SIZE = 8,
    LONGEST_STARTUP = 10000,
    MAJOR_VERSION = 3,
    CANCEL_REQUEST = 80877102,
    SSL_REQUEST = 80877103,
    GSS_REQUEST = 80877104,
};

/* An Execute has an answer of its own. The others end with ReadyForQuery. */
enum { TAG_EXECUTE = 1, TAG_UNTIL_READY };

struct postgres {
    bool has_started;
    bool awaits_encryption_answer;
    bool ignores_next_sync;
    struct prepared_table statements;
    struct prepared_table portals; /* the text is emptied by the first Execute */
};

struct fields {
    const char *at;
    const char *end;
};

struct field {
    const char *text;
    size_t size;
};

static uint32_t read_u32(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static struct field take_string(struct fields *fields)
{
    struct field field = {fields->at, strnlen(fields->at, (size_t)(fields->end - fields->at))};

    fields->at += MIN_OF(field.size + 1, (size_t)(fields->end - fields->at));
    return field;
}

static int64_t read_startup(struct postgres *postgres, const uint8_t *bytes, size_t size)
{
    if (size < STARTUP_HEADER_SIZE)
        return MESSAGE_INCOMPLETE;

    uint32_t length = read_u32(bytes);
    uint32_t code = read_u32(bytes + LENGTH_SIZE);

    postgres->awaits_encryption_answer = code == SSL_REQUEST || code == GSS_REQUEST;
    postgres->has_started = code >> 16 == MAJOR_VERSION;
    if (length < STARTUP_HEADER_SIZE || length > LONGEST_STARTUP ||
        !(postgres->has_started || postgres->awaits_encryption_answer || code == CANCEL_REQUEST))
        return MESSAGE_UNREADABLE;
    return length;
}

static bool read_bind(struct postgres *postgres, struct fields *fields)
{
    struct field portal = take_string(fields);
    struct field name = take_string(fields);
    const char *sql = prepared_get(&postgres->statements, name.text, name.size);

    /* Some drivers name each portal anew, and none outlives its transaction. */
    if (postgres->portals.names.count >= MOST_PREPARED)
        prepared_release(&postgres->portals);
    return prepared_put(&postgres->portals, portal.text, portal.size, sql, strlen(sql));
}

/* A second Execute of a portal only fetches more rows, and is no new call. */
static void read_execute(struct connection *connection, struct postgres *postgres,
                         struct fields *fields)
{
    struct field portal = take_string(fields);
    const char *sql = prepared_get(&postgres->portals, portal.text, portal.size);

    connection_open_sql(connection, TAG_EXECUTE, sql, strlen(sql), SQL_POSTGRES);
    prepared_put(&postgres->portals, portal.text, portal.size, "", 0);
}

static bool read_from_client(struct connection *connection, struct postgres *postgres, uint8_t type,
                             struct fields *fields)
{
    struct field first;
    struct field second;

    switch (type) {
    case 'Q':
        first = take_string(fields);
        connection_open_sql(connection, TAG_UNTIL_READY, first.text, first.size, SQL_POSTGRES);
        return true;
    case 'P':
        first = take_string(fields);
        second = take_string(fields);
        return prepared_put(&postgres->statements, first.text, first.size, second.text,
                            second.size);
    case 'B':
        return read_bind(postgres, fields);
    case 'E':
        read_execute(connection, postgres, fields);
        return true;
    case 'S':
    case 'F':
        if (!postgres->ignores_next_sync)
            connection_open_call(connection, TAG_UNTIL_READY, NULL, NULL);
        postgres->ignores_next_sync = false;
        return true;
    default:
        return strchr("CDHXcdfp", type) != NULL;
    }
}

static void read_from_server(struct connection *connection, struct postgres *postgres, uint8_t type)
{
    bool is_executing = connection_oldest_tag(connection) == TAG_EXECUTE;

    if (type == 'D') {
        connection_add_rows(connection, 1);
    } else if (type == 'G') {
        /* During COPY IN the server drops the Sync that followed the Execute. */
        postgres->ignores_next_sync = is_executing;
    } else if (is_executing && strchr("CEIs", type)) {
        connection_close_call(connection);
    } else if (type == 'Z') {
        /* After an error, the server skips each Execute up to the Sync. */
        while (connection_oldest_tag(connection) == TAG_EXECUTE)
            connection_close_call(connection);
        connection_close_call(connection);
    }
}

static int64_t read_message(struct connection *connection, void *state, enum peer peer,
                            const uint8_t *bytes, size_t size)
{
    struct postgres *postgres = state;

    if (peer == FROM_CLIENT && !postgres->has_started)
        return read_startup(postgres, bytes, size);
    if (peer == FROM_SERVER && postgres->awaits_encryption_answer) {
        postgres->awaits_encryption_answer = false;
        return bytes[0] == 'N' ? 1 : MESSAGE_ENCRYPTED;
    }
    if (size < HEADER_SIZE)
        return MESSAGE_INCOMPLETE;

    int64_t length = 1 + (int64_t)read_u32(bytes + 1);
    size_t wanted = (size_t)MIN_OF(length, LONGEST_MESSAGE);

    if (!isalnum(bytes[0]) || length < HEADER_SIZE || length > INT32_MAX)
        return MESSAGE_UNREADABLE;
    if (peer == FROM_SERVER) {
        read_from_server(connection, postgres, bytes[0]);
        return length;
    }
    if (size < wanted)
        return MESSAGE_INCOMPLETE;

    struct fields fields = {(const char *)bytes + HEADER_SIZE, (const char *)bytes + wanted};

    return read_from_client(connection, postgres, bytes[0], &fields) ? length : MESSAGE_UNREADABLE;
}

static void release(void *state)
{
    struct postgres *postgres = state;

    prepared_release(&postgres->statements);
    prepared_release(&postgres->portals);
}

const struct protocol postgres_protocol = {"PostgreSQL", sizeof(struct postgres), read_message,
                                           release};
