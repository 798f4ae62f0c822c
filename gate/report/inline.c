#include "gate/report/inline.h"

#include <stdint.h>
#include <string.h>

#include "util/text.h"

#define OPENING_MARKS "\001\002\003"
#define CLOSING_MARK "\004"
#define END_OF_URL "\005"

/* Gives the length up to a mark, and steps over both. */
static size_t take_until(const char **at, const char *mark)
{
    size_t length = strcspn(*at, mark);

    *at += length + ((*at)[length] != '\0');
    return length;
}

bool inline_next(const char **content, struct span *span)
{
    char first = **content;

    *span = (struct span){.kind = SPAN_PLAIN, .text = *content};
    if (!first)
        return false;
    if (first == NEXT_CELL[0]) {
        span->kind = SPAN_NEXT_CELL;
        ++*content;
    } else if (strchr(OPENING_MARKS, first)) {
        span->kind = (enum span_kind)first;
        span->url = ++*content;
        if (span->kind == SPAN_LINK)
            span->url_length = take_until(content, END_OF_URL);
        span->text = *content;
        span->length = take_until(content, CLOSING_MARK);
    } else {
        span->length = strcspn(*content, OPENING_MARKS NEXT_CELL);
        *content += span->length;
    }
    return true;
}

char *inline_plain(const char *content)
{
    struct buffer plain = {0};

    for (struct span span; inline_next(&content, &span);)
        text_add_printable(&plain, span.text, span.length);
    return buffer_detach(&plain);
}

/* Not wcwidth(), which would make a report depend on the locale. */
static size_t character_columns(uint32_t code)
{
    static const struct {
        uint32_t first, last;
        size_t columns;
    } ranges[] = {
        {0x0300, 0x036F, 0},   {0x1100, 0x115F, 2},   {0x200B, 0x200F, 0}, {0x2E80, 0xA4CF, 2},
        {0xAC00, 0xD7A3, 2},   {0xF900, 0xFAFF, 2},   {0xFE00, 0xFE0F, 0}, {0xFF00, 0xFF60, 2},
        {0x1F300, 0x1FAFF, 2}, {0x20000, 0x3FFFD, 2},
    };

    for (size_t i = 0; i < ARRAY_LEN(ranges) && code >= ranges[i].first; i++)
        if (code <= ranges[i].last)
            return ranges[i].columns;
    return 1;
}

/* Walks over the characters that fit `limit`, and gives their bytes and columns. */
static size_t measure(const char *text, size_t length, size_t limit, size_t *columns)
{
    size_t at = 0;

    for (*columns = 0; at < length;) {
        uint32_t code = 0;
        size_t size = text_decode_utf8(text + at, length - at, &code);

        if (*columns + character_columns(code) > limit)
            break;
        *columns += character_columns(code);
        at += size ? size : 1;
    }
    return at;
}

size_t inline_width(const char *text, size_t length)
{
    size_t columns = 0;

    measure(text, length, SIZE_MAX, &columns);
    return columns;
}

size_t inline_fit(const char *text, size_t length, size_t columns)
{
    size_t used = 0;

    return measure(text, length, columns, &used);
}
