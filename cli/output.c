#include "cli/output.h"

#include <stdio.h>

#include "util/alloc.h"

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

void output_print_json_part(const json_t *value, size_t flags)
{
    AUTO_FREE char *json = json_dumps(value, flags);
    AUTO_BUFFER text = {0};

    escape_add_json_text(&text, json ? json : "");
    fputs(buffer_text(&text), stdout);
}

void output_print_json(json_t *document)
{
    AUTO_BUFFER text = {0};

    escape_add_json(&text, document);
    fputs(buffer_text(&text), stdout);
    json_decref(document);
}
