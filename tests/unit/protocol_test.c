/* The readers of the dependencies' protocols, and the normalising of SQL. */
#include "replay/dependency/protocol/connection.h"
#include "replay/dependency/protocol/sql.h"
#include "tests/unit/check.h"

static void statements_lose_their_values(UNUSED void **state)
{
    static const struct {
        enum sql_dialect dialect;
        const char *sql;
        const char *normalized;
    } rows[] = {
        {SQL_POSTGRES, "SELECT a\n  FROM t1 WHERE b = 'it''s' AND c=-1.5e-3;",
         "SELECT a FROM t1 WHERE b = ? AND c=?"},
        {SQL_POSTGRES, "select $12, E'a\\'b', $x$a$$b$x$ /* a /* b */ c */ from t -- d",
         "select ?, ? from t"},
        {SQL_POSTGRES, "SELECT 'c:\\' || \"it's\" FROM t", "SELECT ? || \"it's\" FROM t"},
        {SQL_POSTGRES, "SELECT 1 WHERE a IN ('x'::uuid,'y'::uuid, 'z'::uuid) AND b IN (1)",
         "SELECT ? WHERE a IN (?::uuid) AND b IN (?)"},
        {SQL_POSTGRES, "INSERT INTO t (a,b) VALUES (DEFAULT,1,NULL),(DEFAULT,2,'x') RETURNING a",
         "INSERT INTO t (a, b) VALUES (DEFAULT, ?) RETURNING a"},
        {SQL_POSTGRES, "UPDATE t SET a = true, b = b - 1 WHERE c IS NOT NULL",
         "UPDATE t SET a = ?, b = b - ? WHERE c IS NOT NULL"},
        {SQL_POSTGRES, "SELECT ARRAY[1,-2,3]", "SELECT ARRAY[?]"},
        {SQL_POSTGRES, "SAVEPOINT \"s1401_x3\"", "SAVEPOINT ?"},
        {SQL_POSTGRES, "DECLARE \"_curs_140123_1\" CURSOR", "DECLARE \"_curs_?_1\" CURSOR"},
        {SQL_POSTGRES, "SELECT 'cut off in a secre", "SELECT ?"},
        {SQL_MYSQL, "SELECT `a` FROM t WHERE b = \"x\\\"y\" AND c = 'a\\'b' # d",
         "SELECT `a` FROM t WHERE b = ? AND c = ?"},
        {SQL_MYSQL, "SELECT x'ff' + 0xFF + _binary'a' + ?", "SELECT ? + ? + ? + ?"},
    };

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        AUTO_BUFFER out = {0};

        sql_normalize(&out, rows[i].sql, strlen(rows[i].sql), rows[i].dialect);
        assert_string_equal(buffer_text(&out), rows[i].normalized);
    }
}

struct piece {
    enum peer peer;
    const char *bytes;
    size_t size;
};

#define CLIENT(text)                                                                               \
    {                                                                                              \
        FROM_CLIENT, text, sizeof(text) - 1                                                        \
    }
#define SERVER(text)                                                                               \
    {                                                                                              \
        FROM_SERVER, text, sizeof(text) - 1                                                        \
    }
#define PG_START CLIENT("\0\0\0\11\0\3\0\0\0"), SERVER(PG_READY)
#define PG_READY "Z\0\0\0\5I"
#define PG_ROW "D\0\0\0\6\0\0"
#define PG_DONE "C\0\0\0\5\0"
#define PG_BIND "B\0\0\0\7\0s\0"
#define PG_EXECUTE "E\0\0\0\5\0"
#define PG_SYNC "S\0\0\0\4"
#define MYSQL_START(capabilities)                                                                  \
    SERVER("\1\0\0\0\12"), CLIENT("\4\0\0\1" capabilities), SERVER("\1\0\0\2\0")

/* Each call reads "STATEMENT/ROWS". */
static const struct conversation {
    const char *label;
    const struct protocol *protocol;
    struct piece pieces[12];
    const char *calls;
    const char *warning;
} conversations[] = {
    {"a simple query after TLS was declined",
     &postgres_protocol,
     {CLIENT("\0\0\0\10\4\322\26\57"), SERVER("N"), PG_START, CLIENT("Q\0\0\0\15SELECT 7\0"),
      SERVER(PG_ROW PG_ROW PG_DONE PG_READY)},
     "SELECT ?/2;"},
    {"a prepared statement in a pipeline, whose second run fails",
     &postgres_protocol,
     {PG_START, CLIENT("P\0\0\0\20s\0SELECT $1\0" PG_BIND PG_EXECUTE PG_BIND PG_EXECUTE PG_SYNC),
      SERVER(PG_ROW PG_DONE "E\0\0\0\5\0" PG_READY), CLIENT(PG_BIND PG_EXECUTE PG_SYNC)},
     "SELECT ?/1;SELECT ?/0;SELECT ?/0;"},
    {"a portal that is read in two parts",
     &postgres_protocol,
     {PG_START, CLIENT("P\0\0\0\20s\0SELECT $1\0" PG_BIND PG_EXECUTE), SERVER(PG_ROW "s\0\0\0\4"),
      CLIENT(PG_EXECUTE PG_SYNC), SERVER(PG_DONE PG_READY)},
     "SELECT ?/1;"},
    {"PostgreSQL over TLS",
     &postgres_protocol,
     {CLIENT("\0\0\0\10\4\322\26\57"), SERVER("S"), CLIENT("\26\3\1"), SERVER("\26\3\1")},
     "(round trip)/0;",
     "over TLS"},
    {"a text result with EOF packets",
     &mysql_protocol,
     {MYSQL_START("\0\2\0\0"), CLIENT("\11\0\0\0\3SELECT 7"),
      SERVER("\1\0\0\1\1"
             "\1\0\0\2c"
             "\5\0\0\3\376\0\0\2\0"
             "\1\0\0\4\0"
             "\1\0\0\5\373"
             "\5\0\0\6\376\0\0\2\0")},
     "SELECT ?/2;"},
    {"a prepared statement without EOF packets",
     &mysql_protocol,
     {MYSQL_START("\0\2\0\1"), CLIENT("\11\0\0\0\26SELECT ?"),
      SERVER("\5\0\0\1\0\11\0\0\0"
             "\1\0\0\2p"),
      CLIENT("\5\0\0\0\27\11\0\0\0"),
      SERVER("\1\0\0\1\1"
             "\1\0\0\2c"
             "\2\0\0\3\0\0"
             "\5\0\0\4\376\0\0\2\0"),
      CLIENT("\5\0\0\0\31\11\0\0\0"
             "\1\0\0\0\16"),
      SERVER("\1\0\0\1\0")},
     "SELECT ?/1;(ping)/0;"},
    {"compressed MySQL",
     &mysql_protocol,
     {MYSQL_START("\40\2\0\0")},
     "(round trip)/0;",
     "as MySQL"},
    {"a Redis pipeline with a push between its replies",
     &redis_protocol,
     {CLIENT("*3\r\n$4\r\nmget\r\n$1\r\na\r\n$2\r\n\r\n\r\nPING\r\n"
             "*3\r\n$6\r\nCLIENT\r\n$7\r\nsetname\r\n$1\r\nx\r\n"),
      SERVER("*2\r\n$3\r\n+\r\n\r\n$-1\r\n>1\r\n:1\r\n+PONG\r\n%1\r\n+k\r\n:2\r\n")},
     "MGET ?/1;PING/0;CLIENT SETNAME ?/1;"},
    {"HTTP without its query",
     &http_protocol,
     {CLIENT("HEAD /a?key=secret HTTP/1.1\r\n\r\n"),
      SERVER("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n"), CLIENT("GET /b HTTP/1.1\r\n\r\n"),
      SERVER("HTTP/1.1 204 No Content\r\n\r\n")},
     "HEAD /a/0;GET /b/0;"},
    {"HTTP/2",
     &http_protocol,
     {CLIENT("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"), SERVER("\0\0\0\4")},
     "(round trip)/0;",
     "as HTTP/1"},
    {"plain TCP",
     NULL,
     {SERVER("hello"), CLIENT("a"), CLIENT("b"), SERVER("c"), CLIENT("d"), SERVER("e")},
     "(round trip)/0;(round trip)/0;"},
};

static void check_conversation(const struct conversation *conversation, size_t most_bytes)
{
    struct call_log *log = call_log_new();
    struct connection *connection = connection_new(conversation->protocol, log);
    AUTO_BUFFER calls = {0};
    int64_t time_ns = 0;

    call_log_set_period(log, 0);
    for (const struct piece *piece = conversation->pieces; piece->bytes; piece++)
        for (size_t at = 0; at < piece->size; at += most_bytes)
            connection_feed(connection, piece->peer, piece->bytes + at,
                            MIN_OF(most_bytes, piece->size - at), ++time_ns);
    for (size_t i = 0; i < log->count; i++)
        buffer_printf(&calls, "%s/%d;", log->statements.keys[log->calls[i].statement].bytes,
                      (int)log->calls[i].rows);
    if (strcmp(buffer_text(&calls), conversation->calls) != 0)
        fail_msg("%s: %s", conversation->label, buffer_text(&calls));
    assert_int_equal(log->warnings.count, conversation->warning != NULL);
    if (conversation->warning)
        assert_non_null(strstr(log->warnings.items[0], conversation->warning));
    connection_free(connection);
    call_log_free(log);
}

static void calls_are_read_wherever_the_bytes_are_cut(UNUSED void **state)
{
    for (size_t i = 0; i < ARRAY_LEN(conversations); i++) {
        check_conversation(&conversations[i], 1000);
        check_conversation(&conversations[i], 1);
    }
}

static void a_huge_statement_is_cut_and_the_next_is_read(UNUSED void **state)
{
    static const char start[] = "\0\0\0\11\0\3\0\0\0Q\0\100\0\14SELECT '";
    static const char next[] = "Q\0\0\0\12BEGIN";
    struct call_log *log = call_log_new();
    struct connection *connection = connection_new(&postgres_protocol, log);
    char chunk[1 << 16];

    call_log_set_period(log, 0);
    memset(chunk, 'x', sizeof(chunk));
    connection_feed(connection, FROM_CLIENT, start, sizeof(start) - 1, 0);
    for (int i = 0; i < 64; i++)
        connection_feed(connection, FROM_CLIENT, chunk, sizeof(chunk), 0);
    connection_feed(connection, FROM_CLIENT, next, sizeof(next), 0);
    require(log->statements.count == 2);
    assert_string_equal(log->statements.keys[0].bytes, "SELECT ?");
    assert_string_equal(log->statements.keys[1].bytes, "BEGIN");
    connection_free(connection);
    call_log_free(log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statements_lose_their_values),
        cmocka_unit_test(calls_are_read_wherever_the_bytes_are_cut),
        cmocka_unit_test(a_huge_statement_is_cut_and_the_next_is_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
