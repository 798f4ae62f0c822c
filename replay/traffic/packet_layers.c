#include "replay/traffic/packet_layers.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pcap/pcap.h>
#include <string.h>

/* What comes next in a packet: an EtherType, or one of the values above their range. */
enum layer {
    LAYER_IPV4 = 0x0800,
    LAYER_ERSPAN_3 = 0x22EB,
    LAYER_ETHERNET = 0x6558,
    LAYER_VLAN = 0x8100,
    LAYER_IPV6 = 0x86DD,
    LAYER_MPLS = 0x8847,
    LAYER_PPPOE = 0x8864,
    LAYER_OUTER_VLAN = 0x88A8,
    LAYER_ERSPAN_2 = 0x88BE,
    LAYER_OLD_OUTER_VLAN = 0x9100,
    LAYER_ANY_IP = 0x10000,
    LAYER_GRE,
    LAYER_UDP,
    LAYER_TCP,
    LAYER_UNKNOWN,
};

enum {
    MOST_LAYERS = 16,
    ETHERNET_HEADER_SIZE = 14,
    TAG_SIZE = 4,
    TUNNEL_HEADER_SIZE = 8, /* of UDP, VXLAN, Geneve, GTP, PPPoE and ERSPAN II alike */
    IPV4_HEADER_SIZE = 20,
    IPV4_FRAGMENT_OFFSET = 0x1FFF,
    IPV6_HEADER_SIZE = 40,
    TCP_HEADER_SIZE = 20,
    GENEVE_PORT = 6081,
    GTP_PORT = 2152,
    NO_TYPE = -1,
};

static const struct link_layer {
    int link_type;
    size_t header_size;
    int type_offset; /* of the EtherType */
} link_layers[] = {
    {DLT_EN10MB, 14, 12},   {DLT_LINUX_SLL, 16, 14}, {DLT_LINUX_SLL2, 20, 0},
    {DLT_NULL, 4, NO_TYPE}, {DLT_LOOP, 4, NO_TYPE},  {DLT_RAW, 0, NO_TYPE},
    {DLT_IPV4, 0, NO_TYPE}, {DLT_IPV6, 0, NO_TYPE},
};

/* What is left of a packet. */
struct slice {
    const uint8_t *bytes;
    size_t captured;
    size_t size; /* on the wire; at least `captured` */
};

const struct link_layer *link_layer_find(int link_type)
{
    for (size_t i = 0; i < ARRAY_LEN(link_layers); i++)
        if (link_layers[i].link_type == link_type)
            return &link_layers[i];
    return NULL;
}

static uint16_t read_16(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

static uint32_t read_32(const uint8_t *bytes)
{
    return (uint32_t)read_16(bytes) << 16 | read_16(bytes + 2);
}

static bool strip(struct slice *packet, size_t size)
{
    if (packet->captured < size)
        return false;
    *packet = (struct slice){packet->bytes + size, packet->captured - size, packet->size - size};
    return true;
}

/* Drops the link's padding. Segmentation offload leaves the length 0. */
static void limit(struct slice *packet, size_t size)
{
    packet->size = size > 0 ? MIN_OF(size, packet->size) : packet->size;
    packet->captured = MIN_OF(packet->captured, packet->size);
}

/* For a header whose last two bytes are an EtherType. */
static enum layer strip_typed(struct slice *packet, size_t size)
{
    return strip(packet, size) ? read_16(packet->bytes - 2) : LAYER_UNKNOWN;
}

static enum layer strip_to(struct slice *packet, size_t size, enum layer next)
{
    return strip(packet, size) ? next : LAYER_UNKNOWN;
}

static enum layer layer_of_protocol(uint8_t protocol)
{
    switch (protocol) {
    case IPPROTO_TCP:
        return LAYER_TCP;
    case IPPROTO_UDP:
        return LAYER_UDP;
    case IPPROTO_GRE:
        return LAYER_GRE;
    case IPPROTO_IPIP:
    case IPPROTO_IPV6:
        return LAYER_ANY_IP;
    default:
        return LAYER_UNKNOWN;
    }
}

static void set_addresses(struct tcp_segment *segment, const uint8_t *pair, size_t size)
{
    segment->from = segment->to = (struct tcp_address){0};
    memcpy(segment->from.ip, pair, size);
    memcpy(segment->to.ip, pair + size, size);
}

static enum layer strip_ipv4(struct slice *packet, struct tcp_segment *segment)
{
    const uint8_t *header = packet->bytes;

    if (packet->captured < IPV4_HEADER_SIZE || (read_16(header + 6) & IPV4_FRAGMENT_OFFSET) != 0)
        return LAYER_UNKNOWN;
    set_addresses(segment, header + 12, sizeof(struct in_addr));
    limit(packet, read_16(header + 2));
    return strip_to(packet, MAX_OF((header[0] & 0x0FU) * 4, IPV4_HEADER_SIZE),
                    layer_of_protocol(header[9]));
}

static enum layer strip_ipv6(struct slice *packet, struct tcp_segment *segment)
{
    const uint8_t *header = packet->bytes;

    if (!strip(packet, IPV6_HEADER_SIZE))
        return LAYER_UNKNOWN;
    set_addresses(segment, header + 8, sizeof(struct in6_addr));
    limit(packet, read_16(header + 4));

    uint8_t next = header[6];

    while (next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_DSTOPTS) {
        header = packet->bytes;
        if (packet->captured < 2 || !strip(packet, (header[1] + 1U) * 8))
            return LAYER_UNKNOWN;
        next = header[0];
    }
    return layer_of_protocol(next);
}

static enum layer strip_gre(struct slice *packet)
{
    enum { HAS_CHECKSUM = 0x80, HAS_KEY = 0x20, HAS_SEQUENCE = 0x10 };
    uint8_t flags = packet->bytes[0];
    enum layer next = read_16(packet->bytes + 2);
    int options = __builtin_popcount(flags & (HAS_CHECKSUM | HAS_KEY | HAS_SEQUENCE));

    /* ERSPAN's first version has the type of the second, but no sequence number and no header. */
    if (next == LAYER_ERSPAN_2 && !(flags & HAS_SEQUENCE))
        next = LAYER_ETHERNET;
    return strip_to(packet, (1 + (size_t)options) * TAG_SIZE, next);
}

static enum layer strip_gtp(struct slice *packet)
{
    enum { HAS_OPTIONS = 0x07, HAS_EXTENSION = 0x04 };
    uint8_t flags = packet->bytes[0];

    if (!strip(packet, TUNNEL_HEADER_SIZE + (flags & HAS_OPTIONS ? TAG_SIZE : 0)))
        return LAYER_UNKNOWN;
    while ((flags & HAS_EXTENSION) && packet->bytes[-1] != 0)
        if (packet->captured == 0 || *packet->bytes == 0 ||
            !strip(packet, *packet->bytes * (size_t)TAG_SIZE))
            return LAYER_UNKNOWN;
    return LAYER_ANY_IP;
}

/* VXLAN runs on many ports, so its flags tell it. */
static enum layer strip_udp_tunnel(struct slice *packet)
{
    enum { GENEVE_OPTION_WORDS = 0x3F, VXLAN_HAS_ID = 0x08, VXLAN_HAS_PROTOCOL = 0x04 };
    enum { VXLAN_CARRIES_ETHERNET = 3 };
    uint16_t port = read_16(packet->bytes + 2);

    if (!strip(packet, TUNNEL_HEADER_SIZE) || packet->captured < TUNNEL_HEADER_SIZE)
        return LAYER_UNKNOWN;

    const uint8_t *header = packet->bytes;

    if (port == GENEVE_PORT)
        return strip_to(packet, TUNNEL_HEADER_SIZE + (header[0] & GENEVE_OPTION_WORDS) * (size_t)4,
                        read_16(header + 2));
    if (port == GTP_PORT)
        return strip_gtp(packet);
    if (!(header[0] & VXLAN_HAS_ID))
        return LAYER_UNKNOWN;
    return strip_to(packet, TUNNEL_HEADER_SIZE,
                    (header[0] & VXLAN_HAS_PROTOCOL) && header[3] != VXLAN_CARRIES_ETHERNET
                        ? LAYER_ANY_IP
                        : LAYER_ETHERNET);
}

static enum layer strip_layer(struct slice *packet, enum layer layer, struct tcp_segment *segment)
{
    enum { ERSPAN_3_SIZE = 12 };
    const uint8_t *header = packet->bytes;

    /* This much lies ahead of any TCP payload, so the headers below can read their first bytes. */
    if (packet->captured < TCP_HEADER_SIZE)
        return LAYER_UNKNOWN;
    switch (layer) {
    case LAYER_ETHERNET:
        return strip_typed(packet, ETHERNET_HEADER_SIZE);
    case LAYER_VLAN:
    case LAYER_OUTER_VLAN:
    case LAYER_OLD_OUTER_VLAN:
        return strip_typed(packet, TAG_SIZE);
    case LAYER_MPLS:
        return strip_to(packet, TAG_SIZE, header[2] & 1 ? LAYER_ANY_IP : LAYER_MPLS);
    case LAYER_PPPOE:
        return strip_to(packet, TUNNEL_HEADER_SIZE, LAYER_ANY_IP);
    case LAYER_ERSPAN_2:
        return strip_to(packet, TUNNEL_HEADER_SIZE, LAYER_ETHERNET);
    case LAYER_ERSPAN_3:
        return strip_to(packet,
                        ERSPAN_3_SIZE + (header[ERSPAN_3_SIZE - 1] & 1 ? TUNNEL_HEADER_SIZE : 0),
                        LAYER_ETHERNET);
    case LAYER_IPV4:
    case LAYER_IPV6:
    case LAYER_ANY_IP:
        if (header[0] >> 4 == 4)
            return strip_ipv4(packet, segment);
        return header[0] >> 4 == 6 ? strip_ipv6(packet, segment) : LAYER_UNKNOWN;
    case LAYER_GRE:
        return strip_gre(packet);
    case LAYER_UDP:
        return strip_udp_tunnel(packet);
    default:
        return LAYER_UNKNOWN;
    }
}

static bool read_tcp(struct slice packet, struct tcp_segment *segment)
{
    const uint8_t *header = packet.bytes;

    if (packet.captured < TCP_HEADER_SIZE || !strip(&packet, (header[12] >> 4) * (size_t)4))
        return false;
    segment->from.port = read_16(header);
    segment->to.port = read_16(header + 2);
    segment->sequence = read_32(header + 4);
    segment->acknowledged = read_32(header + 8);
    segment->has_syn = header[13] & TH_SYN;
    segment->has_ack = header[13] & TH_ACK;
    segment->has_fin = header[13] & TH_FIN;
    segment->has_reset = header[13] & TH_RST;
    segment->data = (const char *)packet.bytes;
    segment->captured_size = packet.captured;
    segment->size = packet.size;
    return true;
}

bool packet_decode(struct tcp_segment *segment, const struct link_layer *link, const uint8_t *bytes,
                   size_t captured, size_t size)
{
    struct slice packet = {bytes, captured, MAX_OF(size, captured)};

    if (!strip(&packet, link->header_size))
        return false;

    enum layer layer =
        link->type_offset == NO_TYPE ? LAYER_ANY_IP : read_16(bytes + link->type_offset);

    for (int depth = 0; layer != LAYER_TCP && layer != LAYER_UNKNOWN && depth < MOST_LAYERS;
         depth++)
        layer = strip_layer(&packet, layer, segment);
    return layer == LAYER_TCP && read_tcp(packet, segment);
}
