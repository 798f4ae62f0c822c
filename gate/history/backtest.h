/* Runs the gate over commits that were already merged, each against its first parent. */
#pragma once

#include "gate/check/check.h"
#include "gate/history/backtest_entry.h"

struct backtest_options {
    const struct strlist *ranges; /* each A..B or one commit; if there are none, `last` counts */
    int64_t last;
    bool is_reversed; /* the commit is the base, and its parent the candidate */
    bool restarts;
    const char *out;            /* gets a folder for each commit; NULL: the cache */
    struct check_options check; /* the config, budget, cache and policy of every check */
    void (*on_entry)(const struct backtest_entry *entry); /* may be NULL */
};

struct backtest {
    struct commit_list commits;
    struct backtest_entry *entries; /* oldest first */
    size_t count;
    size_t counts[BACKTEST_OUTCOMES];
    size_t verdict_count;
    double seconds;                  /* in all, resumed commits included */
    double median_measuring_seconds; /* NaN if nothing was measured */
    const char *folder;              /* that holds the commits' own */
    struct arena arena;
};

/* A commit that gets no verdict is an entry, and no failure. Release the backtest either way. */
int backtest_run(const struct backtest_options *options, struct backtest *backtest,
                 struct error *err);
/* Of the commits that got a verdict; NaN if none did. */
double backtest_failure_rate(const struct backtest *backtest);
json_t *backtest_to_json(const struct backtest *backtest, bool is_reversed);
void backtest_release(struct backtest *backtest);
