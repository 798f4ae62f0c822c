#include "gate/setup/templates.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/json.h"
#include "util/text.h"

const char *template_text(const char *name)
{
    const struct template_file *file = template_files;

    while (file->name && !text_equal(file->name, name))
        file++;
    assert(file->name);
    return (const char *)file->text;
}

void template_replace(struct buffer *text, const char *old, const char *replacement)
{
    AUTO_FREE char *before = buffer_detach(text);
    const char *rest = before;

    for (const char *found; (found = strstr(rest, old)); rest = found + strlen(old)) {
        buffer_add(text, rest, (size_t)(found - rest));
        buffer_add_text(text, replacement);
    }
    buffer_add_text(text, rest);
}

static bool is_plain_scalar(const char *text)
{
    if (!isalpha((unsigned char)*text) && *text != '.' && *text != '/')
        return false;
    for (const char *at = text; *at; at++)
        if (!isprint((unsigned char)*at))
            return false;
    return !strstr(text, ": ") && !strstr(text, " #") && !strchr(": ", text[strlen(text) - 1]);
}

void template_add_scalar(struct buffer *out, const char *text)
{
    json_auto_t *string = json_from_text(text);
    /* A JSON string is YAML too. */
    AUTO_FREE char *quoted = json_dumps(string, JSON_ENCODE_ANY);

    buffer_add_text(out, is_plain_scalar(text) ? text : quoted);
}
