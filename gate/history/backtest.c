#include "gate/history/backtest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "gate/history/kept_checks.h"
#include "stats/model/robust.h"
#include "util/clock.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/log.h"
#include "util/secret.h"
#include "util/text.h"

enum { USUAL_COMMIT_COUNT = 20 };

static int list_commits(const struct backtest_options *options, struct repo *repo,
                        struct commit_list *commits, struct error *err)
{
    size_t last = options->last ? (size_t)options->last : USUAL_COMMIT_COUNT;

    if (options->ranges->count == 0 && commit_list_add_last(commits, repo, "HEAD", last, err) < 0)
        return -1;
    for (size_t i = 0; i < options->ranges->count; i++)
        if (commit_list_add_range(commits, repo, options->ranges->items[i], err) < 0)
            return -1;
    if (commits->count > 0)
        return 0;
    error_set(err, "there is no commit with a parent to compare it with");
    return error_hint(err, "a range is OLDER..NEWER, and leaves the older commit out");
}

static void describe_failure(struct backtest_entry *entry, const struct result *result,
                             enum side side, const struct error *cause, struct arena *arena)
{
    AUTO_BUFFER reason = {0};

    entry->outcome = result->did_not_build[side] ? BACKTEST_UNBUILT : BACKTEST_ERROR;
    secret_add_redacted(&reason, cause->message);
    entry->reason = arena_strdup(arena, buffer_text(&reason));
    log_warn("%s%s%s%s%s", cause->message, cause->output[0] ? ": " : "", cause->output,
             cause->hint[0] ? "; " : "", cause->hint);
}

static int check_commit(const struct backtest_options *options, const char *settings,
                        struct backtest_entry *entry, struct arena *arena, struct error *err)
{
    enum side side = options->is_reversed ? SIDE_BASELINE : SIDE_CANDIDATE;
    struct check_options check = options->check;
    int64_t start_ns = clock_now_ns();
    AUTO_RESULT result = {0};

    check.sides[side].revision = entry->commit->id.hex;
    check.sides[!side].revision = entry->against.hex;
    check.out = entry->folder;
    check.is_of_history = true;
    /* An interrupted check clears the recording, which an earlier verdict must not outlive. */
    if (folder_make(entry->folder, err) < 0 || backtest_entry_save(entry, settings, err) < 0)
        return -1;
    if (check_run(&check, &result, err) == 0)
        backtest_entry_fill(entry, &result, arena);
    else if (err->kind == ERROR_INTERRUPTED)
        return error_hint(err, "the same command goes on from this commit");
    else
        describe_failure(entry, &result, side, err, arena);
    entry->seconds = round(clock_seconds(clock_now_ns() - start_ns));
    return backtest_entry_save(entry, settings, err);
}

static struct backtest_entry new_entry(const struct backtest_options *options,
                                       struct backtest *backtest)
{
    const struct listed_commit *commit = &backtest->commits.items[backtest->count];
    const struct backtest_entry *last =
        backtest->count ? &backtest->entries[backtest->count - 1] : NULL;
    bool steps_over = last && last->outcome == BACKTEST_UNBUILT &&
                      text_equal(last->commit->id.hex, commit->parent.hex);

    return (struct backtest_entry){
        .commit = commit,
        .against = steps_over ? last->against : commit->parent,
        .folder = arena_printf(&backtest->arena, "%s/%.*s%s", backtest->folder, SHORT_ID_LENGTH,
                               commit->id.hex, options->is_reversed ? "-reversed" : ""),
        .outcome = BACKTEST_ERROR,
        .change = NAN,
        .low = NAN,
        .high = NAN,
        .measuring_seconds = NAN,
    };
}

static void summarize(struct backtest *backtest)
{
    AUTO_FREE struct weighted *measuring = xcalloc(backtest->count, sizeof(*measuring));
    size_t measured = 0;

    for (size_t i = 0; i < backtest->count; i++) {
        const struct backtest_entry *entry = &backtest->entries[i];

        backtest->counts[entry->outcome]++;
        backtest->verdict_count += entry->outcome <= BACKTEST_INCONCLUSIVE;
        backtest->seconds += entry->seconds;
        if (!isnan(entry->measuring_seconds))
            measuring[measured++] = (struct weighted){entry->measuring_seconds, 1};
    }
    backtest->median_measuring_seconds = measured ? weighted_median(measuring, measured) : NAN;
}

static int check_commits(const struct backtest_options *options, const char *settings,
                         struct backtest *backtest, struct error *err)
{
    size_t total = backtest->commits.count;

    backtest->entries = arena_alloc(&backtest->arena, total, sizeof(*backtest->entries));
    while (backtest->count < total) {
        struct backtest_entry entry = new_entry(options, backtest);

        if (options->restarts || !backtest_entry_resume(&entry, settings, &backtest->arena)) {
            log_note("Commit %zu of %zu: %.*s %s", backtest->count + 1, total, SHORT_ID_LENGTH,
                     entry.commit->id.hex, entry.commit->subject);
            if (check_commit(options, settings, &entry, &backtest->arena, err) < 0)
                return -1;
        }
        backtest->entries[backtest->count++] = entry;
        if (options->on_entry)
            options->on_entry(&entry);
    }
    summarize(backtest);
    return 0;
}

static const char *choose_folder(const struct backtest_options *options, struct repo *repo,
                                 const struct digest *settings, struct arena *arena)
{
    if (options->out)
        return options->out;
    return arena_printf(arena, "%s/backtest-%.8s", kept_checks_folder(&options->check, repo),
                        settings->hex);
}

int backtest_run(const struct backtest_options *options, struct backtest *backtest,
                 struct error *err)
{
    struct repo *repo = NULL;
    struct digest settings;

    *backtest = (struct backtest){0};
    if (repo_open(&repo, ".", err) < 0)
        return error_hint(err, "run it in the git repository whose commits it is to check");

    bool failed = kept_checks_digest(&options->check, options->is_reversed, &settings, err) < 0 ||
                  list_commits(options, repo, &backtest->commits, err) < 0;

    if (!failed)
        backtest->folder = choose_folder(options, repo, &settings, &backtest->arena);
    repo_free(repo);
    return failed ? -1 : check_commits(options, settings.hex, backtest, err);
}

double backtest_failure_rate(const struct backtest *backtest)
{
    if (backtest->verdict_count == 0)
        return NAN;
    return (double)backtest->counts[BACKTEST_REGRESSION] / (double)backtest->verdict_count;
}

json_t *backtest_to_json(const struct backtest *backtest, bool is_reversed)
{
    json_t *document = json_pack("{si sb}", "schema", 1, "reversed", is_reversed);
    json_t *commits = json_ensure_array(document, "commits");
    json_t *counts = json_ensure_object(document, "counts");

    for (size_t i = 0; i < backtest->count; i++)
        json_array_append_new(commits, backtest_entry_to_json(&backtest->entries[i]));
    for (int outcome = 0; outcome < BACKTEST_OUTCOMES; outcome++)
        json_put_number(counts, backtest_outcome_names[outcome], (double)backtest->counts[outcome]);
    json_put_number(document, "failure_rate", backtest_failure_rate(backtest));
    json_put_number(document, "seconds", backtest->seconds);
    json_put_number(document, "median_measuring_seconds", backtest->median_measuring_seconds);
    return document;
}

void backtest_release(struct backtest *backtest)
{
    commit_list_release(&backtest->commits);
    arena_release(&backtest->arena);
    *backtest = (struct backtest){0};
}
