#include "gate/git/patch.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

enum { OCTAL_BASE = 8, OCTAL_DIGITS = 3, DECIMAL_BASE = 10 };

struct patch_parser {
    struct arena *arena;
    struct change_file file;
    uint32_t old_line, new_line;
    uint32_t old_left, new_left; /* lines that the open hunk still has */
    struct change_file *files;
    size_t file_count, file_capacity;
    struct change_hunk *hunks; /* of the open file */
    size_t hunk_count, hunk_capacity;
    struct change_line *lines; /* of the open hunk */
    size_t line_count, line_capacity;
};

static const char *add_escape(struct buffer *out, const char *at)
{
    static const char letters[] = "abfnrtv";
    static const char codes[] = "\a\b\f\n\r\t\v";
    const char *letter = strchr(letters, *at);

    if (strspn(at, "01234567") >= OCTAL_DIGITS) {
        buffer_add_char(out, (char)strtol((char[]){at[0], at[1], at[2], '\0'}, NULL, OCTAL_BASE));
        return at + OCTAL_DIGITS;
    }
    buffer_add(out, letter ? &codes[letter - letters] : at, 1);
    return at + 1;
}

/* Git quotes unusual names as C does, and ends one that has a space with a tab. */
static const char *read_path(struct patch_parser *parser, const char *text, const char *prefix)
{
    AUTO_BUFFER path = {0};

    if (*text != '"')
        buffer_add(&path, text, strcspn(text, "\t"));
    for (const char *at = text + 1; *text == '"' && *at && *at != '"';) {
        if (*at == '\\' && at[1])
            at = add_escape(&path, at + 1);
        else
            buffer_add_char(&path, *at++);
    }
    return arena_strdup(parser->arena, text_after(buffer_text(&path), prefix));
}

static void close_hunk(struct patch_parser *parser)
{
    if (parser->line_count)
        *ARRAY_PUSH(parser->hunks, parser->hunk_count, parser->hunk_capacity) =
            (struct change_hunk){arena_copy(parser->arena, parser->lines,
                                            parser->line_count * sizeof(*parser->lines)),
                                 parser->line_count};
    parser->line_count = 0;
}

static void close_file(struct patch_parser *parser)
{
    struct change_file *file = &parser->file;

    close_hunk(parser);
    file->path = file->path ? file->path : file->old_path;
    file->hunk_count = parser->hunk_count;
    if (parser->hunk_count)
        file->hunks =
            arena_copy(parser->arena, parser->hunks, parser->hunk_count * sizeof(*parser->hunks));
    if (file->path)
        *ARRAY_PUSH(parser->files, parser->file_count, parser->file_capacity) = *file;
    *file = (struct change_file){0};
    parser->hunk_count = 0;
}

/*
 * A binary file, an empty one and a change of mode have no other line with their name. `names` is
 * "a/NAME b/NAME", whose halves are equally long unless rename lines follow and correct them.
 */
static void open_file(struct patch_parser *parser, const char *names)
{
    const char *middle = names + strlen(names) / 2;

    close_file(parser);
    if (*middle == ' ')
        parser->file.path = parser->file.old_path = read_path(parser, middle + 1, "b/");
}

/* "12,3", or "12" for one line. */
static const char *read_range(const char *text, uint32_t *first, uint32_t *count)
{
    char *end = NULL;

    *first = (uint32_t)strtoul(text, &end, DECIMAL_BASE);
    *count = *end == ',' ? (uint32_t)strtoul(end + 1, &end, DECIMAL_BASE) : 1;
    return end;
}

static void open_hunk(struct patch_parser *parser, const char *ranges)
{
    const char *second = text_after(read_range(ranges, &parser->old_line, &parser->old_left), " +");

    close_hunk(parser);
    if (second)
        read_range(second, &parser->new_line, &parser->new_left);
}

static void read_hunk_line(struct patch_parser *parser, const char *text)
{
    bool is_old = *text != '+' && parser->old_left;
    bool is_new = *text != '-' && parser->new_left;
    const char *content = *text ? text + 1 : text;
    size_t length = strlen(content) - text_ends_with(content, "\r");

    if (*text == '\\')
        return;
    *ARRAY_PUSH(parser->lines, parser->line_count, parser->line_capacity) =
        (struct change_line){.kind = (char)(*text == '+' || *text == '-' ? *text : ' '),
                             .old_line = is_old ? parser->old_line++ : 0,
                             .new_line = is_new ? parser->new_line++ : 0,
                             .text = arena_strndup(parser->arena, content, length)};
    parser->old_left -= is_old;
    parser->new_left -= is_new;
}

static void read_line(struct patch_parser *parser, const char *line)
{
    const struct {
        const char *start;
        const char *prefix;
        const char **path;
    } headers[] = {
        {"--- ", "a/", &parser->file.old_path},
        {"+++ ", "b/", &parser->file.path},
        {"rename from ", "", &parser->file.old_path},
        {"rename to ", "", &parser->file.path},
    };

    if (parser->old_left || parser->new_left) {
        read_hunk_line(parser, line);
    } else if (text_starts_with(line, "diff --git ")) {
        open_file(parser, text_after(line, "diff --git "));
    } else if (text_starts_with(line, "new file mode ")) {
        parser->file.old_path = NULL;
    } else if (text_starts_with(line, "@@ -")) {
        open_hunk(parser, text_after(line, "@@ -"));
    } else {
        for (size_t i = 0; i < ARRAY_LEN(headers); i++)
            if (text_starts_with(line, headers[i].start))
                *headers[i].path =
                    read_path(parser, text_after(line, headers[i].start), headers[i].prefix);
    }
}

void patch_parse(const char *text, size_t size, struct arena *arena, struct change *change)
{
    struct patch_parser parser = {.arena = arena};

    for (size_t at = 0; at < size;) {
        const char *end = memchr(text + at, '\n', size - at);
        size_t length = end ? (size_t)(end - text) - at : size - at;
        AUTO_FREE char *line = xstrndup(text + at, length);

        read_line(&parser, line);
        at += length + 1;
    }
    close_file(&parser);
    change->file_count = parser.file_count;
    change->files = parser.file_count
                        ? arena_copy(arena, parser.files, parser.file_count * sizeof(*parser.files))
                        : NULL;
    free(parser.files);
    free(parser.hunks);
    free(parser.lines);
}
