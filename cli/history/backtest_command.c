#include <math.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/console.h"
#include "cli/history/commit_check_flags.h"
#include "cli/output.h"
#include "gate/history/backtest.h"
#include "util/clock.h"
#include "util/text.h"
#include "util/units.h"

struct backtest_flags {
    struct backtest_options backtest;
    enum output_format format;
};

static int check_last(const char *text, struct error *err)
{
    int64_t count = 0;

    if (units_parse_count(text, &count, err) < 0)
        return -1;
    return count > 0 ? 0 : error_set(err, "a backtest needs at least one commit");
}

#define FIELD(name) .offset = offsetof(struct backtest_flags, backtest.name)

static const struct option flags[] = {
    {.name = "last",
     .type = OPTION_COUNT,
     FIELD(last),
     .placeholder = "N",
     .check = check_last,
     .help = "Check this many commits, up to HEAD; 20 unless commits are named",
     .example = "50"},
    {.name = "reverse",
     .type = OPTION_FLAG,
     FIELD(is_reversed),
     .help =
         "Check each commit undone, to see whether the gate would catch the loss of a speed-up"},
    {.name = "out",
     .letter = 'o',
     .type = OPTION_TEXT,
     FIELD(out),
     .placeholder = "DIR",
     .help = "Keep each commit's recording and reports here, and not in the cache",
     .example = "backtest"},
    {.type = OPTION_GROUP, FIELD(check), .children = commit_check_flags},
    {.name = "restart",
     .type = OPTION_FLAG,
     FIELD(restarts),
     .help = "Also check the commits that an earlier run gave a verdict"},
    {.type = OPTION_GROUP, FIELD(check.policy), .children = policy_flags},
    {.type = OPTION_GROUP,
     .offset = offsetof(struct backtest_flags, format),
     .children = output_flags},
    {0},
};

static struct short_text seconds_text(double seconds)
{
    return units_duration(seconds * NS_PER_SECOND);
}

static void print_entry(const struct backtest_entry *entry)
{
    AUTO_FREE char *change =
        isnan(entry->change) ? xstrdup("") : xasprintf("%+.1f%%", 100 * entry->change);
    const char *cause = entry->function ? entry->function : entry->route;

    console_say("%.*s  %-12s %8s %5.0f s  %s", SHORT_ID_LENGTH, entry->commit->id.hex,
                backtest_outcome_names[entry->outcome], change, entry->seconds,
                entry->commit->subject);
    if (!text_equal(entry->against.hex, entry->commit->parent.hex))
        console_say("    compared with %.*s, since its parent does not build", SHORT_ID_LENGTH,
                    entry->against.hex);
    if (entry->type)
        console_say("    %s rose in %s", entry->type, cause ? cause : "the whole service");
    if (entry->reason)
        console_say("    %s", entry->reason);
    /* A run takes long, and its output is often a file that someone follows. */
    fflush(stdout);
}

static void print_summary(const struct backtest *backtest)
{
    const size_t *counts = backtest->counts;
    size_t unjudged = backtest->count - backtest->verdict_count;

    console_say("%s", "");
    console_say("Of %zu commit%s with a verdict, %zu failed (%s), %zu passed and %zu %s "
                "inconclusive.",
                backtest->verdict_count, text_plural(backtest->verdict_count),
                counts[BACKTEST_REGRESSION], units_percent(backtest_failure_rate(backtest)).text,
                counts[BACKTEST_PASS], counts[BACKTEST_INCONCLUSIVE],
                counts[BACKTEST_INCONCLUSIVE] == 1 ? "was" : "were");
    if (unjudged)
        console_say("%zu more got no verdict: %zu did not build, and %zu ended in an error.",
                    unjudged, counts[BACKTEST_UNBUILT], counts[BACKTEST_ERROR]);
    if (!isnan(backtest->median_measuring_seconds))
        console_say("It took %s in all, and a median of %s of measuring for a commit.",
                    seconds_text(backtest->seconds).text,
                    seconds_text(backtest->median_measuring_seconds).text);
    console_say("Each commit's reports are under %s.", backtest->folder);
}

static int run(struct invocation *call, struct error *err)
{
    struct backtest_flags *given = call->options;
    struct backtest_options *options = &given->backtest;
    struct backtest backtest;

    options->ranges = &call->operands.words;
    if (options->last && options->ranges->count)
        return error_set(err, "give either --last or commits, and not both");
    if (given->format == OUTPUT_TEXT)
        options->on_entry = print_entry;
    interrupt_catch();

    int status = backtest_run(options, &backtest, err);

    console_end_progress();
    if (status == 0 && given->format == OUTPUT_JSON)
        output_print_json(backtest_to_json(&backtest, options->is_reversed));
    if (status == 0 && backtest.verdict_count == 0)
        status = error_set(err, "no commit got a verdict; the last: %s",
                           backtest.entries[backtest.count - 1].reason);
    if (status == 0 && given->format == OUTPUT_TEXT)
        print_summary(&backtest);
    backtest_release(&backtest);
    return status;
}

const struct command backtest_command = {
    .name = "backtest",
    .operands = "[A..B | COMMIT]...",
    .most_operands = ANY_NUMBER_OF_OPERANDS,
    .summary = "Show the gate's verdicts on commits that were already merged",
    .description = "Each first-parent commit is checked against its parent. The same command "
                   "resumes an interrupted run. The exit code is 0 whatever the verdicts.",
    .example = "profduel backtest --last 50 --out backtest",
    .options = flags,
    .options_size = sizeof(struct backtest_flags),
    .run = run,
};
