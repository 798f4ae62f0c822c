/* GitLab: its CI variables and its API. */
#include "gate/forge/driver.h"
#include "util/text.h"

enum { GITLAB_NOTE_LIMIT = 1000000 };

static bool is_present(void)
{
    return ci_variable("GITLAB_CI") || ci_variable("CI_API_V4_URL");
}

static const char *commit_variable(struct ci_run *run, const char *name)
{
    return ci_keep_commit(run, ci_variable(name));
}

/* NULL without that variable, or without an API. */
static const char *project_url(struct ci_run *run, const char *id_variable)
{
    AUTO_BUFFER id = {0};

    if (!run->api_url || !ci_variable(id_variable))
        return NULL;
    text_add_url_encoded(&id, ci_variable(id_variable), "");
    return arena_printf(&run->arena, "%s/projects/%s", run->api_url, buffer_text(&id));
}

static void read_merge_request(struct ci_run *run)
{
    const char *kind = ci_variable("CI_MERGE_REQUEST_EVENT_TYPE");
    const char *head = commit_variable(run, "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA");
    const char *target = commit_variable(run, "CI_MERGE_REQUEST_TARGET_BRANCH_SHA");

    run->head = head ? head : run->checked_out;
    run->target = target ? target : commit_variable(run, "CI_MERGE_REQUEST_DIFF_BASE_SHA");
    /* In a train, the merge requests ahead of this one are part of its base. */
    if (text_equal(kind, "merge_train") || (text_equal(kind, "merged_result") && !target))
        run->base_rule = BASE_FIRST_PARENT;
    else
        run->base_rule = BASE_IS_TARGET;
    if (!run->target)
        run->target_branch = ci_variable("CI_MERGE_REQUEST_TARGET_BRANCH_NAME");
}

static int read_run(struct ci_run *run, UNUSED struct error *err)
{
    const char *page = ci_url_variable(run, "CI_PROJECT_URL");

    run->event = ci_variable("CI_PIPELINE_SOURCE");
    run->id = ci_parse_number(ci_variable("CI_PIPELINE_ID"));
    run->repository = ci_variable("CI_PROJECT_PATH");
    run->api_url = ci_url_variable(run, "CI_API_V4_URL");
    run->files_url = page ? arena_printf(&run->arena, "%s/-/blob", page) : NULL;
    run->run_url = ci_variable("CI_JOB_URL");
    run->pull_request = ci_parse_number(ci_variable("CI_MERGE_REQUEST_IID"));
    run->head = run->checked_out = commit_variable(run, "CI_COMMIT_SHA");
    if (run->pull_request)
        read_merge_request(run);
    else
        run->target = commit_variable(run, "CI_COMMIT_BEFORE_SHA");

    /* A fork's pipeline runs in the fork, while the merge request is in the target project. */
    const char *own_project = project_url(run, "CI_PROJECT_ID");
    const char *target_project = project_url(run, "CI_MERGE_REQUEST_PROJECT_ID");

    run->project_url = target_project ? target_project : own_project;
    /* On any other commit than the pipeline's, a status would start a second, green pipeline. */
    if (run->project_url && run->checked_out)
        run->status_url =
            arena_printf(&run->arena, "%s/statuses/%s",
                         own_project ? own_project : run->project_url, run->checked_out);
    return 0;
}

static int set_status(struct api *api, const struct commit_status *status, struct error *err)
{
    json_auto_t *body = json_pack(
        "{s:s, s:s, s:s, s:s*}", "state", status->state == STATE_SUCCESS ? "success" : "failed",
        "name", status->name, "description", status->description, "target_url", api->run->run_url);

    if (api->run->id)
        json_object_set_new(body, "pipeline_id", json_integer(api->run->id));
    return api_call(api, "POST", api->run->status_url, body, NULL, err);
}

static int add_line_note(struct api *api, const struct line_note *note, struct error *err)
{
    AUTO_FREE char *text = xasprintf("%s\n\n%s", note->body, note->marker);
    json_auto_t *merge_request = NULL;

    if (api_call(api, "GET", api_url(api, "/merge_requests/#"), NULL, &merge_request, err) < 0)
        return -1;

    const json_t *refs = json_object_get(merge_request, "diff_refs");

    if (!text_equal(json_get_text(refs, "head_sha"), api->run->head))
        return error_set(err, "the merge request has moved on to another commit");

    json_auto_t *body =
        json_pack("{s:s, s:{s:s, s:s?, s:s?, s:s?, s:s, s:s, s:I}}", "body", text, "position",
                  "position_type", "text", "base_sha", json_get_text(refs, "base_sha"), "start_sha",
                  json_get_text(refs, "start_sha"), "head_sha", api->run->head, "old_path",
                  note->path, "new_path", note->path, "new_line", (json_int_t)note->line);

    return api_call(api, "POST", api_url(api, "/merge_requests/#/discussions"), body, NULL, err);
}

const struct forge gitlab_forge = {
    .name = "gitlab",
    .title = "GitLab",
    .token_variables = (const char *const[]){"PROFDUEL_TOKEN", "GITLAB_TOKEN", NULL},
    .token_header = "PRIVATE-TOKEN: ",
    .headers = (const char *const[]){"Accept: application/json", NULL},
    .permission_hint =
        "CI_JOB_TOKEN cannot comment: put a project or personal access token with the scope "
        "api and the role Developer into the masked, unprotected variable "
        "PROFDUEL_TOKEN",
    .comment_size_limit = GITLAB_NOTE_LIMIT,
    .comments_path = "/merge_requests/#/notes",
    .comment_path = "/merge_requests/#/notes/",
    .line_notes_path = "/merge_requests/#/notes",
    .list_query = "per_page=100&sort=asc",
    .edit_method = "PUT",
    .author_key = "author",
    .is_present = is_present,
    .read_run = read_run,
    .set_status = set_status,
    .add_line_note = add_line_note,
};
