#include "replay/traffic/filter.h"

#include <ctype.h>
#include <string.h>

#include "util/text.h"

static bool matches_any(const struct strlist *patterns, const char *text)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (text_matches(patterns->items[i], text))
            return true;
    return false;
}

static char *lower_case(const char *text)
{
    char *lower = xstrdup(text);

    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

static bool matches_any_case(const struct strlist *patterns, const char *text)
{
    AUTO_FREE char *lower = lower_case(text);

    for (size_t i = 0; i < patterns->count; i++) {
        AUTO_FREE char *pattern = lower_case(patterns->items[i]);

        if (text_matches(pattern, lower))
            return true;
    }
    return false;
}

static bool matches_host(const struct strlist *patterns, const char *host)
{
    const char *colon = strrchr(host, ':');
    AUTO_FREE char *name = xstrndup(host, colon ? (size_t)(colon - host) : strlen(host));

    return matches_any_case(patterns, host) || matches_any_case(patterns, name);
}

const char *filter_exclusion(const struct request_filter *filter, const struct request *request)
{
    if (filter->hosts.count > 0 && request->host && !matches_host(&filter->hosts, request->host))
        return "another host";
    if (filter->methods.count > 0 && !matches_any_case(&filter->methods, request->method))
        return "another method";

    AUTO_FREE char *path = xstrndup(request->target, strcspn(request->target, "?"));

    if (filter->paths.count > 0 && !matches_any(&filter->paths, path))
        return "another path";
    return matches_any(&filter->excluded_paths, path) ? "excluded path" : NULL;
}
