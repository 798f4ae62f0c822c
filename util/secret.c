#include "util/secret.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/patterns.h"
#include "util/strlist.h"
#include "util/text.h"

/* Masking a shorter value would garble ordinary words. */
enum { SHORTEST_MASKED = 6 };

static const char *const known_names[] = {
    "PROFDUEL_TOKEN",
    "PROFDUEL_*_TOKEN",
    "PROFDUEL_*_PASSWORD",
    "PROFDUEL_*_SECRET",
    "PROFDUEL_*_KEY",
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "INPUT_*TOKEN",
    "ACTIONS_*_TOKEN",
    "GITLAB_TOKEN",
    "CI_*_TOKEN",
    "CI_*_PASSWORD",
    "CI_JOB_JWT*",
    "CI_REPOSITORY_URL",
    "GITEA_TOKEN",
    "FORGEJO_TOKEN",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    NULL,
};

static struct strlist registered_names;
static struct strlist registered_values;
static struct strlist moved_entries;

const char *secret_from_environment(const char *name)
{
    strlist_addf_once(&registered_names, "%s", name);
    secret_hide_from_proc();

    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

void secret_register_value(const char *value)
{
    strlist_addf_once(&registered_values, "%s", value);
}

bool secret_is_entry(const char *entry)
{
    AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));

    return patterns_match(known_names, name) || strlist_has(&registered_names, name);
}

void secret_hide_from_proc(void)
{
    for (char **entry = environ; *entry; entry++) {
        char *equals = strchr(*entry, '=');

        if (!equals || !secret_is_entry(*entry) || strlist_has(&moved_entries, *entry))
            continue;
        secret_register_value(equals + 1);
        strlist_add(&moved_entries, *entry);
        *entry = moved_entries.items[moved_entries.count - 1];
        memset(equals + 1, '*', strlen(equals + 1));
    }
}

static size_t secret_length_at(const char *text)
{
    size_t longest = 0;

    for (size_t i = 0; i < registered_values.count; i++)
        if (text_starts_with(text, registered_values.items[i]))
            longest = MAX_OF(longest, strlen(registered_values.items[i]));
    return longest >= SHORTEST_MASKED ? longest : 0;
}

void secret_add_redacted(struct buffer *out, const char *text)
{
    for (const char *at = text; *at;) {
        size_t hidden = secret_length_at(at);

        if (at - text >= 3 && memcmp(at - 3, "://", 3) == 0) {
            const char *user_end = memrchr(at, '@', strcspn(at, "/ \n'\""));

            hidden = user_end ? (size_t)(user_end - at) : hidden;
        }
        if (hidden)
            buffer_add_text(out, "***");
        else
            buffer_add_char(out, *at);
        at += hidden ? hidden : 1;
    }
}
