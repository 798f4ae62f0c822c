#include "profile/format/reader.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/clock.h"
#include "util/units.h"

enum { LINES_BETWEEN_POLLS = 4096, SHORTEST_HOLE = 256 };

int reader_check_size(const struct profile *profile, size_t other_bytes, struct error *err)
{
    if (profile_memory_size(profile) + other_bytes <= READER_MAX_MODEL_BYTES)
        return 0;
    error_set(err, "its stacks and names need more than the limit of %s",
              units_size(READER_MAX_MODEL_BYTES).text);
    return error_hint(err, "record shorter windows, and put their files in one folder");
}

int reader_check_length(uint64_t bytes, uint64_t lines, struct error *err)
{
    if (lines <= READER_MAX_LINES && bytes <= READER_MAX_STREAM_BYTES)
        return 0;
    error_set(err, "the file is past the limit of %s lines or %s",
              units_count(READER_MAX_LINES).text, units_size(READER_MAX_STREAM_BYTES).text);
    return error_hint(err, "record shorter windows, and put their files in one folder");
}

int reader_check_depth(size_t depth, struct error *err)
{
    if (depth <= READER_MAX_DEPTH)
        return 0;
    return error_set(err, "a stack is deeper than the limit of %s frames",
                     units_count(READER_MAX_DEPTH).text);
}

int reader_hint_cut(struct error *err)
{
    return error_hint(err, "the file looks cut short or damaged; download or record it again");
}

int64_t reader_duration_ns(double duration_ns)
{
    return duration_ns > 0 && duration_ns < (double)INT64_MAX ? (int64_t)duration_ns : 0;
}

uint32_t reader_named_frame(struct profile *profile, const char *name)
{
    uint32_t function = profile_add_function(profile, &(struct profile_function){.name = name});

    return profile_add_frame(profile, (struct profile_frame){.function = function});
}

static void trim_end(struct buffer *line)
{
    size_t length = line->length;

    while (length > 0 && isspace((unsigned char)line->data[length - 1]))
        length--;
    buffer_set_length(line, length);
}

/*
 * py-spy now and then reads a name while it changes, and writes the garbage out. A long run of NULs
 * is a hole that a crash left in the file.
 */
static int replace_stray_nuls(struct buffer *line, struct error *err)
{
    static const char hole[SHORTEST_HOLE] = {0};
    char *end = line->data + line->length;
    char *at = memchr(line->data, '\0', line->length);

    if (at && memmem(at, (size_t)(end - at), hole, sizeof(hole))) {
        error_set(err, "a run of NUL bytes in a text file");
        return reader_hint_cut(err);
    }
    for (; at; at = memchr(at, '\0', (size_t)(end - at)))
        *at = '?';
    return 0;
}

/* At the end of the input `line` is empty; otherwise it holds at least its line end. */
static int read_line(struct input *input, struct buffer *line, struct error *err)
{
    const char *bytes = NULL;
    const char *end = NULL;
    size_t size = 0;

    buffer_reserve(line, 0);
    buffer_set_length(line, 0);
    do {
        if (input_peek(input, 1, &bytes, &size, err) < 0)
            return -1;
        end = memchr(bytes, '\n', size);
        size = end ? (size_t)(end - bytes) + 1 : size;
        if (line->length + size > READER_MAX_LINE_BYTES)
            return error_set(err, "it is longer than the limit of %s",
                             units_size(READER_MAX_LINE_BYTES).text);
        buffer_add(line, bytes, size);
        input_skip(input, size);
    } while (!end && size > 0);
    if (!end && input_was_cut(input)) {
        error_set(err, "gzip stream ends early");
        return reader_hint_cut(err);
    }
    if (!end && line->length > 1 && memchr(line->data, '\r', line->length - 1)) {
        error_set(err, "its lines end in a carriage return alone");
        return error_hint(err, "convert it with: tr '\\r' '\\n'");
    }
    return replace_stray_nuls(line, err);
}

static int check_progress(const struct input *input, size_t line_number, struct error *err)
{
    if (reader_check_length(input_offset(input), line_number, err) < 0)
        return -1;
    return line_number % LINES_BETWEEN_POLLS == 0 ? interrupt_check(err) : 0;
}

int reader_each_line(struct input *input, int (*take)(void *state, char *line, struct error *err),
                     void *state, struct error *err)
{
    AUTO_BUFFER line = {0};

    for (size_t number = 1;; number++) {
        if (read_line(input, &line, err) < 0 || check_progress(input, number, err) < 0)
            return error_wrap(err, "line %zu", number);
        if (line.length == 0)
            return 0;
        trim_end(&line);
        if (take(state, line.data, err) < 0)
            return error_wrap(err, "line %zu", number);
    }
}

bool reader_next_content_line(const char **cursor, struct buffer *line)
{
    while (**cursor) {
        size_t length = strcspn(*cursor, "\n");

        buffer_reserve(line, length);
        buffer_set_length(line, 0);
        buffer_add(line, *cursor, length);
        trim_end(line);
        *cursor += length + ((*cursor)[length] == '\n');
        if (line->length > 0 && line->data[0] != '#')
            return true;
    }
    return false;
}

int stack_builder_push(struct stack_builder *builder, uint32_t frame, struct error *err)
{
    if (reader_check_depth(builder->depth + 1, err) < 0)
        return -1;
    *ARRAY_PUSH(builder->frames, builder->depth, builder->capacity) = frame;
    return 0;
}

void stack_builder_reverse(struct stack_builder *builder)
{
    for (size_t low = 0, high = builder->depth; low + 1 < high; low++, high--) {
        uint32_t frame = builder->frames[low];

        builder->frames[low] = builder->frames[high - 1];
        builder->frames[high - 1] = frame;
    }
}

int stack_builder_values(struct stack_builder *builder, uint32_t labels, double **values,
                         struct error *err)
{
    struct profile *profile = builder->profile;

    /* The key is the stack with the labels as one more frame. */
    builder->frames =
        array_reserve(builder->frames, &builder->capacity, builder->depth + 1, sizeof(uint32_t));
    builder->frames[builder->depth] = labels;

    uint32_t sample =
        intern_add(&builder->known, builder->frames, (builder->depth + 1) * sizeof(uint32_t));

    if (sample == profile->sample_count) {
        profile_add_sample(profile, builder->frames, builder->depth, labels);
        if (reader_check_size(profile, profile_table_size(&builder->known), err) < 0)
            return -1;
    }
    *values = profile->values + sample * profile->type_count;
    return 0;
}

void stack_builder_release(struct stack_builder *builder)
{
    free(builder->frames);
    intern_release(&builder->known);
}
