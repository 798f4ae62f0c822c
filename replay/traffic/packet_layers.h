/*
 * Strips a packet down to its TCP segment, through any tags and plain tunnels around it. Checksums
 * are not verified, since offload spoils them.
 */
#pragma once

#include "replay/traffic/tcp.h"

struct link_layer;

/* By libpcap's number; NULL if it is not supported. */
const struct link_layer *link_layer_find(int link_type);
/* False if the packet holds no TCP. `size` is that on the wire. It leaves the time alone. */
bool packet_decode(struct tcp_segment *segment, const struct link_layer *link, const uint8_t *bytes,
                   size_t captured, size_t size);
