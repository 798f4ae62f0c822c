#include "gate/report/short_name.h"

#include <ctype.h>
#include <string.h>

#include "gate/report/inline.h"
#include "util/text.h"

#define ELLIPSIS "…"
#define LONGEST_WHOLE_NAME_COLUMNS 60
#define LONGEST_NAME_COLUMNS 100

static size_t width_of(const char *name)
{
    return inline_width(name, strlen(name));
}

/* A list follows a name. Rust's "<T as Trait>", Go's "(*T)" and C++'s "operator<" are not lists. */
static bool opens_list(const struct buffer *before)
{
    unsigned char last = before->length ? (unsigned char)before->data[before->length - 1] : ' ';

    return (isalnum(last) || last == '_' || last == '>') &&
           !text_ends_with(buffer_text(before), "operator");
}

/* The bracket that closes the one at `at`, or NULL. */
static const char *closing_bracket(const char *at, const char brackets[2])
{
    for (size_t depth = 0; *at; at++) {
        if (*at == brackets[0])
            depth++;
        else if (*at == brackets[1] && at[-1] != '-' && --depth == 0)
            return at;
    }
    return NULL;
}

static const char *without_lists(struct arena *arena, const char *name, const char brackets[2])
{
    AUTO_BUFFER out = {0};

    for (const char *at = name; *at; at++) {
        const char *end =
            *at == brackets[0] && opens_list(&out) ? closing_bracket(at, brackets) : NULL;

        buffer_add_char(&out, *at);
        if (end && end > at + 1) {
            buffer_printf(&out, ELLIPSIS "%c", *end);
            at = end;
        }
    }
    return arena_strdup(arena, buffer_text(&out));
}

/* The two ends hold a package or class, and a method. */
static const char *without_middle(struct arena *arena, const char *name)
{
    size_t length = strlen(name);
    size_t half = LONGEST_NAME_COLUMNS / 2;

    return arena_printf(arena, "%.*s" ELLIPSIS "%s", (int)inline_fit(name, length, half), name,
                        name + inline_fit(name, length, width_of(name) - half));
}

const char *short_name(struct arena *arena, const char *name)
{
    if (width_of(name) > LONGEST_WHOLE_NAME_COLUMNS)
        name = without_lists(arena, name, "<>");
    if (width_of(name) > LONGEST_NAME_COLUMNS)
        name = without_lists(arena, name, "()");
    return width_of(name) > LONGEST_NAME_COLUMNS ? without_middle(arena, name) : name;
}

const char *short_name_pattern(struct arena *arena, const char *name)
{
    const char *rest = short_name(arena, name);
    AUTO_BUFFER pattern = {0};

    for (const char *gap; (gap = strstr(rest, ELLIPSIS)); rest = gap + strlen(ELLIPSIS))
        buffer_printf(&pattern, "%.*s*", (int)(gap - rest), rest);
    return arena_printf(arena, "%s%s", buffer_text(&pattern), rest);
}
