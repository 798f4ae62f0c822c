#include "replay/traffic/route.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_NAMES_IN_ONE_PLACE = 50,
    MOST_PREFIXES = 50000,
    MOST_SEGMENTS = 12,
    LONGEST_NAME = 48,
    LONGEST_EXTENSION = 6,
    DIGITS_OF_AN_ID = 3,
    LENGTH_OF_A_TOKEN = 16,
};

bool route_matches(const char *pattern, const char *path)
{
    while (*pattern) {
        if (strcmp(pattern, "*") == 0)
            return true;
        if (*pattern == '{' && strchr(pattern, '}')) {
            size_t length = strcspn(path, "/?");

            pattern = strchr(pattern, '}') + 1;
            /* As in "{name}.png". */
            size_t suffix = strcspn(pattern, "/");

            if (length <= suffix)
                return false;
            path += length - suffix;
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    return *path == '\0' || *path == '?';
}

/* Names such as "v2", "oauth2" and "base64" stay. */
static bool looks_like_id(const char *segment, size_t length)
{
    size_t digits = 0;
    size_t letters = 0;

    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)segment[i];

        if (!isalnum(byte) && !strchr("-_.~:$", byte))
            return true;
        digits += isdigit(byte) != 0;
        letters += isalpha(byte) != 0;
    }
    if (digits == 0)
        return length > LONGEST_NAME;
    return letters == 0 || digits >= DIGITS_OF_AN_ID || (length >= LENGTH_OF_A_TOKEN && digits > 1);
}

static size_t length_without_extension(const char *segment, size_t length)
{
    const char *dot = memrchr(segment, '.', length);
    size_t stem = dot ? (size_t)(dot - segment) : 0;

    if (stem == 0 || length - stem > LONGEST_EXTENSION || !isalpha((unsigned char)dot[1]))
        return length;
    for (size_t i = stem + 1; i < length; i++)
        if (!isalnum((unsigned char)segment[i]))
            return length;
    return stem;
}

/* INTERN_ABSENT once the table is full. */
static uint32_t find_prefix(struct router *router, const char *prefix, size_t length)
{
    size_t count = router->prefixes.count;

    if (count >= MOST_PREFIXES)
        return intern_find(&router->prefixes, prefix, length);

    uint32_t number = intern_add(&router->prefixes, prefix, length);

    if (number == count)
        *ARRAY_PUSH(router->child_counts, count, router->capacity) = 0;
    return number;
}

/* Appends the segment to the path that starts at `start`, unless its place holds ids. */
static bool add_name(struct router *router, struct buffer *route, size_t start, const char *segment,
                     size_t length)
{
    uint32_t place = find_prefix(router, route->data + start, route->length - start);
    size_t known = router->prefixes.count;

    if (place == INTERN_ABSENT || router->child_counts[place] > MOST_NAMES_IN_ONE_PLACE)
        return false;
    buffer_add(route, segment, length);
    if (find_prefix(router, route->data + start, route->length - start) == known &&
        ++router->child_counts[place] > MOST_NAMES_IN_ONE_PLACE)
        router->crowded_count++;
    return true;
}

static void fold_path(struct router *router, const char *path, struct buffer *route)
{
    size_t start = route->length;

    for (int depth = 0; *path == '/'; depth++) {
        const char *segment = path + 1;
        size_t length = strcspn(segment, "/?#;");
        size_t stem = length_without_extension(segment, length);

        buffer_add_char(route, '/');
        if (depth == MOST_SEGMENTS) {
            buffer_add_char(route, '*');
            return;
        }
        if (length > 0 &&
            (looks_like_id(segment, stem) || !add_name(router, route, start, segment, length))) {
            buffer_add_text(route, "{id}");
            if (!memchr(segment, '@', length))
                buffer_add(route, segment + stem, length - stem);
        }
        path = segment + strcspn(segment, "/?#");
    }
}

void router_learn(struct router *router, const char *method, const char *target,
                  struct buffer *route)
{
    buffer_add_text(route, method);
    buffer_add_char(route, ' ');
    for (size_t i = 0; router->patterns && i < router->patterns->count; i++) {
        if (route_matches(router->patterns->items[i], target)) {
            buffer_add_text(route, router->patterns->items[i]);
            return;
        }
    }
    fold_path(router, target, route);
}

void router_release(struct router *router)
{
    intern_release(&router->prefixes);
    free(router->child_counts);
}
