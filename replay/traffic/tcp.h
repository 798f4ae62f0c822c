/*
 * Puts TCP segments back in order, connection by connection, and reads them as HTTP. It needs no
 * SYN and no particular port. Memory is bounded: the longest-idle connections are closed first.
 */
#pragma once

#include "replay/traffic/sink.h"

struct tcp_address {
    uint8_t ip[16]; /* IPv4 fills the first four */
    uint16_t port;
};

struct tcp_segment {
    struct tcp_address from;
    struct tcp_address to;
    uint32_t sequence;
    uint32_t acknowledged;
    bool has_syn, has_ack, has_fin, has_reset;
    const char *data;
    size_t captured_size;
    size_t size; /* on the wire */
    int64_t time_ns;
};

struct tcp_table;

struct tcp_table *tcp_table_new(struct sink *sink);
void tcp_table_free(struct tcp_table *table);
int tcp_table_add(struct tcp_table *table, const struct tcp_segment *segment, struct error *err);
/* At the end of the capture. */
int tcp_table_close_all(struct tcp_table *table, struct error *err);
