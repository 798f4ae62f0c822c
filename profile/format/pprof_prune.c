#include "profile/format/pprof_prune.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "util/buffer.h"
#include "util/text.h"

enum { LONGEST_PATTERN = 4096, MOST_PLUSES = 8 };

/* Counted repeats, stacked `+` and back-references can make regcomp() take all memory or time. */
static bool is_tame(const char *pattern)
{
    size_t pluses = 0;

    for (const char *at = pattern; *at; at++) {
        pluses += *at == '+';
        if (*at == '{' || (*at == '\\' && isdigit((unsigned char)at[1])))
            return false;
    }
    return pluses <= MOST_PLUSES && strlen(pattern) <= LONGEST_PATTERN;
}

static bool compile(regex_t *regex, const char *pattern)
{
    AUTO_BUFFER posix = {0};

    buffer_add_text(&posix, "^(");
    for (const char *at = pattern; *at; at++) {
        buffer_add_char(&posix, *at);
        if (text_starts_with(at, "(?:"))
            at += strlen("?:");
    }
    buffer_add_text(&posix, ")$");
    return is_tame(pattern) && regcomp(regex, posix.data, REG_EXTENDED | REG_NOSUB) == 0;
}

/* pprof matches a name without its argument list. */
static char *without_arguments(const char *name)
{
    const char *at = name;

    while (*(at = strchrnul(at, '('))) {
        if (!text_starts_with(at, "(anonymous namespace)") &&
            !(text_starts_with(at, "()") && at > name && at[-1] == 'r'))
            break;
        at++;
    }
    return xstrndup(name, (size_t)(at - name));
}

static void cut_stacks(struct profile *profile, const regex_t *drop, const regex_t *keep)
{
    AUTO_FREE bool *is_dropped = xcalloc(profile->function_count, sizeof(bool));

    for (size_t f = 0; f < profile->function_count; f++) {
        AUTO_FREE char *name = without_arguments(profile->functions[f].name);

        is_dropped[f] =
            *name && regexec(drop, name, 0, NULL, 0) == 0 && regexec(keep, name, 0, NULL, 0) != 0;
    }
    for (size_t s = 0; s < profile->sample_count; s++) {
        struct profile_sample *sample = &profile->samples[s];
        bool is_below_user_code = false;

        for (uint32_t i = 0; i < sample->depth; i++) {
            if (!is_dropped[profile->frames[sample->frames[i]].function])
                is_below_user_code = true;
            else if (is_below_user_code)
                sample->depth = i;
        }
    }
}

void pprof_prune(struct profile *profile, const char *drop, const char *keep)
{
    regex_t dropped;
    regex_t kept;
    bool has_dropped = compile(&dropped, drop);
    bool has_kept = compile(&kept, keep);

    if (has_dropped && has_kept)
        cut_stacks(profile, &dropped, &kept);
    else
        strlist_add(&profile->warnings, "its drop_frames pattern is not understood, so all frames "
                                        "are kept");
    if (has_dropped)
        regfree(&dropped);
    if (has_kept)
        regfree(&kept);
}
