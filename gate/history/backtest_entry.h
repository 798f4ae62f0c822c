/* What a backtest found for one commit, and the file that lets a later run resume after it. */
#pragma once

#include "gate/history/commit_list.h"
#include "gate/result/result.h"

/* The first three are the verdicts. */
enum backtest_outcome {
    BACKTEST_PASS = VERDICT_PASS,
    BACKTEST_REGRESSION = VERDICT_REGRESSION,
    BACKTEST_INCONCLUSIVE = VERDICT_INCONCLUSIVE,
    BACKTEST_UNBUILT,
    BACKTEST_ERROR,
    BACKTEST_OUTCOMES,
};

extern const char *const backtest_outcome_names[BACKTEST_OUTCOMES];

/* What is unknown is NULL or NaN. */
struct backtest_entry {
    const struct listed_commit *commit;
    struct commit_id against; /* its parent, or the nearest ancestor that builds */
    const char *folder;       /* of its recording and reports */
    enum backtest_outcome outcome;
    const char *reason;   /* why it is inconclusive, was not measured, or has no verdict */
    const char *function; /* of the first regression, if that names one */
    const char *route;
    const char *type;
    double change, low, high; /* of the total */
    double measuring_seconds;
    double seconds; /* with the builds */
    bool is_resumed;
};

/* Text is copied into `arena`. */
void backtest_entry_fill(struct backtest_entry *entry, const struct result *result,
                         struct arena *arena);
json_t *backtest_entry_to_json(const struct backtest_entry *entry);

/* `settings` stands for all else that the verdict depends on. */
int backtest_entry_save(const struct backtest_entry *entry, const char *settings,
                        struct error *err);
/* Fills the entry if its folder holds a verdict on the same commits under the same settings. */
bool backtest_entry_resume(struct backtest_entry *entry, const char *settings, struct arena *arena);
