/* Folded stacks: "root;caller;leaf value" on each line. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "profile/format/reader.h"
#include "util/text.h"

enum { SNIFFED_LINES = 3, LONG_LINE = 1 << 15 };

struct folded_parser {
    struct stack_builder stack;
    size_t line_count;
    size_t two_value_count; /* of the lines whose last frame ends in a number too */
};

/* Cuts the value off the line. A line may be a value alone, for an empty stack. */
static bool split_value(char *line, double *value)
{
    char *word = line + strlen(line);
    char *end = NULL;

    while (word > line && word[-1] != ' ' && word[-1] != '\t')
        word--;
    if (word[strspn(word, "0123456789.eE+-")] != '\0')
        return false;
    *value = strtod(word, &end);
    if (end == word || *end || !(fabs(*value) <= READER_MAX_VALUE))
        return false;
    *word = '\0';
    return true;
}

/* Passes over the `;` of a Rust array type, "[u8; 2]", and of a Go struct, "{ A int; B int }". */
static char *find_frame_end(char *frame)
{
    int open = 0;
    char *at = frame;

    for (; *(at += strcspn(at, ";[]{}")); at++) {
        if (*at == ';' && (open <= 0 || at[1] != ' '))
            break;
        if (*at != ';')
            open += *at == '[' || *at == '{' ? 1 : -1;
    }
    return at;
}

static bool ends_in_number(const char *stack)
{
    const char *word = strrchr(stack, ' ');

    return word && word[1] && !word[1 + strspn(word + 1, "0123456789.")];
}

static int take_line(void *state, char *line, struct error *err)
{
    struct folded_parser *parser = state;
    struct stack_builder *stack = &parser->stack;
    double value = 0;
    double *values = NULL;

    if (!*line || text_starts_with(line, "# "))
        return 0;
    if (!split_value(line, &value)) {
        if (line[0] == '#')
            return 0;
        error_set(err, "it does not end in a space and a number");
        return error_hint(err, "a folded stack reads 'main;parse;read 12'; is the file cut short?");
    }
    stack->depth = 0;
    line = text_trim(line);
    parser->line_count++;
    parser->two_value_count += ends_in_number(line);
    for (char *frame = line; *frame;) {
        char *end = find_frame_end(frame);
        char *next = *end ? end + 1 : end;

        *end = '\0';
        if (*frame && stack_builder_push(stack, reader_named_frame(stack->profile, frame), err) < 0)
            return -1;
        frame = next;
    }
    if (stack_builder_values(stack, 0, &values, err) < 0)
        return -1;
    values[0] += value;
    return 0;
}

static bool sniff(const char *start, UNUSED size_t size)
{
    AUTO_BUFFER line = {0};
    double value = 0;

    if (text_starts_with(start, "{\"") || text_starts_with(start, "{\n"))
        return false;
    for (int i = 0; i < SNIFFED_LINES && reader_next_content_line(&start, &line); i++) {
        bool is_unfinished = !*start && line.length > LONG_LINE;

        if (split_value(line.data, &value) || (is_unfinished && strchr(line.data, ';')))
            return true;
    }
    return false;
}

static int read_stream(struct profile *profile, struct input *input, struct error *err)
{
    struct folded_parser parser = {.stack.profile = profile};

    profile_add_type(profile, "samples", "count");

    int status = reader_each_line(input, take_line, &parser, err);

    stack_builder_release(&parser.stack);
    /* One line alone may just have a frame such as "worker 1". */
    if (status == 0 && parser.line_count > 1 && parser.two_value_count == parser.line_count) {
        error_set(err, "each line has two counts, as in the output of difffolded.pl");
        return error_hint(err, "give 'profduel compare' the two files that it was made from");
    }
    return status;
}

const struct profile_reader folded_reader = {
    .name = "folded stacks", .sniff = sniff, .read_stream = read_stream};
