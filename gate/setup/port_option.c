#include "gate/setup/port_option.h"

#include <regex.h>

#include "util/alloc.h"
#include "util/clock.h"
#include "util/process.h"

/* A program that does not know the flag may start to serve. */
#define HELP_TIMEOUT_NS (5 * NS_PER_SECOND)
#define BEFORE "(^|[[:space:][|,])"
#define AFTER "([]= ,\t|]|$)"

/* The surest first. The second group is the option. */
static const struct {
    const char *pattern;
    const char *value;
} spellings[] = {
    {BEFORE "(--?(http-|listen-|server-)?port)" AFTER, "$PORT"},
    {BEFORE "(--?(http|listen|bind|addr|address|(http|listen|web\\.listen)-addr(ess)?))" AFTER,
     "127.0.0.1:$PORT"},
    {BEFORE "(-p)[ \t][^-]{0,24}port", "$PORT"},
};

static char *find_option(const char *help)
{
    char *words = NULL;

    for (size_t i = 0; i < ARRAY_LEN(spellings) && !words; i++) {
        regmatch_t groups[3];
        regex_t compiled;

        if (regcomp(&compiled, spellings[i].pattern, REG_EXTENDED | REG_NEWLINE | REG_ICASE) != 0)
            continue;
        if (regexec(&compiled, help, ARRAY_LEN(groups), groups, 0) == 0)
            words = xasprintf("%.*s %s", (int)(groups[2].rm_eo - groups[2].rm_so),
                              help + groups[2].rm_so, spellings[i].value);
        regfree(&compiled);
    }
    return words;
}

char *port_option_find(const char *command, const char *folder)
{
    /* Many programs print their usage as an error. */
    AUTO_FREE char *script = xasprintf("%s --help 2>&1 || true", command);
    struct process_spec spec = {.script = script, .folder = folder};
    AUTO_BUFFER help = {0};
    struct error ignored;

    if (process_run(&spec, HELP_TIMEOUT_NS, &help, &ignored) < 0)
        return NULL;
    return find_option(buffer_text(&help));
}
