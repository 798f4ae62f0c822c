#include "replay/traffic/encoding.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

static const char base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct buffer *out, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i += 3) {
        size_t present = MIN_OF(size - i, 3);
        uint32_t group = 0;

        for (size_t j = 0; j < 3; j++)
            group = group << 8 | (j < present ? (unsigned char)bytes[i + j] : 0);
        for (size_t j = 0; j < 4; j++)
            buffer_add_char(out,
                            (char)(j <= present ? base64_digits[group >> (18 - 6 * j) & 63] : '='));
    }
}

bool base64_decode(struct buffer *out, const char *text, size_t size)
{
    uint32_t bits = 0;
    int bit_count = 0;

    for (size_t i = 0; i < size; i++) {
        const char *digit = memchr(base64_digits, text[i], sizeof(base64_digits) - 1);

        if (!digit && text[i] != '=' && text[i] != '\r' && text[i] != '\n')
            return false;
        if (!digit)
            continue;
        bits = bits << 6 | (uint32_t)(digit - base64_digits);
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            buffer_add_char(out, (char)(bits >> bit_count));
        }
    }
    return true;
}

bool bytes_are_binary(const char *bytes, size_t size)
{
    for (size_t i = 0; i < size;) {
        uint32_t code = 0;
        size_t length = text_decode_utf8(bytes + i, size - i, &code);

        if (length == 0 || (code < ' ' && code != '\t' && code != '\r' && code != '\n'))
            return true;
        i += length;
    }
    return false;
}

static void decode_escapes(struct buffer *out, const char *text, size_t size, char plus)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '%' && size - i > 2 && isxdigit((unsigned char)text[i + 1]) &&
            isxdigit((unsigned char)text[i + 2])) {
            buffer_add_char(out, (char)strtol((char[]){text[i + 1], text[i + 2], 0}, NULL, 16));
            i += 2;
        } else {
            buffer_add_char(out, (char)(text[i] == '+' ? plus : text[i]));
        }
    }
}

void percent_decode(struct buffer *out, const char *text, size_t size)
{
    decode_escapes(out, text, size, '+');
}

void form_decode(struct buffer *out, const char *text, size_t size)
{
    decode_escapes(out, text, size, ' ');
}

static long html_reference(const char *name)
{
    static const char *const names[] = {"amp", "lt", "gt", "quot", "apos"};

    if (*name == '#')
        return tolower((unsigned char)name[1]) == 'x' ? strtol(name + 2, NULL, 16)
                                                      : strtol(name + 1, NULL, 10);
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (strcmp(name, names[i]) == 0)
            return "&<>\"'"[i];
    return 0;
}

void html_decode(struct buffer *out, const char *text, size_t size)
{
    enum { LONGEST_REFERENCE = 8 };

    for (const char *end = text + size; text < end; text++) {
        const char *stop =
            *text == '&' ? memchr(text, ';', (size_t)MIN_OF(end - text, LONGEST_REFERENCE)) : NULL;
        AUTO_FREE char *name = stop ? xstrndup(text + 1, (size_t)(stop - text - 1)) : NULL;
        long code = name ? html_reference(name) : 0;
        bool is_known = stop && code > 0 && code <= INT8_MAX;

        buffer_add_char(out, (char)(is_known ? code : *text));
        text = is_known ? stop : text;
    }
}

bool multipart_next(struct multipart_part *part, const char *boundary, const char **at,
                    const char *end)
{
    if (*at >= end)
        return false;

    AUTO_FREE char *delimiter = xasprintf("\r\n--%s", boundary);
    const char *next = memmem(*at + 1, (size_t)(end - *at - 1), delimiter, strlen(delimiter));
    const char *stop = next ? next : end;
    const char *blank_line = memmem(*at, (size_t)(stop - *at), "\r\n\r\n", 4);
    const char *content = blank_line ? blank_line + 4 : *at;
    AUTO_FREE char *head = xstrndup(*at, (size_t)(content - *at));
    const char *name = strcasestr(head, " name=");

    *part = (struct multipart_part){.is_file = strcasestr(head, "filename"),
                                    .content = content,
                                    .size = (size_t)(stop - content)};
    if (!name)
        name = strcasestr(head, ";name=");
    if (name) {
        name += strlen(" name=");
        name += *name == '"';
        snprintf(part->name, sizeof(part->name), "%.*s", (int)strcspn(name, "\";\r"), name);
    }
    *at = stop;
    return true;
}

char *multipart_boundary(const char *content_type)
{
    static const char parameter[] = "boundary=";
    const char *start = content_type ? strcasestr(content_type, parameter) : NULL;

    if (!start)
        return NULL;
    start += strlen(parameter);
    start += *start == '"';

    size_t length = strcspn(start, "\";");

    return length > 0 ? xstrndup(start, length) : NULL;
}
