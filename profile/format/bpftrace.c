/* A bpftrace map whose keys hold stacks: "@name[", a frame a line from the leaf up, "]: count". */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "profile/format/frame_line.h"
#include "profile/format/reader.h"
#include "util/text.h"

enum { SNIFFED_LINES = 32 };

#define NO_FRAME UINT32_MAX

struct bpftrace_parser {
    struct stack_builder stack;
    bool is_in_key;
    uint32_t leading_key; /* a value before the stack, such as comm, which becomes the root */
};

/* What follows "@name[", or NULL. */
static char *after_opening(char *line)
{
    char *end = line + strcspn(line, "[ :");

    return line[0] == '@' && *end == '[' ? end + 1 : NULL;
}

/* Cuts "]: 12" off the line. */
static bool cut_closing(char *line, double *value)
{
    char *close = strrchr(line, ']');
    char *end = NULL;

    if (!close || !text_starts_with(close, "]: "))
        return false;
    *value = strtod(close + strlen("]: "), &end);
    if (*end || !(fabs(*value) <= READER_MAX_VALUE))
        return false;
    *close = '\0';
    return true;
}

static char *trim_separators(char *text)
{
    text = text_trim(text + strspn(text, ", \t"));
    if (text_ends_with(text, ","))
        text[strlen(text) - 1] = '\0';
    return text;
}

/* `ustack(perf)` prints frames as perf does. */
static uint32_t read_frame(struct profile *profile, char *text)
{
    struct frame_line line = {text};

    if (frame_line_has_address(text) && strchr(text, ' '))
        line = frame_line_split(text);

    struct profile_function function = {.name = line.symbol, .module = line.module};

    return profile_add_frame(profile,
                             (struct profile_frame){profile_add_function(profile, &function)});
}

static int end_key(struct bpftrace_parser *parser, double value, struct error *err)
{
    double *values = NULL;

    if (parser->leading_key != NO_FRAME &&
        stack_builder_push(&parser->stack, parser->leading_key, err) < 0)
        return -1;
    stack_builder_reverse(&parser->stack);
    if (stack_builder_values(&parser->stack, 0, &values, err) < 0)
        return -1;
    values[0] += value;
    parser->is_in_key = false;
    return 0;
}

static int take_line(void *state, char *line, struct error *err)
{
    struct bpftrace_parser *parser = state;
    char *key = after_opening(line);
    double value = 0;

    if (key && parser->is_in_key)
        return error_set(err, "a stack starts before the last one has its count");
    if (!key && !parser->is_in_key)
        return 0;

    bool is_last = cut_closing(line, &value);
    char *text = trim_separators(key ? key : line);
    uint32_t frame = *text ? read_frame(parser->stack.profile, text) : NO_FRAME;

    if (key) {
        parser->is_in_key = true;
        parser->stack.depth = 0;
        parser->leading_key = frame;
    } else if (frame != NO_FRAME && stack_builder_push(&parser->stack, frame, err) < 0) {
        return -1;
    }
    return is_last ? end_key(parser, value, err) : 0;
}

static bool sniff(const char *start, UNUSED size_t size)
{
    AUTO_BUFFER line = {0};

    for (int i = 0; i < SNIFFED_LINES && reader_next_content_line(&start, &line); i++)
        if (after_opening(line.data) || text_matches("Attach* probe*", line.data))
            return true;
    return false;
}

static int read_stream(struct profile *profile, struct input *input, struct error *err)
{
    struct bpftrace_parser parser = {.stack.profile = profile};

    profile_add_type(profile, "samples", "count");

    int status = reader_each_line(input, take_line, &parser, err);

    stack_builder_release(&parser.stack);
    if (status < 0 || !parser.is_in_key)
        return status;
    error_set(err, "byte %ju: it ends inside a stack", (uintmax_t)input_offset(input));
    return reader_hint_cut(err);
}

const struct profile_reader bpftrace_reader = {
    .name = "bpftrace", .sniff = sniff, .read_stream = read_stream};
