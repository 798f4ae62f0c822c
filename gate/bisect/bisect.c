#include "gate/bisect/bisect.h"

#include <math.h>

#include "gate/history/commit_list.h"
#include "gate/history/kept_checks.h"
#include "gate/report/report.h"
#include "util/file.h"
#include "util/log.h"
#include "util/text.h"

#define BISECT_SCHEMA 1

struct bisection {
    const struct bisect_options *options;
    struct repo *repo;
    const char *folder;
    struct commit_list commits; /* commit 0 is the first one's parent */
    struct bisect_subject subject;
    json_t *whole;   /* the first result of the whole range, whose text the subject borrows */
    json_t *skipped; /* ids */
    struct intern_table made; /* the folders of this call's checks */
    struct arena arena;
};

static const char *id_of(const struct bisection *bisection, size_t number)
{
    const struct listed_commit *commits = bisection->commits.items;

    return number ? commits[number - 1].id.hex : commits[0].parent.hex;
}

static const char *folder_of(struct bisection *bisection, struct commit_pair pair)
{
    return arena_printf(&bisection->arena, "%s/%.*s-%.*s-%zu", bisection->folder, SHORT_ID_LENGTH,
                        id_of(bisection, pair.older), SHORT_ID_LENGTH, id_of(bisection, pair.newer),
                        pair.run + 1);
}

static int obtain_result(struct bisection *bisection, struct commit_pair pair, json_t **document,
                         struct error *err)
{
    struct check_options check = bisection->options->check;
    AUTO_RESULT result = {0};

    check.sides[SIDE_BASELINE].revision = id_of(bisection, pair.older);
    check.sides[SIDE_CANDIDATE].revision = id_of(bisection, pair.newer);
    check.out = folder_of(bisection, pair);
    check.is_of_history = true;

    bool is_ours = intern_find_text(&bisection->made, check.out) != INTERN_ABSENT;

    if ((is_ours || !bisection->options->restarts) && result_load(document, check.out, err) == 0)
        return 0;
    log_note("Checking %.*s against %.*s%s: %s", SHORT_ID_LENGTH, id_of(bisection, pair.newer),
             SHORT_ID_LENGTH, id_of(bisection, pair.older), pair.run ? " again" : "",
             bisection->commits.items[pair.newer - 1].subject);
    if (check_run(&check, &result, err) < 0)
        return -1;
    if (result.exit_code == EXIT_ERROR) {
        report_remove(check.out, err);
        return error_set(err, "%s", result.reason ? result.reason : "the run is invalid");
    }
    intern_add_text(&bisection->made, check.out);
    *document = check_result_to_json(&result);
    return 0;
}

static int measure_pair(void *context, struct commit_pair pair, struct rise *rise,
                        struct error *err)
{
    struct bisection *bisection = context;
    const char *newer = id_of(bisection, pair.newer);
    json_auto_t *result = NULL;

    if (obtain_result(bisection, pair, &result, err) < 0) {
        if (err->kind == ERROR_INTERRUPTED)
            return error_hint(err, "the same command goes on from here");
        if (!bisection->whole)
            return error_wrap(err, "cannot compare the good commit with the bad one");
        /* For when the search cannot do without this pair. */
        error_record_hint(err, "the same command tries that check again, and keeps the others");
        log_warn("stepping over %.*s: %s", SHORT_ID_LENGTH, newer, err->message);
        json_array_append_new(bisection->skipped, json_string(newer));
        err->kind = ERROR_NOT_FOUND;
        return -1;
    }
    if (!bisection->whole) {
        bisection->whole = json_incref(result);
        if (subject_settle(&bisection->subject, result, err) < 0)
            return -1;
    }
    *rise = subject_rise(&bisection->subject, result);
    return 0;
}

static int list_commits(struct bisection *bisection, const char *good, const char *bad,
                        struct error *err)
{
    AUTO_FREE char *range = xasprintf("%s..%s", good, bad);

    commit_list_release(&bisection->commits);
    if (commit_list_add_range(&bisection->commits, bisection->repo, range, err) < 0)
        return -1;
    if (bisection->commits.count > 0)
        return 0;
    error_set(err, "there is no commit in %s", range);
    return error_hint(err,
                      "--good is the older commit, and --bad the newer and more expensive one");
}

static int describe(struct bisection *bisection, const struct search_outcome *outcome,
                    json_t *document, struct error *err)
{
    json_t *list = json_ensure_array(document, "commits");
    json_auto_t *first = NULL;

    json_array_clear(list);
    for (size_t i = 0; i < outcome->culprit_count; i++) {
        struct commit_pair pair = outcome->culprits[i].pair;
        json_t *entry = json_pack("{ss ss s[]}", "commit", id_of(bisection, pair.newer), "against",
                                  id_of(bisection, pair.older), "untested");

        json_put_text(entry, "subject", bisection->commits.items[pair.newer - 1].subject);
        json_put_number(entry, "part",
                        fmin(outcome->culprits[i].rise.size / outcome->whole.size, 1));
        json_put_text(entry, "folder", folder_of(bisection, pair));
        for (size_t between = pair.older + 1; between < pair.newer; between++)
            json_array_append_new(json_object_get(entry, "untested"),
                                  json_string(id_of(bisection, between)));
        json_array_append_new(list, entry);
    }
    json_put_flag(document, "spread", outcome->is_spread);
    if (outcome->culprit_count > 0) {
        if (obtain_result(bisection, outcome->culprits[0].pair, &first, err) < 0)
            return -1;
        json_put_text(document, "commit", id_of(bisection, outcome->culprits[0].pair.newer));
    }
    json_object_set(document, "findings",
                    json_object_get(first ? first : bisection->whole, "findings"));
    return 0;
}

/* A merge stays the answer unless a commit of its branch shows the rise by itself. */
static int search_branch(struct bisection *bisection, struct search_outcome outcome,
                         json_t *document, struct error *err)
{
    while (outcome.culprit_count == 1 && !outcome.is_spread) {
        struct commit_id merge = bisection->commits.items[outcome.culprits[0].pair.newer - 1].id;
        AUTO_STRLIST parents = {0};

        if (repo_parents(bisection->repo, &merge, &parents, err) < 0)
            return -1;
        if (parents.count != 2)
            return 0;
        if (list_commits(bisection, parents.items[0], parents.items[1], err) < 0 ||
            bisect_search(bisection->commits.count, measure_pair, bisection, &outcome, err) < 0)
            return err->kind == ERROR_INTERRUPTED ? -1 : 0;
        if (outcome.culprit_count == 0)
            return 0;
        if (!json_get_text(document, "merge"))
            json_put_text(document, "merge", merge.hex);
        if (describe(bisection, &outcome, document, err) < 0)
            return -1;
    }
    return 0;
}

static int run(struct bisection *bisection, json_t *document, struct error *err)
{
    const struct bisect_options *options = bisection->options;
    struct search_outcome outcome;
    struct digest settings;

    if (repo_open(&bisection->repo, ".", err) < 0)
        return error_hint(err, "run it in the git repository whose commits it is to check");
    if (kept_checks_digest(&options->check, false, &settings, err) < 0 ||
        list_commits(bisection, options->good, options->bad, err) < 0)
        return -1;
    bisection->folder =
        arena_printf(&bisection->arena, "%s/bisect-%.8s",
                     kept_checks_folder(&options->check, bisection->repo), settings.hex);
    json_put_text(document, "good", id_of(bisection, 0));
    json_put_text(document, "bad", id_of(bisection, bisection->commits.count));
    if (bisect_search(bisection->commits.count, measure_pair, bisection, &outcome, err) < 0 ||
        describe(bisection, &outcome, document, err) < 0)
        return -1;
    json_put_flag(document, "rose", outcome.has_rise);
    json_put_text(document, "function", bisection->subject.function);
    json_put_text(document, "route", bisection->subject.route);
    json_put_text(document, "type", bisection->subject.type);
    json_put_text(document, "measure", bisection->subject.measure);
    json_object_set(document, "skipped", bisection->skipped);
    if (search_branch(bisection, outcome, document, err) < 0)
        return -1;
    json_put_number(document, "checks", (double)bisection->made.count);
    return 0;
}

int bisect_run(const struct bisect_options *options, json_t **out, struct error *err)
{
    struct bisection bisection = {options, .subject = options->subject, .skipped = json_array()};
    json_t *document = json_pack("{si sn sn}", "schema", BISECT_SCHEMA, "commit", "merge");
    int status = run(&bisection, document, err);

    if (status == 0)
        *out = document;
    else
        json_decref(document);
    json_decref(bisection.whole);
    json_decref(bisection.skipped);
    commit_list_release(&bisection.commits);
    intern_release(&bisection.made);
    arena_release(&bisection.arena);
    repo_free(bisection.repo);
    return status;
}
