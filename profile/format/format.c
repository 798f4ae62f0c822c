#include "profile/format/format.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "profile/format/reader.h"
#include "profile/format/samply_symbols.h"
#include "profile/format/unsupported.h"
#include "util/file.h"
#include "util/text.h"

enum { SNIFFED_BYTES = 1 << 16, SMALL_FILE_BYTES = 16 << 20, GZIP_SIZE_BYTES = 4 };
enum { FORECAST_BYTES = 1 << 14 };

/* The strictest tests come first: nearly any text that ends in a number passes for folded. */
static const struct profile_reader *const readers[] = {
    &jfr_reader,        &pprof_reader,       &trace_event_reader, &firefox_reader,
    &speedscope_reader, &cpuprofile_reader,  &callgrind_reader,   &jemalloc_reader,
    &bpftrace_reader,   &perf_script_reader, &folded_reader,
};

static int fail_unknown(struct error *err)
{
    AUTO_STRLIST names = {0};

    for (size_t i = 0; i < ARRAY_LEN(readers); i++)
        strlist_add(&names, readers[i]->name);

    AUTO_FREE char *known = strlist_join(&names, ", ");

    error_set(err, "unknown format: from byte 0 it does not look like any profile");
    return error_hint(err, "the known formats, gzipped or not, are: %s", known);
}

static int choose_reader(const struct profile_reader **reader, struct input *input,
                         struct error *err)
{
    const char *start = NULL;
    size_t size = 0;

    if (input_peek(input, SNIFFED_BYTES, &start, &size, err) < 0)
        return -1;
    if (unsupported_format_check(start, size, err) < 0)
        return -1;
    for (size_t i = 0; i < ARRAY_LEN(readers); i++) {
        *reader = readers[i];
        if (readers[i]->sniff(start, size))
            return 0;
    }
    if (input_was_cut(input)) {
        error_set(err, "gzip stream ends early, after byte %zu of its content", size);
        return reader_hint_cut(err);
    }
    if (strspn(start, " \t\r\n") < size)
        return fail_unknown(err);
    error_set(err, "it is empty: no data");
    return error_hint(err, "check that the profiler ran, and that the program was busy meanwhile");
}

static int run_reader(const struct profile_reader *reader, struct profile *profile,
                      struct input *input, struct error *err)
{
    AUTO_BUFFER whole = {0};

    if (reader->read_stream)
        return reader->read_stream(profile, input, err);
    if (input_read_all(input, READER_MAX_WHOLE_BYTES, &whole, err) < 0)
        return -1;
    return reader->read_whole(profile, whole.data, whole.length, err);
}

/* Closes the input. */
static int read_input(struct profile **out, struct input *input, struct error *err)
{
    const struct profile_reader *reader = NULL;
    struct profile *profile = profile_new();
    int status = choose_reader(&reader, input, err);

    if (status == 0 && run_reader(reader, profile, input, err) < 0)
        status = error_wrap(err, "as %s", reader->name);
    input_close(input);
    if (status < 0)
        profile_free(profile);
    else
        *out = profile;
    return status;
}

/*
 * libdeflate is three times as fast as zlib's stream, but needs the size beforehand. Whatever is
 * not one small, whole gzip member gives NULL, and is left to the stream, which explains faults.
 */
static char *inflate_at_once(const unsigned char *data, size_t size, size_t *plain_size)
{
    size_t used = 0;

    if (size < GZIP_SIZE_BYTES || data[0] != 0x1f || data[1] != 0x8b)
        return NULL;
    *plain_size = 0;
    for (size_t i = 1; i <= GZIP_SIZE_BYTES; i++)
        *plain_size = *plain_size << 8 | data[size - i];
    if (*plain_size > SMALL_FILE_BYTES)
        return NULL;

    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    char *plain = xmalloc(*plain_size);
    bool is_whole = inflater &&
                    libdeflate_gzip_decompress_ex(inflater, data, size, plain, *plain_size, &used,
                                                  NULL) == LIBDEFLATE_SUCCESS &&
                    used == size;

    libdeflate_free_decompressor(inflater);
    if (is_whole)
        return plain;
    free(plain);
    return NULL;
}

/* Reading up to the limits takes many seconds, so a gzip file's start is taken to foretell them. */
static int check_forecast(const void *data, size_t size, struct error *err)
{
    struct input *input = NULL;
    const char *bytes = NULL;
    size_t shown = 0;
    size_t lines = 0;

    if (size <= FORECAST_BYTES || input_open_memory(&input, data, FORECAST_BYTES, err) < 0)
        return 0;
    while (input_peek(input, 1, &bytes, &shown, err) == 0 && shown > 0) {
        for (size_t i = 0; i < shown; i++)
            lines += bytes[i] == '\n';
        input_skip(input, shown);
    }

    uint64_t parts = size / FORECAST_BYTES;
    int status = reader_check_length(input_offset(input) * parts, lines * parts, err);

    input_close(input);
    return status < 0 ? error_wrap(err, "to judge from its first %d bytes", FORECAST_BYTES) : 0;
}

int profile_parse(struct profile **profile, const void *data, size_t size, struct error *err)
{
    struct input *input = NULL;
    size_t plain_size = 0;
    AUTO_FREE char *plain = inflate_at_once(data, size, &plain_size);

    if (!plain && check_forecast(data, size, err) < 0)
        return -1;
    if (input_open_memory(&input, plain ? plain : data, plain ? plain_size : size, err) < 0)
        return -1;
    return read_input(profile, input, err);
}

static int load(struct profile **profile, const char *path, struct error *err)
{
    AUTO_BUFFER stored = {0};
    struct input *input = NULL;
    struct stat status;

    if (!text_equal(path, "-") && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size <= SMALL_FILE_BYTES && file_read(path, &stored, err) == 0)
        return profile_parse(profile, buffer_text(&stored), stored.length, err);
    return input_open(&input, path, err) < 0 ? -1 : read_input(profile, input, err);
}

int profile_load(struct profile **profile, const char *path, struct error *err)
{
    struct profile *loaded = NULL;

    if (load(&loaded, path, err) == 0 && samply_symbols_apply(loaded, path, err) == 0) {
        *profile = loaded;
        return 0;
    }
    profile_free(loaded);
    if (text_equal(path, "-"))
        return error_wrap(err, "cannot read standard input");
    return error_wrap(err, "cannot read '%s'", path);
}

int profile_save(const struct profile *profile, const char *path, struct error *err)
{
    AUTO_BUFFER bytes = {0};

    profile_encode_pprof(profile, &bytes);
    return file_write(path, bytes.data, bytes.length, err);
}
