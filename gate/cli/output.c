#include "gate/cli/output.h"

#include <stdio.h>
#include <string.h>

#include "util/secret.h"
#include "util/text.h"

const struct option output_flags[] = {
    {.name = "format",
     .type = OPTION_CHOICE,
     .placeholder = "FORMAT",
     .fallback = "text",
     .choices = (const char *const[]){"text", "json", NULL},
     .help = "What goes to stdout",
     .example = "json"},
    {0},
};

void output_add_text(struct buffer *out, const char *text)
{
    AUTO_BUFFER redacted = {0};

    secret_add_redacted(&redacted, text);
    text_add_printable(out, buffer_text(&redacted), redacted.length);
}

static void add_escaped(struct buffer *out, const char *json)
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

void output_add_json(struct buffer *out, const json_t *value)
{
    AUTO_BUFFER document = {0};

    json_add_document(&document, value);
    add_escaped(out, document.data);
}

void output_print_json_part(const json_t *value, size_t flags)
{
    AUTO_FREE char *json = json_dumps(value, flags);
    AUTO_BUFFER text = {0};

    add_escaped(&text, json ? json : "");
    fputs(buffer_text(&text), stdout);
}

void output_print_json(json_t *document)
{
    AUTO_BUFFER text = {0};

    output_add_json(&text, document);
    fputs(buffer_text(&text), stdout);
    json_decref(document);
}
