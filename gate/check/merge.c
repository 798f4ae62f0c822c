/* check --from: one verdict on the recordings of one job or several. */
#include <stdlib.h>
#include <string.h>

#include "gate/check/hearing.h"
#include "gate/check/job.h"
#include "util/file.h"
#include "util/text.h"

static const json_t *run_of(const struct recording *recording)
{
    return json_object_get(recording->manifest, "run");
}

static int check_alike(const struct recording *first, const struct recording *other,
                       struct error *err)
{
    static const char *const manifest_keys[] = {"service", "skipped", "design"};
    static const char *const run_keys[] = {"base", "candidate"};
    const char *differing = NULL;

    for (size_t i = 0; i < ARRAY_LEN(manifest_keys); i++)
        if (!text_equal(json_get_text(first->manifest, manifest_keys[i]),
                        json_get_text(other->manifest, manifest_keys[i])))
            differing = manifest_keys[i];
    for (size_t i = 0; i < ARRAY_LEN(run_keys); i++)
        if (!text_equal(json_get_text(run_of(first), run_keys[i]),
                        json_get_text(run_of(other), run_keys[i])))
            differing = run_keys[i];
    if (differing) {
        error_set(err, "'%s' and '%s' differ in their %s", first->folder, other->folder, differing);
        return error_hint(err, "only recordings of one change to one service can be merged");
    }
    if (text_equal(json_get_text(first->manifest, "id"), json_get_text(other->manifest, "id")))
        return error_set(err, "'%s' and '%s' hold the same rounds, which would count twice",
                         first->folder, other->folder);
    return 0;
}

static int open_all(struct recording *recordings, const struct strlist *folders, bool may_calibrate,
                    struct error *err)
{
    for (size_t i = 0; i < folders->count; i++) {
        if (recording_open(&recordings[i], folders->items[i], err) < 0)
            return -1;
        if (json_get_flag(recordings[i].manifest, "calibration") && !may_calibrate)
            return error_set(
                err,
                "'%s' is a calibration, of the base against itself, and no verdict on a change",
                folders->items[i]);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (check_alike(&recordings[earlier], &recordings[i], err) < 0)
                return -1;
    }
    return 0;
}

static int load_policy(struct job *job, const struct recording *recording, struct error *err)
{
    AUTO_FREE char *saved = path_join(recording->folder, RECORDING_CONFIG);
    bool wants_saved = job->options->policy_source == POLICY_FROM_BASE;

    job->policy = &job->sides[SIDE_BASELINE];
    if (config_load(&job->policy->config, wants_saved ? saved : job->options->config_path, err) < 0)
        return -1;
    policy_override(&job->policy->config->policy, &job->options->policy);
    return 0;
}

/* Without the repository and both commits the verdict is the same, and only the annotated diff is
 * lost. */
static void find_change(struct job *job, const struct recording *recording)
{
    struct commit_id commits[SIDE_COUNT];
    struct commit_id head;
    struct error ignored;

    if (repo_open(&job->repo, ".", &ignored) < 0)
        return;
    for (int side = 0; side < SIDE_COUNT; side++) {
        const char *hex = json_get_text(run_of(recording), side_names[side]);

        if (!hex || !commit_id_parse(&commits[side], hex, strlen(hex)) ||
            repo_resolve(job->repo, hex, &commits[side], &ignored) < 0)
            return;
    }

    bool is_working_tree = json_get_flag(run_of(recording), "dirty") &&
                           repo_resolve(job->repo, "HEAD", &head, &ignored) == 0 &&
                           text_equal(head.hex, commits[SIDE_CANDIDATE].hex);

    change_load(&job->change, job->repo, &commits[SIDE_BASELINE],
                is_working_tree ? NULL : &commits[SIDE_CANDIDATE], &ignored);
}

int job_merge(struct job *job, const struct strlist *folders, json_t **result, struct error *err)
{
    struct recording *recordings = xcalloc(folders->count, sizeof(*recordings));
    int status = open_all(recordings, folders, folders->count == 1 && !job->options->post, err) < 0
                     ? -1
                     : load_policy(job, recordings, err);

    if (status == 0) {
        find_change(job, recordings);
        status = hearing_conclude(&(struct hearing){recordings, folders->count,
                                                    &job->policy->config->policy, job->change},
                                  result, err);
    }
    for (size_t i = 0; i < folders->count; i++)
        recording_release(&recordings[i]);
    free(recordings);
    return status;
}
