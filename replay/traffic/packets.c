/* pcap and pcapng, through libpcap. */
#include <pcap/pcap.h>
#include <stdio.h>
#include <string.h>

#include "replay/traffic/formats.h"
#include "replay/traffic/packet_layers.h"
#include "util/clock.h"

enum { MAGIC_SIZE = 4 };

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

static int read_packets(pcap_t *file, const struct link_layer *link, struct tcp_table *table,
                        struct sink *sink, struct error *err)
{
    struct pcap_pkthdr *header = NULL;
    const uint8_t *bytes = NULL;
    int result = 0;

    while ((result = pcap_next_ex(file, &header, &bytes)) == 1) {
        /* With nanosecond precision, tv_usec holds nanoseconds. */
        struct tcp_segment segment = {.time_ns = (uint32_t)header->ts.tv_sec * NS_PER_SECOND +
                                                 (uint32_t)header->ts.tv_usec};

        if (packet_decode(&segment, link, bytes, header->caplen, header->len) &&
            tcp_table_add(table, &segment, err) < 0)
            return -1;
    }
    if (result == PCAP_ERROR)
        strlist_addf(&sink->warnings, "a packet capture was read only as far as it is whole: %s",
                     pcap_geterr(file));
    return tcp_table_close_all(table, err);
}

static int read_file(pcap_t *file, struct sink *sink, struct error *err)
{
    const struct link_layer *link = link_layer_find(pcap_datalink(file));
    size_t seen_before = sink->taken;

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
                          "that ends TLS, and outside any encrypted tunnel");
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
