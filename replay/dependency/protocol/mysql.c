/* The client/server protocol of MySQL and MariaDB, with text and prepared statements. */
#include <string.h>

#include "replay/dependency/protocol/protocol.h"

enum {
    HEADER_SIZE = 4,
    SPLIT_LENGTH = 0xffffff, /* a payload this long goes on in the next packet */
    ID_SIZE = 4,
    MARIADB_CAPABILITIES_AT = 28,
    LONGEST_STATUS_PACKET = 32, /* as far as it is looked at */
    SERVER_MORE_RESULTS = 0x8,
};

enum {
    CLIENT_COMPRESS = 0x20,
    CLIENT_PROTOCOL_41 = 0x200,
    CLIENT_SSL = 0x800,
    CLIENT_DEPRECATE_EOF = 1 << 24,
    CLIENT_ZSTD = 1 << 26,
    CLIENT_QUERY_ATTRIBUTES = 1 << 27,
    MARIADB_CACHE_METADATA = 1 << 4,
};

enum {
    COM_QUIT = 0x01,
    COM_QUERY = 0x03,
    COM_PING = 0x0e,
    COM_STMT_PREPARE = 0x16,
    COM_STMT_EXECUTE = 0x17,
    COM_STMT_SEND_LONG_DATA = 0x18,
    COM_STMT_CLOSE = 0x19,
    COM_STMT_BULK_EXECUTE = 0xfa,
};

enum { PACKET_OK = 0x00, PACKET_LOCAL_FILE = 0xfb, PACKET_EOF = 0xfe, PACKET_ERROR = 0xff };
enum { TAG_RESULT = 1, TAG_PREPARE, TAG_OTHER };
enum answer_part { BEFORE_ANSWER, BEFORE_RESULT, IN_COLUMNS, IN_ROWS };

struct mysql {
    uint32_t capabilities; /* 0 before the handshake */
    bool caches_metadata;
    enum answer_part part;
    uint64_t columns_left; /* with the EOF packet after them */
    struct buffer last_prepared;
    /* By the low bits of the id, which the server counts up for as long as the connection lasts. */
    struct prepared_table statements;
};

struct payload {
    const uint8_t *at;
    const uint8_t *end;
};

/* Bytes past the end read as 0. */
static uint64_t take_integer(struct payload *payload, size_t size)
{
    uint64_t value = 0;

    for (size_t i = 0; i < size && payload->at < payload->end; i++)
        value |= (uint64_t)*payload->at++ << (8 * i);
    return value;
}

static uint64_t take_length(struct payload *payload)
{
    static const size_t sizes[] = {2, 3, 8};
    uint64_t first = take_integer(payload, 1);

    return first >= 0xfc && first <= 0xfe ? take_integer(payload, sizes[first - 0xfc]) : first;
}

static size_t size_of(const struct payload *payload)
{
    return (size_t)(payload->end - payload->at);
}

static int read_handshake(struct mysql *mysql, struct payload payload)
{
    mysql->caches_metadata = size_of(&payload) > MARIADB_CAPABILITIES_AT &&
                             (payload.at[MARIADB_CAPABILITIES_AT] & MARIADB_CACHE_METADATA);
    mysql->capabilities = (uint32_t)take_integer(&payload, 4);
    if (!(mysql->capabilities & CLIENT_PROTOCOL_41))
        return MESSAGE_UNREADABLE;
    if (mysql->capabilities & CLIENT_SSL)
        return MESSAGE_ENCRYPTED;
    return mysql->capabilities & (CLIENT_COMPRESS | CLIENT_ZSTD) ? MESSAGE_UNREADABLE : 0;
}

/* Some drivers ask for query attributes of a server that has none, and then send none. */
static int read_query(struct connection *connection, const struct mysql *mysql,
                      struct payload payload)
{
    if ((mysql->capabilities & CLIENT_QUERY_ATTRIBUTES) && size_of(&payload) > 1 &&
        payload.at[1] == 1) {
        if (payload.at[0] != 0)
            return MESSAGE_UNREADABLE;
        payload.at += 2;
    }
    connection_open_sql(connection, TAG_RESULT, (const char *)payload.at, size_of(&payload),
                        SQL_MYSQL);
    return 0;
}

/* MariaDB takes the id -1 for the statement that was prepared last. */
static void read_execute(struct connection *connection, const struct mysql *mysql,
                         struct payload payload)
{
    uint64_t id = take_integer(&payload, ID_SIZE);
    uint64_t slot = id % MOST_PREPARED;
    const char *sql = id == UINT32_MAX ? buffer_text(&mysql->last_prepared)
                                       : prepared_get(&mysql->statements, &slot, sizeof(slot));

    connection_open_sql(connection, TAG_RESULT, sql, strlen(sql), SQL_MYSQL);
}

static int read_command(struct connection *connection, struct mysql *mysql, struct payload payload)
{
    uint64_t command = take_integer(&payload, 1);

    if (command == COM_QUERY)
        return read_query(connection, mysql, payload);
    if (command == COM_STMT_EXECUTE || command == COM_STMT_BULK_EXECUTE) {
        read_execute(connection, mysql, payload);
    } else if (command == COM_STMT_PREPARE) {
        buffer_release(&mysql->last_prepared);
        buffer_add(&mysql->last_prepared, payload.at, size_of(&payload));
        connection_open_call(connection, TAG_PREPARE, NULL, NULL);
    } else if (command != COM_QUIT && command != COM_STMT_CLOSE &&
               command != COM_STMT_SEND_LONG_DATA) {
        connection_open_call(connection, TAG_OTHER, command == COM_PING ? STATEMENT_PING : NULL,
                             NULL);
    }
    return 0;
}

static void end_answer(struct connection *connection, struct mysql *mysql)
{
    mysql->part = BEFORE_ANSWER;
    connection_close_call(connection);
}

/* Takes an OK or an EOF packet. */
static void end_result(struct connection *connection, struct mysql *mysql, struct payload payload)
{
    if (take_integer(&payload, 1) == PACKET_OK || (mysql->capabilities & CLIENT_DEPRECATE_EOF)) {
        take_length(&payload);
        take_length(&payload);
    } else {
        take_integer(&payload, 2);
    }
    if (take_integer(&payload, 2) & SERVER_MORE_RESULTS)
        mysql->part = BEFORE_RESULT;
    else
        end_answer(connection, mysql);
}

static void begin_result(struct connection *connection, struct mysql *mysql, struct payload payload)
{
    if (*payload.at == PACKET_OK) {
        end_result(connection, mysql, payload);
    } else if (*payload.at != PACKET_LOCAL_FILE) {
        mysql->columns_left = take_length(&payload);
        if (mysql->caches_metadata && size_of(&payload) > 0 && *payload.at == 0)
            mysql->columns_left = 0;
        mysql->columns_left += !(mysql->capabilities & CLIENT_DEPRECATE_EOF);
        mysql->part = mysql->columns_left > 0 ? IN_COLUMNS : IN_ROWS;
    }
}

static void keep_prepared(struct mysql *mysql, struct payload payload)
{
    if (take_integer(&payload, 1) != PACKET_OK)
        return;

    uint64_t slot = take_integer(&payload, ID_SIZE) % MOST_PREPARED;

    prepared_put(&mysql->statements, &slot, sizeof(slot), buffer_text(&mysql->last_prepared),
                 mysql->last_prepared.length);
}

/* Each answer starts with packet 1, so the rest of one that is of no interest can be passed over.
 */
static void read_answer(struct connection *connection, struct mysql *mysql, uint8_t sequence,
                        struct payload payload)
{
    int tag = connection_oldest_tag(connection);

    if (!tag || size_of(&payload) == 0 || (mysql->part == BEFORE_ANSWER && sequence != 1))
        return;
    if (tag == TAG_PREPARE)
        keep_prepared(mysql, payload);
    if (tag != TAG_RESULT || *payload.at == PACKET_ERROR) {
        end_answer(connection, mysql);
    } else if (mysql->part == IN_COLUMNS) {
        mysql->part = --mysql->columns_left > 0 ? IN_COLUMNS : IN_ROWS;
    } else if (mysql->part != IN_ROWS) {
        mysql->part = BEFORE_RESULT;
        begin_result(connection, mysql, payload);
    } else if (*payload.at == PACKET_EOF) {
        end_result(connection, mysql, payload);
    } else {
        connection_add_rows(connection, 1);
    }
}

static int64_t read_packet(struct connection *connection, void *state, enum peer peer,
                           const uint8_t *bytes, size_t size)
{
    struct mysql *mysql = state;
    struct payload header = {bytes, bytes + size};
    size_t length = (size_t)take_integer(&header, 3);
    size_t wanted = MIN_OF(length, peer == FROM_CLIENT ? LONGEST_MESSAGE : LONGEST_STATUS_PACKET);

    if (size < HEADER_SIZE)
        return MESSAGE_INCOMPLETE;
    if (length == SPLIT_LENGTH || (!mysql->capabilities && bytes[3] != (peer == FROM_CLIENT)))
        return MESSAGE_UNREADABLE;
    if (size < HEADER_SIZE + wanted)
        return MESSAGE_INCOMPLETE;

    struct payload payload = {bytes + HEADER_SIZE, bytes + HEADER_SIZE + wanted};
    int status = 0;

    if (peer == FROM_SERVER)
        read_answer(connection, mysql, bytes[3], payload);
    else if (!mysql->capabilities)
        status = read_handshake(mysql, payload);
    else if (bytes[3] == 0 && mysql->part != BEFORE_RESULT) /* Else it is part of a local file. */
        status = read_command(connection, mysql, payload);
    return status < 0 ? status : (int64_t)(HEADER_SIZE + length);
}

static void release(void *state)
{
    struct mysql *mysql = state;

    buffer_release(&mysql->last_prepared);
    prepared_release(&mysql->statements);
}

const struct protocol mysql_protocol = {"MySQL", sizeof(struct mysql), read_packet, release};
