/* What a protocol's reader implements, and what it may call. Answers come in the order of calls. */
#pragma once

#include "replay/dependency/protocol/connection.h"
#include "replay/dependency/protocol/sql.h"

enum {
    LONGEST_MESSAGE = 1 << 20, /* a reader looks at no more of one message, and skips the rest */
    MOST_OPEN_CALLS = 100000,
    MOST_PREPARED = 10000, /* statement names on one connection */
};

enum { MESSAGE_INCOMPLETE = 0, MESSAGE_UNREADABLE = -1, MESSAGE_ENCRYPTED = -2 };

struct protocol {
    const char *name;
    size_t state_size; /* the state starts zeroed */
    /*
     * Reads the message at the start of the bytes. Returns its whole length, which may exceed
     * `size`, or one of the codes above.
     */
    int64_t (*read)(struct connection *connection, void *state, enum peer peer,
                    const uint8_t *bytes, size_t size);
    void (*release)(void *state); /* may be NULL */
};

/* Expects one more answer. A NULL statement is not counted. The tag is the reader's own, above 0.
 */
void connection_open_call(struct connection *connection, int tag, const char *statement,
                          const char *example);
/* The same for SQL as it was sent. */
void connection_open_sql(struct connection *connection, int tag, const char *sql, size_t size,
                         enum sql_dialect dialect);
/* The tag of the oldest open call, or 0 if there is none. */
int connection_oldest_tag(const struct connection *connection);
/* These concern the oldest open call, if there is one. */
void connection_add_rows(struct connection *connection, uint64_t rows);
void connection_close_call(struct connection *connection);

/* Texts by name, for prepared statements. A zeroed table is ready. */
struct prepared_table {
    struct intern_table names;
    struct strlist texts;
};

/* False if the table is full. */
bool prepared_put(struct prepared_table *table, const void *name, size_t name_size,
                  const char *text, size_t text_size);
/* "" for an unknown name. Borrowed until the next put. */
const char *prepared_get(const struct prepared_table *table, const void *name, size_t name_size);
void prepared_release(struct prepared_table *table);
