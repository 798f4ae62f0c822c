#include "util/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return text_after(text, prefix) != NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);

    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t end = strlen(text); end > 0 && isspace((unsigned char)text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

bool text_matches(const char *pattern, const char *text)
{
    const char *after_star = NULL;
    const char *retry_from = NULL;

    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry_from = text;
        } else if (*pattern == '?' || *pattern == *text) {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry_from;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

size_t text_distance(const char *a, const char *b)
{
    size_t width = strlen(b);
    AUTO_FREE size_t *row = xcalloc(width + 1, sizeof(*row));

    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= width; j++) {
            size_t replaced = diagonal + (*a != b[j - 1]);
            size_t shifted = MIN_OF(row[j], row[j - 1]) + 1;

            diagonal = row[j];
            row[j] = MIN_OF(replaced, shifted);
        }
    }
    return row[width];
}

const char *text_plural(size_t count)
{
    return count == 1 ? "" : "s";
}

size_t text_decode_utf8(const char *text, size_t length, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;

    if (length == 0)
        return 0;
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;

    size_t size = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;

    if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || size > length)
        return 0;
    *code &= 0xFFU >> (size + 1);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3FU);
    }
    if (*code < smallest[size] || *code > 0x10FFFF || (*code >= 0xD800 && *code <= 0xDFFF))
        return 0;
    return size;
}

void text_add_utf8(struct buffer *out, const char *text, size_t length)
{
    for (size_t at = 0; at < length;) {
        uint32_t code = 0;
        size_t size = text_decode_utf8(text + at, length - at, &code);

        if (size)
            buffer_add(out, text + at, size);
        else
            buffer_add_text(out, REPLACEMENT_CHARACTER);
        at += size ? size : 1;
    }
}

static bool is_control(uint32_t code)
{
    bool reorders_text = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);

    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || reorders_text;
}

/* GitHub's runner obeys "::" after leading blanks, and "##[" anywhere. */
static bool completes_workflow_command(const struct buffer *line, uint32_t next)
{
    size_t end = line->length;

    if (next == '[')
        return end >= 2 && memcmp(line->data + end - 2, "##", 2) == 0;
    if (next != ':' || end == 0 || line->data[--end] != ':')
        return false;
    while (end > 0 && line->data[end - 1] == ' ')
        end--;
    return end == 0 || line->data[end - 1] == '\n';
}

void text_add_printable(struct buffer *out, const char *text, size_t length)
{
    for (size_t at = 0; at < length;) {
        uint32_t code = 0;
        size_t size = text_decode_utf8(text + at, length - at, &code);

        if (size && completes_workflow_command(out, code))
            buffer_add_char(out, ' ');
        if (!size)
            buffer_add_text(out, REPLACEMENT_CHARACTER);
        else if (is_control(code))
            buffer_add_char(out, ' ');
        else
            buffer_add(out, text + at, size);
        at += size ? size : 1;
    }
}

static bool is_plain(char byte, const char *also)
{
    return isalnum((unsigned char)byte) || strchr(also, byte);
}

void text_add_shell_word(struct buffer *out, const char *text)
{
    const char *at = text;

    while (*at && is_plain(*at, "-_./:=+,@%"))
        at++;
    if (*text && !*at) {
        buffer_add_text(out, text);
        return;
    }
    buffer_add_char(out, '\'');
    for (at = text; *at; at++) {
        if (*at == '\'')
            buffer_add_text(out, "'\\''");
        else
            buffer_add_char(out, *at);
    }
    buffer_add_char(out, '\'');
}

void text_add_url_encoded(struct buffer *out, const char *text, const char *keep)
{
    for (; *text; text++) {
        if (is_plain(*text, "-._~") || strchr(keep, *text))
            buffer_add_char(out, *text);
        else
            buffer_printf(out, "%%%02X", (unsigned char)*text);
    }
}
