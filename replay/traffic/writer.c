#include "replay/traffic/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "replay/traffic/record_write.h"
#include "util/compression.h"
#include "util/file.h"
#include "util/text.h"

enum { WRITE_BATCH = 1 << 20 };

static const struct output_format {
    const char *name_pattern;
    const char *opening;
    const char *closing;
    void (*write_record)(struct buffer *out, const struct request *request, size_t index);
} formats[] = {
    {"*.gor", "", "", record_write_gor},
    {"*.gor.gz", "", "", record_write_gor},
    {"*", HAR_OPENING, HAR_CLOSING, record_write_har},
};

struct writer {
    const struct output_format *format;
    struct writer_options options;
    char *path;
    char *temporary_path; /* NULL if `path` itself is written */
    int fd;
    bool can_seek;
    bool is_full;
    size_t count;
    uint64_t size; /* without the closing */
    struct buffer unwritten;
    struct buffer closing; /* as stored */
};

/* Gzip members may simply follow each other. */
static void add_stored(const struct writer *writer, struct buffer *out, const char *text,
                       size_t size)
{
    if (size > 0 && text_ends_with(writer->path, ".gz"))
        compress_as(out, text, size, COMPRESSION_GZIP);
    else
        buffer_add(out, size > 0 ? text : "", size);
}

/* A live file gets its closing in the same write, and the next write goes over it. */
static int flush(struct writer *writer, bool is_last, struct error *err)
{
    uint64_t limit = writer->options.size_limit;
    bool closes_early = !is_last && writer->options.is_live && writer->can_seek;
    AUTO_BUFFER stored = {0};

    add_stored(writer, &stored, writer->unwritten.data, writer->unwritten.length);
    buffer_set_length(&writer->unwritten, 0);
    if (limit > 0 && !is_last && writer->size + stored.length + writer->closing.length > limit &&
        writer->count > 0) {
        writer->is_full = true;
        writer->count--;
        return 0;
    }
    writer->size += stored.length;
    if (is_last || closes_early)
        buffer_add(&stored, writer->closing.data, writer->closing.length);
    if (fd_write_all(writer->fd, stored.data, stored.length) < 0 ||
        (closes_early && lseek(writer->fd, (off_t)writer->size, SEEK_SET) < 0))
        return error_errno(err, "cannot write '%s'", writer->path);
    return 0;
}

/* A file that was only emptied would keep its mode, and whoever has it open. */
static int create_afresh(const char *path, mode_t mode)
{
    if (unlink(path) < 0 && errno != ENOENT)
        return -1;
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

static int open_file(struct writer *writer)
{
    struct stat existing;

    if (strcmp(writer->path, "-") == 0)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (stat(writer->path, &existing) == 0 && !S_ISREG(existing.st_mode))
        return open(writer->path, O_WRONLY | O_CLOEXEC);
    writer->can_seek = true;

    mode_t mode = writer->options.is_private ? S_IRUSR | S_IWUSR : DEFFILEMODE;

    if (writer->options.is_live && writer->options.is_private)
        return create_afresh(writer->path, mode);
    if (writer->options.is_live)
        return open(writer->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);

    AUTO_FREE char *folder = path_folder(writer->path);

    writer->temporary_path = xasprintf("%s/.profduel-%d.tmp", folder, getpid());
    return create_afresh(writer->temporary_path, mode);
}

int writer_open(struct writer **out, const char *path, const struct writer_options *options,
                struct error *err)
{
    struct writer *writer = xcalloc(1, sizeof(*writer));

    writer->format = formats;
    while (!text_matches(writer->format->name_pattern, path))
        writer->format++;
    writer->options = *options;
    writer->path = xstrdup(path);
    add_stored(writer, &writer->closing, writer->format->closing, strlen(writer->format->closing));
    buffer_add_text(&writer->unwritten, writer->format->opening);
    writer->fd = open_file(writer);

    int status = writer->fd < 0 ? error_errno(err, "cannot write '%s'", path) : 0;

    if (status == 0 && options->is_live)
        status = flush(writer, false, err);
    if (status < 0)
        writer_free(writer);
    else
        *out = writer;
    return status;
}

int writer_add(struct writer *writer, const struct request *request, struct error *err)
{
    writer->format->write_record(&writer->unwritten, request, writer->count++);
    if (writer->options.is_live || writer->unwritten.length >= WRITE_BATCH)
        return flush(writer, false, err);
    return 0;
}

bool writer_is_full(const struct writer *writer)
{
    return writer->is_full;
}

size_t writer_count(const struct writer *writer)
{
    return writer->count;
}

int writer_finish(struct writer *writer, struct error *err)
{
    if (flush(writer, true, err) < 0)
        return -1;
    if (writer->temporary_path &&
        (fsync(writer->fd) < 0 || rename(writer->temporary_path, writer->path) < 0))
        return error_errno(err, "cannot write '%s'", writer->path);
    free(writer->temporary_path);
    writer->temporary_path = NULL;
    return 0;
}

void writer_free(struct writer *writer)
{
    if (!writer)
        return;
    if (writer->fd >= 0 && writer->temporary_path)
        unlink(writer->temporary_path);
    if (writer->fd >= 0)
        close(writer->fd);
    free(writer->temporary_path);
    free(writer->path);
    buffer_release(&writer->unwritten);
    buffer_release(&writer->closing);
    free(writer);
}
