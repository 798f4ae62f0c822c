#include "profile/function_pattern.h"

#include <regex.h>
#include <string.h>

#include "util/text.h"

static bool matches_with_any_scope(const char *pattern, const char *name)
{
    for (const char *at = name; at; at = strpbrk(at, ".:/")) {
        at += strspn(at, ".:/");
        if (text_matches(pattern, at))
            return true;
    }
    return text_matches(pattern, name);
}

/* An overload is also known without its arguments. */
static bool names_function(const char *pattern, const char *name)
{
    const char *rest = text_after(name, pattern);

    return (rest && *rest == '(') || matches_with_any_scope(pattern, name);
}

static bool mark_by_expression(const char *pattern, const struct dataset_function *functions,
                               size_t count, bool *matches)
{
    bool has_matched = false;
    regex_t expression;

    if ((!strpbrk(pattern, "^$|\\") && !strstr(pattern, ".*")) ||
        regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    for (size_t f = 0; f < count; f++)
        if (regexec(&expression, functions[f].name, 0, NULL, 0) == 0)
            has_matched = matches[f] = true;
    regfree(&expression);
    return has_matched;
}

bool function_pattern_mark(const char *pattern, const struct dataset_function *functions,
                           size_t count, bool *matches)
{
    bool has_matched = false;

    for (size_t f = 0; f < count; f++)
        if (names_function(pattern, functions[f].name))
            has_matched = matches[f] = true;
    return has_matched || mark_by_expression(pattern, functions, count, matches);
}

const char *function_pattern_rename(const char *pattern, const char *replacement, const char *name,
                                    struct arena *arena)
{
    const char *first_star = strchr(pattern, '*');
    const char *repeat = strrchr(replacement, '*');

    if (!text_matches(pattern, name))
        return NULL;
    /* Go's "(*T).Method" has a star of its own. */
    if (!first_star || !repeat || text_equal(pattern, name))
        return replacement;

    size_t head = (size_t)(first_star - pattern);
    size_t tail = strlen(strrchr(pattern, '*') + 1);

    return arena_printf(arena, "%.*s%.*s%s", (int)(repeat - replacement), replacement,
                        (int)(strlen(name) - head - tail), name + head, repeat + 1);
}
