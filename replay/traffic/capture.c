#include "replay/traffic/capture.h"

#include <string.h>

#include "replay/traffic/formats.h"
#include "util/file.h"

enum { SNIFFED_BYTES = 256 * 1024 };

static const struct capture_format {
    const char *name;
    bool (*sniff)(const char *start, size_t size);
    int (*read)(struct input *input, struct sink *sink, struct error *err);
} formats[] = {
    {"pcap or pcapng", packets_sniff, packets_read},
    {"HAR", har_sniff, har_read},
    {"GoReplay", gor_sniff, gor_read},
    {"Postman collections", postman_sniff, postman_read},
    {"lists of URLs or curl commands", url_list_sniff, url_list_read},
    {"access logs of nginx, Apache, Caddy, Envoy, HAProxy, IIS, CloudFront and others",
     access_log_sniff, access_log_read},
};

static int refuse_unknown_format(struct error *err)
{
    AUTO_STRLIST names = {0};

    for (size_t i = 0; i < ARRAY_LEN(formats); i++)
        strlist_add(&names, formats[i].name);

    AUTO_FREE char *known = strlist_join(&names, "; ");

    error_set(err, "it is in no known format");
    return error_hint(err, "the known formats, plain or gzipped, are: %s", known);
}

static int read_input(struct input *input, struct sink *sink, struct error *err)
{
    const char *start = NULL;
    size_t size = 0;

    if (input_peek(input, SNIFFED_BYTES, &start, &size, err) < 0)
        return -1;
    /* Rotation leaves empty files among the full ones. */
    if (strspn(start, " \t\r\n") == size)
        return 0;
    for (size_t i = 0; i < ARRAY_LEN(formats); i++)
        if (formats[i].sniff(start, size))
            return formats[i].read(input, sink, err);
    return refuse_unknown_format(err);
}

static int read_file(const char *path, struct sink *sink, struct error *err)
{
    struct input *input = NULL;
    size_t taken_before = sink->taken;
    int status = input_open(&input, path, err) < 0 ? -1 : read_input(input, sink, err);

    if (status == 0 && input_was_cut(input))
        strlist_addf(&sink->warnings, "'%s' is cut short; it was read as far as it goes", path);
    else if (status == 0 && sink->taken == taken_before)
        strlist_addf(&sink->warnings, "'%s' holds no requests", path);
    input_close(input);
    return status < 0 ? error_wrap(err, "cannot read the capture '%s'", path) : 0;
}

static int read_folder(const char *folder, struct sink *sink, struct error *err)
{
    AUTO_STRLIST paths = {0};

    if (folder_list(folder, &paths, err) < 0)
        return -1;
    for (size_t i = 0; i < paths.count; i++)
        if (!folder_exists(paths.items[i]) && read_file(paths.items[i], sink, err) < 0)
            return -1;
    return 0;
}

int capture_read(const struct strlist *paths, struct sink *sink, struct error *err)
{
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];

        if ((folder_exists(path) ? read_folder : read_file)(path, sink, err) < 0)
            return -1;
    }
    return 0;
}

int capture_read_memory(const void *data, size_t size, struct sink *sink, struct error *err)
{
    struct input *input = NULL;
    int status = input_open_memory(&input, data, size, err) < 0 ? -1 : read_input(input, sink, err);

    input_close(input);
    return status;
}
