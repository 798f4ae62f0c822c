#include "util/input.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "util/clock.h"
#include "util/units.h"

enum { CHUNK = 1 << 16, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

/* Bytes that one stage has produced and the next has not yet used. */
struct queue {
    struct buffer bytes;
    size_t start;
    bool ended;
};

/* The stages are stored -> unzipped -> decoded; one that is not needed aliases the one before. */
struct input {
    int fd;
    const char *memory;
    size_t memory_left;
    struct queue stored;
    struct queue inflated;
    struct queue converted;
    struct queue *unzipped;
    struct queue *decoded;
    z_stream zlib;
    iconv_t converter;
    bool inside_member;
    uint64_t stored_offset;
    uint64_t offset;
};

static size_t queue_size(const struct queue *queue)
{
    return queue->bytes.length - queue->start;
}

static const char *queue_front(const struct queue *queue)
{
    return buffer_text(&queue->bytes) + queue->start;
}

static bool queue_starts_with(const struct queue *queue, const char *magic)
{
    return strncmp(queue_front(queue), magic, strlen(magic)) == 0;
}

static char *queue_reserve(struct queue *queue)
{
    size_t size = queue_size(queue);

    if (queue->start > 0 && queue->start >= size) {
        memmove(queue->bytes.data, queue_front(queue), size);
        buffer_set_length(&queue->bytes, size);
        queue->start = 0;
    }
    return buffer_reserve(&queue->bytes, CHUNK);
}

static void queue_commit(struct queue *queue, size_t size)
{
    buffer_set_length(&queue->bytes, queue->bytes.length + size);
}

static int fill(struct input *input, struct queue *queue, size_t wanted, struct error *err);

static int read_chunk(struct input *input, struct error *err)
{
    char *room = queue_reserve(&input->stored);
    ssize_t got = (ssize_t)MIN_OF(input->memory_left, CHUNK);

    if (input->fd >= 0) {
        got = read(input->fd, room, CHUNK);
    } else if (got > 0) {
        memcpy(room, input->memory, (size_t)got);
        input->memory += got;
        input->memory_left -= (size_t)got;
    }
    if (got < 0)
        return errno == EINTR ? interrupt_check(err) : error_errno(err, "reading failed");
    queue_commit(&input->stored, (size_t)got);
    input->stored.ended = got == 0;
    return 0;
}

static int inflate_chunk(struct input *input, struct error *err)
{
    struct queue *from = &input->stored;
    z_stream *zlib = &input->zlib;

    if (fill(input, from, 2, err) < 0)
        return -1;
    /* Like gzip itself, pass over padding after the last member. */
    if (!input->inside_member && !queue_starts_with(from, "\x1f\x8b")) {
        input->inflated.ended = true;
        return 0;
    }

    size_t offered = queue_size(from);

    zlib->next_in = (const Bytef *)queue_front(from);
    zlib->avail_in = (uInt)offered;
    zlib->next_out = (Bytef *)queue_reserve(&input->inflated);
    zlib->avail_out = CHUNK;

    int status = inflate(zlib, Z_NO_FLUSH);

    from->start += offered - zlib->avail_in;
    input->stored_offset += offered - zlib->avail_in;
    queue_commit(&input->inflated, CHUNK - zlib->avail_out);
    input->inside_member = status != Z_STREAM_END;
    if (status == Z_STREAM_END) {
        inflateReset(zlib);
    } else if (status == Z_BUF_ERROR) {
        input->inflated.ended = true;
    } else if (status != Z_OK) {
        error_set(err, "gzip stream is corrupt at byte %ju (%s)", (uintmax_t)input->stored_offset,
                  zlib->msg ? zlib->msg : "no detail");
        return error_hint(err, "download or record the file again");
    }
    return 0;
}

static int convert_chunk(struct input *input, struct error *err)
{
    struct queue *from = input->unzipped;

    if (fill(input, from, 4, err) < 0)
        return -1;

    size_t offered = queue_size(from);
    size_t left = offered;
    size_t room = CHUNK;
    char *source = from->bytes.data + from->start;
    char *target = queue_reserve(&input->converted);
    bool invalid =
        iconv(input->converter, &source, &left, &target, &room) == (size_t)-1 && errno == EILSEQ;

    from->start += offered - left;
    queue_commit(&input->converted, CHUNK - room);
    if (invalid || (offered > 0 && left == offered))
        return error_set(err, "the UTF-16 text is broken after byte %ju", (uintmax_t)input->offset);
    input->converted.ended = offered == 0;
    return 0;
}

static int fill(struct input *input, struct queue *queue, size_t wanted, struct error *err)
{
    int (*produce)(struct input *, struct error *) = read_chunk;

    if (queue == &input->inflated)
        produce = inflate_chunk;
    else if (queue == &input->converted)
        produce = convert_chunk;
    while (queue_size(queue) < wanted && !queue->ended)
        if (produce(input, err) < 0)
            return -1;
    return 0;
}

static int choose_stages(struct input *input, struct error *err)
{
    input->unzipped = &input->stored;
    if (fill(input, &input->stored, 2, err) < 0)
        return -1;
    if (queue_starts_with(&input->stored, "\x1f\x8b")) {
        if (inflateInit2(&input->zlib, GZIP_WINDOW_BITS) != Z_OK)
            return error_set(err, "zlib did not start");
        input->unzipped = &input->inflated;
    }
    input->decoded = input->unzipped;
    if (fill(input, input->unzipped, 3, err) < 0)
        return -1;
    if (queue_starts_with(input->unzipped, "\xEF\xBB\xBF")) {
        input->unzipped->start += 3;
    } else if (queue_starts_with(input->unzipped, "\xFF\xFE") ||
               queue_starts_with(input->unzipped, "\xFE\xFF")) {
        input->converter = iconv_open("UTF-8", "UTF-16");
        if ((intptr_t)input->converter == -1)
            return error_errno(err, "cannot convert from UTF-16");
        input->decoded = &input->converted;
    }
    return 0;
}

static int start_input(struct input **out, int fd, const void *data, size_t size, struct error *err)
{
    struct input *input = xcalloc(1, sizeof(*input));

    input->fd = fd;
    input->memory = data;
    input->memory_left = size;
    if (choose_stages(input, err) < 0) {
        input_close(input);
        return -1;
    }
    *out = input;
    return 0;
}

int input_open(struct input **input, const char *path, struct error *err)
{
    int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return error_errno(err, "opening failed");
    return start_input(input, fd, NULL, 0, err);
}

int input_open_memory(struct input **input, const void *data, size_t size, struct error *err)
{
    return start_input(input, -1, data, size, err);
}

void input_close(struct input *input)
{
    if (!input)
        return;
    if (input->fd >= 0)
        close(input->fd);
    if (input->unzipped == &input->inflated)
        inflateEnd(&input->zlib);
    if (input->decoded == &input->converted)
        iconv_close(input->converter);
    buffer_release(&input->stored.bytes);
    buffer_release(&input->inflated.bytes);
    buffer_release(&input->converted.bytes);
    free(input);
}

int input_peek(struct input *input, size_t wanted, const char **bytes, size_t *size,
               struct error *err)
{
    if (fill(input, input->decoded, wanted, err) < 0)
        return -1;
    *bytes = queue_front(input->decoded);
    *size = queue_size(input->decoded);
    return 0;
}

void input_skip(struct input *input, size_t size)
{
    input->decoded->start += size;
    input->offset += size;
}

uint64_t input_offset(const struct input *input)
{
    return input->offset;
}

bool input_was_cut(const struct input *input)
{
    return input->inflated.ended && input->inside_member;
}

int input_read_all(struct input *input, size_t limit, struct buffer *out, struct error *err)
{
    const char *bytes = NULL;
    size_t size = 0;

    do {
        if (input_peek(input, 1, &bytes, &size, err) < 0)
            return -1;
        if (input->offset + size > limit)
            return error_set(err, "it holds more than the limit of %s",
                             units_size((double)limit).text);
        buffer_add(out, bytes, size);
        input_skip(input, size);
    } while (size > 0);
    if (!input_was_cut(input))
        return 0;
    error_set(err, "gzip stream ends early at byte %ju", (uintmax_t)input->stored_offset);
    return error_hint(err, "the file looks cut short; download or record it again");
}

int input_read_file(const char *path, size_t limit, struct buffer *out, struct error *err)
{
    struct input *input = NULL;
    int status = input_open(&input, path, err) < 0 ? -1 : input_read_all(input, limit, out, err);

    input_close(input);
    return status < 0 ? error_wrap(err, "cannot read '%s'", path) : 0;
}
