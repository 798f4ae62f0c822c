/* Log lines of name and value pairs: logfmt, as Heroku's router writes it, and LTSV. */
#include <string.h>

#include "replay/traffic/access_log.h"

enum { MOST_PAIRS = 128 };

/* Ends the value with a NUL, undoes its escapes, and gives what follows it. */
static char *cut_quoted(char *value)
{
    char *in = value;

    for (; *in && *in != '"'; in++) {
        in += *in == '\\' && (in[1] == '"' || in[1] == '\\');
        *value++ = *in;
    }
    in += *in == '"';
    *value = '\0';
    return in;
}

bool log_parse_pairs(struct log_entry *entry, const char *line, size_t length, struct arena *arena)
{
    char *rest = arena_strndup(arena, line, length);
    const char *colon = rest + strcspn(rest, ":= \t");
    bool is_ltsv = *colon == ':' && strchr(rest, '\t');
    struct raw_value object = {.kind = RAW_OBJECT};

    for (size_t count = 0; rest && *rest && count < MOST_PAIRS; count++) {
        char *name = rest;
        char *value = name + strcspn(name, is_ltsv ? ":\t" : "= ");
        bool has_value = *value == (is_ltsv ? ':' : '=');

        if (has_value) {
            *value++ = '\0';
            rest = value;
        }
        if (has_value && !is_ltsv && *value == '"')
            rest = cut_quoted(++value);
        else
            strsep(&rest, is_ltsv ? "\t" : " ");
        if (has_value)
            raw_add_member(&object, name, value, arena);
    }
    /* Any program's messages may have such pairs, so only a whole request counts. */
    return log_parse_named(entry, &object, arena) && entry->request.method && entry->request.target;
}
