/* pcap and pcapng through libpcap, down to TCP. Checksums are not verified: offload spoils them. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pcap/pcap.h>
#include <stdio.h>
#include <string.h>

#include "replay/traffic/formats.h"
#include "replay/traffic/tcp.h"
#include "util/clock.h"

enum {
    MAGIC_SIZE = 4,
    TYPE_IPV4 = 0x0800,
    TYPE_IPV6 = 0x86DD,
    TYPE_VLAN = 0x8100,
    TYPE_OUTER_VLAN = 0x88A8,
    VLAN_TAG_SIZE = 4,
    IPV4_HEADER_SIZE = 20,
    IPV4_FRAGMENT_OFFSET = 0x1FFF,
    IPV6_HEADER_SIZE = 40,
    TCP_HEADER_SIZE = 20,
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

struct source {
    struct input *input;
    struct error *err;
    bool has_failed;
};

bool packets_sniff(const char *start, size_t size)
{
    static const char *const magics[] = {"\xD4\xC3\xB2\xA1", "\xA1\xB2\xC3\xD4", "\x4D\x3C\xB2\xA1",
                                         "\xA1\xB2\x3C\x4D", "\x0A\x0D\x0D\x0A"};

    for (size_t i = 0; size >= MAGIC_SIZE && i < ARRAY_LEN(magics); i++)
        if (memcmp(start, magics[i], MAGIC_SIZE) == 0)
            return true;
    return false;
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

static bool strip_link(struct slice *packet, const struct link_layer *link)
{
    const uint8_t *header = packet->bytes;

    if (!strip(packet, link->header_size))
        return false;
    if (link->type_offset == NO_TYPE)
        return true;

    uint16_t type = read_16(header + link->type_offset);

    while ((type == TYPE_VLAN || type == TYPE_OUTER_VLAN) && strip(packet, VLAN_TAG_SIZE))
        type = read_16(packet->bytes - 2);
    return type == TYPE_IPV4 || type == TYPE_IPV6;
}

static bool strip_ipv4(struct slice *packet, struct tcp_segment *segment)
{
    const uint8_t *header = packet->bytes;

    if (header[9] != IPPROTO_TCP || (read_16(header + 6) & IPV4_FRAGMENT_OFFSET) != 0)
        return false;
    memcpy(segment->from.ip, header + 12, sizeof(struct in_addr));
    memcpy(segment->to.ip, header + 16, sizeof(struct in_addr));
    limit(packet, read_16(header + 2));
    return strip(packet, MAX_OF((header[0] & 0x0FU) * 4, IPV4_HEADER_SIZE));
}

static bool strip_ipv6(struct slice *packet, struct tcp_segment *segment)
{
    const uint8_t *header = packet->bytes;

    if (!strip(packet, IPV6_HEADER_SIZE))
        return false;
    memcpy(segment->from.ip, header + 8, sizeof(struct in6_addr));
    memcpy(segment->to.ip, header + 24, sizeof(struct in6_addr));
    limit(packet, read_16(header + 4));

    uint8_t next = header[6];

    while (next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_DSTOPTS) {
        header = packet->bytes;
        if (packet->captured < 2 || !strip(packet, (header[1] + 1U) * 8))
            return false;
        next = header[0];
    }
    return next == IPPROTO_TCP;
}

static bool decode(struct slice packet, const struct link_layer *link, struct tcp_segment *segment)
{
    if (!strip_link(&packet, link) || packet.captured < IPV4_HEADER_SIZE)
        return false;

    int version = packet.bytes[0] >> 4;

    if (!(version == 4 ? strip_ipv4(&packet, segment)
                       : version == 6 && strip_ipv6(&packet, segment)))
        return false;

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

static int read_packets(pcap_t *file, const struct link_layer *link, struct tcp_table *table,
                        struct sink *sink, struct error *err)
{
    struct pcap_pkthdr *header = NULL;
    const uint8_t *bytes = NULL;
    int result = 0;

    while ((result = pcap_next_ex(file, &header, &bytes)) == 1) {
        struct slice packet = {bytes, header->caplen, MAX_OF(header->len, header->caplen)};
        /* With nanosecond precision, tv_usec holds nanoseconds. */
        struct tcp_segment segment = {.time_ns = (uint32_t)header->ts.tv_sec * NS_PER_SECOND +
                                                 (uint32_t)header->ts.tv_usec};

        if (decode(packet, link, &segment) && tcp_table_add(table, &segment, err) < 0)
            return -1;
    }
    if (result == PCAP_ERROR)
        strlist_addf(&sink->warnings, "a packet capture was read only as far as it is whole: %s",
                     pcap_geterr(file));
    return tcp_table_close_all(table, err);
}

static int read_file(pcap_t *file, struct sink *sink, struct error *err)
{
    const struct link_layer *link = NULL;
    size_t seen_before = sink->taken;

    for (size_t i = 0; i < ARRAY_LEN(link_layers); i++)
        if (link_layers[i].link_type == pcap_datalink(file))
            link = &link_layers[i];
    if (!link) {
        error_set(err, "packets of link type %d are not supported", pcap_datalink(file));
        return error_hint(err, "capture on an Ethernet or loopback interface, or with -i any");
    }

    struct tcp_table *table = tcp_table_new(sink);
    int status = read_packets(file, link, table, sink, err);

    tcp_table_free(table);
    if (sink->taken == seen_before)
        strlist_addf_once(&sink->warnings,
                          "only plain HTTP/1 can be read from packets; capture behind the proxy "
                          "that ends TLS");
    return status;
}

static ssize_t read_source(void *context, char *out, size_t room)
{
    struct source *source = context;
    const char *bytes = NULL;
    size_t size = 0;

    source->has_failed = input_peek(source->input, 1, &bytes, &size, source->err) < 0;
    if (source->has_failed)
        return -1;
    size = MIN_OF(size, room);
    memcpy(out, bytes, size);
    input_skip(source->input, size);
    return (ssize_t)size;
}

int packets_read(struct input *input, struct sink *sink, struct error *err)
{
    struct source source = {.input = input, .err = err};
    char problem[PCAP_ERRBUF_SIZE] = "";
    FILE *stream = fopencookie(&source, "r", (cookie_io_functions_t){.read = read_source});

    if (!stream)
        return error_errno(err, "cannot open a stream");

    pcap_t *file =
        pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, problem);

    if (!file) {
        fclose(stream);
        return source.has_failed ? -1 : error_set(err, "the packet capture is broken: %s", problem);
    }

    int status = read_file(file, sink, err);

    pcap_close(file);
    return source.has_failed ? -1 : status;
}
