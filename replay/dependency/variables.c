#include "replay/dependency/variables.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/secret.h"
#include "util/text.h"

/* The name in the reference at `text`, which the caller frees; or NULL if there is none. */
static char *parse_reference(const char *text, size_t *length)
{
    if (text[0] != '$')
        return NULL;

    bool has_braces = text[1] == '{';
    const char *name = text + 1 + has_braces;
    size_t size = 0;

    while (isalnum((unsigned char)name[size]) || name[size] == '_')
        size++;
    *length = 1 + size + 2 * (size_t)has_braces;
    return size > 0 && (!has_braces || name[size] == '}') ? xstrndup(name, size) : NULL;
}

static int add_from_environment(struct buffer *out, const char *name, struct error *err)
{
    const char *value = getenv(name);

    if (secret_is_entry(name)) {
        error_set(err, "its 'url' takes %s, which is kept from the commands of a change", name);
        return error_hint(err, "the service gets the URL, so use a password that is for tests "
                               "only, in a variable of another name");
    }
    if (!value || !*value)
        return error_set(err, "its 'url' takes the variable %s, which is not set", name);
    /* What follows the colon after the user's name, or ends the URL, is a password or a port. */
    if (strstr(buffer_text(out), "://") && text_ends_with(buffer_text(out), ":"))
        text_add_url_encoded(out, value, "");
    else
        buffer_add_text(out, value);
    return 0;
}

int variables_expand_url(struct buffer *out, const char *url, bool has_run, struct error *err)
{
    while (*url) {
        size_t length = 0;
        AUTO_FREE char *name = parse_reference(url, &length);

        if (!name)
            buffer_add_char(out, *url);
        else if (!(has_run && text_equal(name, "PORT")) && add_from_environment(out, name, err) < 0)
            return -1;
        url += name ? length : 1;
    }
    return 0;
}

void variables_add(struct strlist *environment, const char *env, const struct strlist *templates,
                   const struct address *address)
{
    AUTO_FREE char *url = address_url(address);
    AUTO_FREE char *port = xasprintf("%d", address->port);
    const char *const parts[][2] = {
        {"URL", url},
        {"HOST", address->host},
        {"PORT", port},
        {"DATABASE", address->path},
        {"USER", address->user},
        {"PASSWORD", address->password},
    };

    if (env)
        strlist_addf(environment, "%s=%s", env, url);
    for (size_t i = 0; i + 1 < templates->count; i += 2) {
        struct buffer entry = {0};

        buffer_printf(&entry, "%s=", templates->items[i]);
        for (const char *at = templates->items[i + 1]; *at;) {
            size_t length = 0;
            AUTO_FREE char *name = parse_reference(at, &length);
            const char *value = NULL;

            for (size_t part = 0; part < ARRAY_LEN(parts); part++)
                if (text_equal(parts[part][0], name))
                    value = parts[part][1];
            buffer_add(&entry, value ? value : at, value ? strlen(value) : 1);
            at += value ? length : 1;
        }
        strlist_take(environment, buffer_detach(&entry));
    }
}
