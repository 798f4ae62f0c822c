#include "replay/load/operation_count.h"

#include <ctype.h>
#include <regex.h>

/* More is no count, and the limit keeps the sums far from overflow. */
#define LARGEST_COUNT ((size_t)1e12)

static const struct summary_format {
    const char *total;
    const char *failed; /* NULL if the generator exits with an error instead */
    bool counts_failed_apart;
} summary_formats[] = {
    /* wrk */
    {"^ *([0-9]+) requests in [0-9.]+[a-z]+, .* read", "^ *Non-2xx or 3xx responses: ([0-9]+)"},
    /* k6 */
    {"^ *http_reqs\\.*: +([0-9]+) ", "http_req_failed\\.*: +[0-9.]+%[^0-9]+([0-9]+)"},
    /* hey */
    {"^ *\\[[0-9]{3}\\][[:blank:]]+([0-9]+) responses",
     "^ *\\[[45][0-9]{2}\\][[:blank:]]+([0-9]+) responses"},
    /* ab */
    {"^Complete requests: +([0-9]+)", "^Non-2xx responses: +([0-9]+)"},
    /* h2load */
    {"^requests: .* ([0-9]+) done,", "^requests: .* ([0-9]+) failed,"},
    /* pgbench */
    {"^number of transactions actually processed: ([0-9]+)",
     "^number of failed transactions: ([0-9]+)", .counts_failed_apart = true},
    /* redis-benchmark */
    {"^ *([0-9]+) requests completed in ", NULL},
};

int operation_count_check_pattern(const char *pattern, struct error *err)
{
    regex_t regex;
    int code = regcomp(&regex, pattern, REG_EXTENDED);

    if (code != 0) {
        char reason[128];

        regerror(code, &regex, reason, sizeof(reason));
        return error_set(err, "'%s' is not a regular expression: %s", pattern, reason);
    }

    size_t groups = regex.re_nsub;

    regfree(&regex);
    if (groups == 0)
        return error_set(err, "'%s' needs a group around the number, as in '([0-9]+) jobs done'",
                         pattern);
    return 0;
}

/* Separators of thousands are skipped, and a fraction is dropped. */
static size_t parse_number(const char *text, regmatch_t group)
{
    size_t number = 0;

    for (regoff_t at = group.rm_so; at < group.rm_eo && text[at] != '.'; at++)
        if (isdigit((unsigned char)text[at]))
            number = MIN_OF(10 * number + (size_t)(text[at] - '0'), LARGEST_COUNT);
    return number;
}

static bool sum_matches(const char *text, const char *pattern, size_t *sum)
{
    regex_t regex;
    regmatch_t groups[2];
    int flags = 0;

    *sum = 0;
    if (!pattern || regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE) != 0)
        return false;
    while (*text && regexec(&regex, text, ARRAY_LEN(groups), groups, flags) == 0) {
        *sum += parse_number(text, groups[1]);
        text += MAX_OF(groups[0].rm_eo, 1);
        flags = REG_NOTBOL;
    }
    regfree(&regex);
    return flags != 0;
}

bool operation_count_read(struct operation_count *count, const char *output, const char *pattern)
{
    *count = (struct operation_count){0};
    if (pattern)
        return sum_matches(output, pattern, &count->total);
    for (size_t i = 0; i < ARRAY_LEN(summary_formats); i++) {
        if (sum_matches(output, summary_formats[i].total, &count->total)) {
            sum_matches(output, summary_formats[i].failed, &count->failed);
            count->total += summary_formats[i].counts_failed_apart ? count->failed : 0;
            return true;
        }
    }
    return false;
}
