#include "gate/git/path_pattern.h"

#include <fnmatch.h>
#include <string.h>

#include "util/text.h"

/* A pattern with more expansions is taken to match, so that the change is measured. */
enum { MOST_EXPANSIONS = 4096 };

/* Adds a pattern for each alternative in the first innermost braces. False if there are none. */
static bool expand_braces(const char *pattern, struct strlist *patterns)
{
    const char *close = strchr(pattern, '}');
    const char *open = close ? memrchr(pattern, '{', (size_t)(close - pattern)) : NULL;

    if (!open)
        return false;
    for (const char *word = open + 1; word <= close; word += strcspn(word, ",}") + 1)
        strlist_addf(patterns, "%.*s%.*s%s", (int)(open - pattern), pattern,
                     (int)strcspn(word, ",}"), word, close + 1);
    return true;
}

/* Adds the pattern with no folder, and with some, in place of its first two stars and slash. */
static bool expand_folders(const char *pattern, struct strlist *patterns)
{
    const char *stars = strstr(pattern, "**/");

    if (!stars)
        return false;
    strlist_addf(patterns, "%.*s%s", (int)(stars - pattern), pattern, stars + strlen("**/"));
    strlist_addf(patterns, "%.*s%s", (int)(stars - pattern), pattern, stars + 1);
    return true;
}

bool path_pattern_matches_any(const char *pattern, const struct strlist *paths)
{
    AUTO_STRLIST patterns = {0};

    /* Names such as "app/[id]" are meant as they stand. */
    for (size_t i = 0; i < paths->count; i++) {
        const char *rest = text_after(paths->items[i], pattern);

        if (text_equal(pattern, ".") || (rest && (!*rest || *rest == '/')))
            return true;
    }
    strlist_add(&patterns, pattern);
    for (size_t next = 0; next < patterns.count; next++) {
        const char *plain = patterns.items[next];

        if (patterns.count > MOST_EXPANSIONS)
            return true;
        if (expand_braces(plain, &patterns) || expand_folders(plain, &patterns))
            continue;
        for (size_t i = 0; i < paths->count; i++)
            if (fnmatch(plain, paths->items[i], FNM_LEADING_DIR) == 0)
                return true;
    }
    return false;
}
