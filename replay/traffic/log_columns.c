/* The W3C extended log format of IIS, CloudFront and Tomcat, whose #Fields line names the columns.
 */
#include <ctype.h>
#include <string.h>

#include "replay/traffic/access_log.h"
#include "replay/traffic/encoding.h"
#include "util/text.h"

enum { MOST_COLUMNS = 128 };

/* What a file has when its first lines were cut off. */
static const char *const cloudfront_columns[] = {
    "date",           "time",         "x-edge-location", "sc-bytes",           "c-ip",
    "cs-method",      "cs(Host)",     "cs-uri-stem",     "sc-status",          "cs(Referer)",
    "cs(User-Agent)", "cs-uri-query", "cs(Cookie)",      "x-edge-result-type", "x-edge-request-id",
    "x-host-header",
};
static const char *const iis_columns[] = {
    "date",         "time",
    "s-ip",         "cs-method",
    "cs-uri-stem",  "cs-uri-query",
    "s-port",       "cs-username",
    "c-ip",         "cs(User-Agent)",
    "cs(Referer)",  "sc-status",
    "sc-substatus", "sc-win32-status",
    "time-taken",
};

bool log_take_directive(struct log_columns *columns, const char *line, size_t length)
{
    if (length == 0 || *line != '#')
        return false;

    AUTO_FREE char *directive = xstrndup(line, length);

    if (text_starts_with(directive, "#Software:"))
        columns->is_iis = strstr(directive, "Internet Information");
    if (!text_starts_with(directive, "#Fields:"))
        return true;
    strlist_release(&columns->names);
    for (char *rest = directive + strlen("#Fields:"); rest;) {
        const char *name = strsep(&rest, " \t");

        if (*name && columns->names.count < MOST_COLUMNS)
            strlist_add(&columns->names, name);
    }
    return true;
}

static size_t split(char *values[static MOST_COLUMNS], char *rest)
{
    const char *separator = strchr(rest, '\t') ? "\t" : " ";
    size_t count = 0;

    while (rest && count < MOST_COLUMNS) {
        char *closer = *rest == '"' ? strchr(rest + 1, '"') : NULL;

        values[count++] = closer ? rest + 1 : rest;
        if (closer) {
            *closer = '\0';
            rest = closer + 1;
        }
        strsep(&rest, separator);
    }
    return count;
}

/* CloudFront encodes what the client had encoded once more, so that "%20" reads "%2520". */
static const char *from_cloudfront(const char *name, const char *value, struct arena *arena)
{
    AUTO_BUFFER once = {0};
    AUTO_BUFFER plain = {0};

    for (const char *at = value; *at; at++) {
        buffer_add_char(&once, *at);
        if (text_starts_with(at, "%25") && isxdigit((unsigned char)at[3]) &&
            isxdigit((unsigned char)at[4]))
            at += strlen("25");
    }
    if (strcmp(name, "cs(User-Agent)") != 0 && strcmp(name, "cs(Cookie)") != 0)
        return arena_strdup(arena, buffer_text(&once));
    if (strcmp(name, "cs(Cookie)") == 0)
        percent_decode(&plain, value, strlen(value));
    else
        percent_decode(&plain, buffer_text(&once), once.length);
    return arena_strdup(arena, buffer_text(&plain));
}

/* IIS logs the path decoded, and writes "+" for a space there and in headers. */
static const char *from_iis(const char *name, char *value, struct arena *arena)
{
    bool is_path = strcmp(name, "cs-uri-stem") == 0;
    bool is_agent = strcmp(name, "cs(User-Agent)") == 0;
    bool is_cookie = strcmp(name, "cs(Cookie)") == 0;
    AUTO_BUFFER path = {0};

    for (char *at = value; *at; at++)
        if (*at == '+' && (is_path || is_agent || (is_cookie && at > value && at[-1] == ';')))
            *at = ' ';
    if (!is_path)
        return value;
    text_add_url_encoded(&path, value, "/!$&'()*,;=:@%");
    return arena_strdup(arena, buffer_text(&path));
}

static bool has_name(const char *const *names, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

bool log_parse_columns(struct log_entry *entry, const struct log_columns *columns, const char *line,
                       size_t length, struct arena *arena)
{
    enum { IIS_METHOD = 3, CLOUDFRONT_METHOD = 5 };
    const char *const *names = (const char *const *)columns->names.items;
    size_t name_count = columns->names.count;
    char *values[MOST_COLUMNS];

    if (name_count == 0 && (length < strlen("2000-01-01 00") || line[4] != '-' ||
                            !isspace((unsigned char)line[strlen("2000-01-01")])))
        return false;

    size_t count = split(values, arena_strndup(arena, line, length));

    if (name_count == 0 && count == ARRAY_LEN(iis_columns) &&
        method_is_standard(values[IIS_METHOD])) {
        names = iis_columns;
        name_count = count;
    } else if (name_count == 0 && count >= ARRAY_LEN(cloudfront_columns) &&
               method_is_standard(values[CLOUDFRONT_METHOD])) {
        names = cloudfront_columns;
        name_count = ARRAY_LEN(cloudfront_columns);
    }
    if (name_count == 0 || count < name_count)
        return false;

    bool is_cloudfront = has_name(names, name_count, "x-edge-location");
    bool is_iis = columns->is_iis || names == iis_columns;
    struct raw_value object = {.kind = RAW_OBJECT};

    for (size_t i = 0; i < name_count; i++)
        raw_add_member(&object, names[i],
                       is_cloudfront ? from_cloudfront(names[i], values[i], arena)
                       : is_iis      ? from_iis(names[i], values[i], arena)
                                     : values[i],
                       arena);
    return log_parse_named(entry, &object, arena);
}
