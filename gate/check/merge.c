/* check --from: one verdict on the recordings of one CI job or several. */
#include <stdlib.h>
#include <string.h>

#include "gate/check/recording_analysis.h"
#include "gate/check/state.h"
#include "gate/config/option_words.h"
#include "util/file.h"
#include "util/text.h"

/* What a recording was made under: its config, with its own flags laid over it. */
struct rules {
    struct config *config;
    struct policy_options flags;
};

static int load_rules(struct rules *rules, const struct recording *recording, struct error *err)
{
    AUTO_FREE char *path = path_join(recording->folder, RECORDING_CONFIG);
    const struct strlist *words = &recording->manifest.policy_flags;
    struct operands operands = {0};

    if (config_load(&rules->config, path, err) < 0)
        return -1;

    int status =
        words->count ? options_parse(policy_flags, &rules->flags, words->items, &operands, err) : 0;

    operands_release(&operands);
    if (status < 0)
        return error_wrap(err, "the flags that '%s' was recorded with", recording->folder);
    policy_override(&rules->config->policy, &rules->flags);
    return 0;
}

static bool lists_are_equal(const struct strlist *a, const struct strlist *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++)
        if (!text_equal(a->items[i], b->items[i]))
            return false;
    return a->count == b->count;
}

/* The first key of the table whose values differ, or NULL. */
static const char *differing_key(const struct option *table, const void *a, const void *b)
{
    for (const struct option *row = table; row->type; row++) {
        AUTO_STRLIST a_words = {0};
        AUTO_STRLIST b_words = {0};

        option_to_words(row, a, &a_words);
        option_to_words(row, b, &b_words);
        if (!lists_are_equal(&a_words, &b_words))
            return row->name;
    }
    return NULL;
}

static int check_same_rules(const struct recording *recordings, const struct rules *rules,
                            size_t index, struct error *err)
{
    const struct config *first = rules[0].config, *other = rules[index].config;
    const char *key = differing_key(policy_keys, &first->policy, &other->policy);

    if (!lists_are_equal(&first->check.measures, &other->check.measures))
        key = "measure";
    if (!lists_are_equal(&recordings[0].manifest.accepts, &recordings[index].manifest.accepts))
        key = "Profduel-Accept";
    if (!key)
        return 0;
    error_set(err, "'%s' and '%s' were recorded under rules that differ in '%s'",
              recordings[0].folder, recordings[index].folder, key);
    return error_hint(err, "record every shard with the same config and flags");
}

static int check_same_change(const struct recording *first, const struct recording *other,
                             struct error *err)
{
    const struct manifest *a = &first->manifest, *b = &other->manifest;
    const char *differing = a->design != b->design ? "design" : NULL;

    if (!text_equal(a->service, b->service))
        differing = "service";
    if (!text_equal(a->skipped, b->skipped))
        differing = "paths";
    for (int side = 0; side < SIDE_COUNT; side++)
        if (!text_equal(a->run.commits[side], b->run.commits[side]))
            differing = side_names[side];
    if (differing) {
        error_set(err, "'%s' and '%s' differ in their %s", first->folder, other->folder, differing);
        return error_hint(err, "only recordings of one change to one service can be merged");
    }
    if (text_equal(a->id, b->id))
        return error_set(err, "'%s' and '%s' hold the same rounds, which would count twice",
                         first->folder, other->folder);
    return 0;
}

static int open_all(const struct check_options *options, struct recording *recordings,
                    struct rules *rules, struct error *err)
{
    const struct strlist *folders = options->from;

    for (size_t i = 0; i < folders->count; i++) {
        if (recording_open(&recordings[i], folders->items[i], err) < 0)
            return -1;
        if (recordings[i].manifest.is_calibration && (folders->count > 1 || options->post))
            return error_set(
                err,
                "'%s' is a calibration, of the base against itself, and no verdict on a change",
                folders->items[i]);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (check_same_change(&recordings[earlier], &recordings[i], err) < 0)
                return -1;
        if (options->policy_source == POLICY_FROM_BASE &&
            (load_rules(&rules[i], &recordings[i], err) < 0 ||
             check_same_rules(recordings, rules, i, err) < 0))
            return -1;
    }
    if (options->policy_source == POLICY_FROM_CANDIDATE)
        return config_load(&rules[0].config, options->config_path, err);
    return 0;
}

/* The repository only adds the annotated diff. Without it the verdict is the same. */
static void find_change(struct check *check, const struct run_summary *run)
{
    struct commit_id commits[SIDE_COUNT];
    struct commit_id head;
    struct error ignored;

    if (repo_open(&check->repo, ".", &ignored) < 0)
        return;
    for (int side = 0; side < SIDE_COUNT; side++) {
        const char *hex = run->commits[side];

        if (!hex || !commit_id_parse(&commits[side], hex, strlen(hex)) ||
            repo_resolve(check->repo, hex, &commits[side], &ignored) < 0)
            return;
    }

    bool is_working_tree = run->is_dirty &&
                           repo_resolve(check->repo, "HEAD", &head, &ignored) == 0 &&
                           text_equal(head.hex, commits[SIDE_CANDIDATE].hex);

    change_load(&check->change, check->repo, &commits[SIDE_BASELINE],
                is_working_tree ? NULL : &commits[SIDE_CANDIDATE], &ignored);
}

int check_analyze_saved(struct check *check, struct result *result, struct error *err)
{
    size_t count = check->options->from->count;
    AUTO_FREE struct recording *recordings = xcalloc(count, sizeof(*recordings));
    AUTO_FREE struct rules *rules = xcalloc(count, sizeof(*rules));
    int status = open_all(check->options, recordings, rules, err);

    if (status == 0) {
        check->policy = &check->sides[SIDE_BASELINE];
        check->policy->config = rules[0].config;
        rules[0].config = NULL;
        policy_override(&check->policy->config->policy, &check->options->policy);
        find_change(check, &recordings->manifest.run);
        status = recordings_conclude(
            &(struct recordings){recordings, count, &check->policy->config->policy}, check->change,
            result, err);
    }
    /* The config borrows the text of the first recording's flags, so the check keeps that one. */
    check->recording = recordings[0];
    for (size_t i = 0; i < count; i++) {
        config_free(rules[i].config);
        options_release(policy_flags, &rules[i].flags);
        if (i > 0)
            recording_release(&recordings[i]);
    }
    return status;
}
