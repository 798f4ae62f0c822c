#include "util/escape.h"

#include <string.h>

#include "util/secret.h"
#include "util/text.h"

void escape_add_line(struct buffer *out, const char *text)
{
    AUTO_BUFFER redacted = {0};

    secret_add_redacted(&redacted, text);
    text_add_printable(out, buffer_text(&redacted), redacted.length);
}

void escape_add_json_text(struct buffer *out, const char *json)
{
    for (size_t at = 0, length = strlen(json); at < length;) {
        uint32_t code = 0;
        size_t size = text_decode_utf8(json + at, length - at, &code);
        bool ends_command = code == '[' && at >= 2 && text_starts_with(json + at - 2, "##");

        if (ends_command || (code >= 0x7F && code <= 0xFFFF))
            buffer_printf(out, "\\u%04x", code);
        else
            buffer_add(out, json + at, size);
        at += size;
    }
}

void escape_add_json(struct buffer *out, const json_t *value)
{
    AUTO_BUFFER document = {0};

    json_add_document(&document, value);
    escape_add_json_text(out, document.data);
}
