#include "replay/traffic/tcp.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "replay/traffic/http1_connection.h"
#include "util/clock.h"
#include "util/intern.h"

enum { BUCKET_COUNT = 1 << 14, MOST_EARLY_SEGMENTS = 512 };

#define MOST_TABLE_BYTES ((size_t)80 << 20)
/* A segment that has not come after this long was dropped by the capture, not by the network. */
#define LONGEST_REORDERING_NS NS_PER_SECOND

/* A segment that came before those in front of it. */
struct early_segment {
    struct early_segment *next;
    struct tcp_segment segment;
    char data[];
};

struct flow {
    bool has_begun;
    bool has_ended;
    uint32_t first_sequence;
    uint32_t next_sequence;
    struct early_segment *early; /* by sequence number */
    size_t early_count;
    size_t early_bytes;
};

struct connection {
    struct tcp_address ends[PEER_COUNT]; /* the lower one first */
    struct flow flows[PEER_COUNT];
    struct http1_connection http1_connection;
    size_t counted_size;
    LIST_ENTRY(connection) in_bucket;
    TAILQ_ENTRY(connection) by_age;
};

struct tcp_table {
    struct sink *sink;
    LIST_HEAD(bucket, connection) buckets[BUCKET_COUNT];
    TAILQ_HEAD(, connection) by_age;
    size_t size;
};

struct tcp_table *tcp_table_new(struct sink *sink)
{
    struct tcp_table *table = xcalloc(1, sizeof(*table));

    table->sink = sink;
    TAILQ_INIT(&table->by_age);
    return table;
}

static void drop_first_early(struct flow *flow)
{
    struct early_segment *first = flow->early;

    flow->early = first->next;
    flow->early_count--;
    flow->early_bytes -= first->segment.captured_size;
    free(first);
}

static void remove_connection(struct tcp_table *table, struct connection *connection)
{
    LIST_REMOVE(connection, in_bucket);
    TAILQ_REMOVE(&table->by_age, connection, by_age);
    table->size -= connection->counted_size;
    for (int side = 0; side < PEER_COUNT; side++)
        while (connection->flows[side].early)
            drop_first_early(&connection->flows[side]);
    http1_connection_release(&connection->http1_connection);
    free(connection);
}

void tcp_table_free(struct tcp_table *table)
{
    while (table && !TAILQ_EMPTY(&table->by_age))
        remove_connection(table, TAILQ_FIRST(&table->by_age));
    free(table);
}

/* How far `a` lies after `b`, given that sequence numbers wrap. */
static int64_t distance(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b);
}

/* Passes on what is new in the segment, and gives up on any bytes in front of it. */
static int deliver(struct connection *connection, int side, const struct tcp_segment *segment,
                   struct error *err)
{
    struct http1_connection *http = &connection->http1_connection;
    struct flow *flow = &connection->flows[side];
    int64_t gap = distance(segment->sequence, flow->next_sequence);
    size_t known = (size_t)MAX_OF(-gap, 0);
    size_t available = MAX_OF(known, segment->captured_size);

    if (gap > 0 && http1_connection_skip(http, side, (uint64_t)gap, err) < 0)
        return -1;
    if (known > segment->size)
        return 0;
    flow->next_sequence = segment->sequence + (uint32_t)segment->size;
    flow->has_ended |= segment->has_fin;
    if (available > known && http1_connection_feed(http, side, segment->data + known,
                                                   available - known, segment->time_ns, err) < 0)
        return -1;
    if (segment->size > available &&
        http1_connection_skip(http, side, segment->size - available, err) < 0)
        return -1;
    return segment->has_fin ? http1_connection_close_side(http, side, err) : 0;
}

/* Delivers the early segments that now fit, and all that came up to `given_up_ns`. */
static int catch_up(struct connection *connection, int side, int64_t given_up_ns, struct error *err)
{
    struct flow *flow = &connection->flows[side];

    while (flow->early && (distance(flow->early->segment.sequence, flow->next_sequence) <= 0 ||
                           flow->early->segment.time_ns <= given_up_ns ||
                           flow->early_count > MOST_EARLY_SEGMENTS)) {
        if (deliver(connection, side, &flow->early->segment, err) < 0)
            return -1;
        drop_first_early(flow);
    }
    return 0;
}

static void keep_early(struct flow *flow, const struct tcp_segment *segment)
{
    struct early_segment *early = xmalloc(sizeof(*early) + segment->captured_size);
    struct early_segment **link = &flow->early;

    while (*link && distance((*link)->segment.sequence, segment->sequence) <= 0)
        link = &(*link)->next;
    early->next = *link;
    early->segment = *segment;
    early->segment.data = memcpy(early->data, segment->data, segment->captured_size);
    *link = early;
    flow->early_count++;
    flow->early_bytes += segment->captured_size;
}

static int close_connection(struct tcp_table *table, struct connection *connection,
                            struct error *err)
{
    int client = connection->http1_connection.sides[1].carries_requests;

    if (catch_up(connection, client, INT64_MAX, err) < 0 ||
        catch_up(connection, !client, INT64_MAX, err) < 0 ||
        http1_connection_end(&connection->http1_connection, err) < 0)
        return -1;
    remove_connection(table, connection);
    return 0;
}

static int take_segment(struct connection *connection, int side, struct tcp_segment segment,
                        struct error *err)
{
    struct flow *flow = &connection->flows[side];
    const struct early_segment *awaited = connection->flows[!side].early;

    /* The peer has bytes that we never saw, and what it sends now may be its answer to them. */
    if (awaited && segment.has_ack && segment.size > 0 &&
        distance(segment.acknowledged, awaited->segment.sequence) > 0 &&
        catch_up(connection, !side, awaited->segment.time_ns, err) < 0)
        return -1;
    segment.sequence += segment.has_syn;
    if (!flow->has_begun) {
        *flow = (struct flow){.has_begun = true,
                              .first_sequence = segment.sequence,
                              .next_sequence = segment.sequence};
        connection->http1_connection.sides[side].state =
            segment.has_syn ? HTTP1_AT_START : HTTP1_SEEKING;
    }
    if (segment.size == 0 && !segment.has_fin)
        return 0;
    if (distance(segment.sequence, flow->next_sequence) > 0)
        keep_early(flow, &segment);
    else if (deliver(connection, side, &segment, err) < 0)
        return -1;
    return catch_up(connection, side, segment.time_ns - LONGEST_REORDERING_NS, err);
}

static struct connection *find_connection(struct tcp_table *table,
                                          const struct tcp_segment *segment, int side)
{
    struct tcp_address ends[PEER_COUNT];
    struct connection *connection = NULL;

    ends[side] = segment->from;
    ends[!side] = segment->to;

    struct bucket *bucket = &table->buckets[hash_bytes(ends, sizeof(ends)) % BUCKET_COUNT];

    LIST_FOREACH(connection, bucket, in_bucket)
    {
        if (memcmp(connection->ends, ends, sizeof(ends)) == 0)
            return connection;
    }
    connection = xcalloc(1, sizeof(*connection));
    memcpy(connection->ends, ends, sizeof(ends));
    connection->http1_connection.sink = table->sink;
    LIST_INSERT_HEAD(bucket, connection, in_bucket);
    TAILQ_INSERT_TAIL(&table->by_age, connection, by_age);
    return connection;
}

/* An ended connection keeps only its sequence numbers, by which late duplicates are known. */
static int finish_connection(struct connection *connection, struct error *err)
{
    struct http1_connection *http = &connection->http1_connection;

    if (http1_connection_end(http, err) < 0)
        return -1;
    http1_connection_release(http);
    *http = (struct http1_connection){.sink = http->sink, .has_left_http1 = true};
    return 0;
}

static void account_for(struct tcp_table *table, struct connection *connection)
{
    table->size -= connection->counted_size;
    connection->counted_size = sizeof(*connection) +
                               http1_connection_size(&connection->http1_connection) +
                               connection->flows[0].early_bytes + connection->flows[1].early_bytes;
    table->size += connection->counted_size;
    TAILQ_REMOVE(&table->by_age, connection, by_age);
    TAILQ_INSERT_TAIL(&table->by_age, connection, by_age);
}

int tcp_table_add(struct tcp_table *table, const struct tcp_segment *segment, struct error *err)
{
    int side = memcmp(&segment->from, &segment->to, sizeof(segment->from)) > 0;
    struct connection *connection = find_connection(table, segment, side);
    const struct flow *flow = &connection->flows[side];

    /* The same ports, used anew. */
    if (segment->has_syn && flow->has_begun && flow->first_sequence != segment->sequence + 1) {
        if (close_connection(table, connection, err) < 0)
            return -1;
        connection = find_connection(table, segment, side);
    }
    if (!segment->has_reset && take_segment(connection, side, *segment, err) < 0)
        return -1;
    if (connection->flows[0].has_ended && connection->flows[1].has_ended &&
        finish_connection(connection, err) < 0)
        return -1;
    account_for(table, connection);
    while (table->size > MOST_TABLE_BYTES)
        if (close_connection(table, TAILQ_FIRST(&table->by_age), err) < 0)
            return -1;
    return 0;
}

int tcp_table_close_all(struct tcp_table *table, struct error *err)
{
    while (!TAILQ_EMPTY(&table->by_age))
        if (close_connection(table, TAILQ_FIRST(&table->by_age), err) < 0)
            return -1;
    return 0;
}
