/* GitHub, and Gitea and Forgejo, which copy most of its API. */
#include "gate/forge/actions_run.h"
#include "gate/forge/driver.h"
#include "util/text.h"

enum { GITHUB_COMMENT_LIMIT = 65536, GITEA_COMMENT_LIMIT = 250000, GITEA_ACTIONS_USER_ID = -2 };

static int set_status(struct api *api, const struct commit_status *status, struct error *err)
{
    static const char *const states[] = {
        [STATE_SUCCESS] = "success", [STATE_FAILURE] = "failure", [STATE_ERROR] = "error"};
    json_auto_t *body =
        json_pack("{s:s, s:s, s:s, s:s*}", "state", states[status->state], "context", status->name,
                  "description", status->description, "target_url", api->run->run_url);

    return api_call(api, "POST", api->run->status_url, body, NULL, err);
}

static int list_open_pull_requests(struct api *api, json_t *pulls, struct error *err)
{
    return api_list(api, "/pulls", pulls, err);
}

static bool github_is_present(void)
{
    return ci_variable("GITHUB_ACTIONS") || ci_variable("GITHUB_REPOSITORY");
}

static int github_read_run(struct ci_run *run, struct error *err)
{
    return actions_read_run(run, "blob", err);
}

static bool github_is_job_user(const json_t *user)
{
    return text_equal(json_get_text(user, "type"), "Bot");
}

static int github_list_pull_requests(struct api *api, json_t *pulls, struct error *err)
{
    AUTO_FREE char *path = xasprintf("/commits/%s/pulls", api->run->head);

    /* The short way does not know the commits of forks. */
    if (!text_equal(api->run->head_repository, api->run->repository))
        return list_open_pull_requests(api, pulls, err);
    return api_list(api, path, pulls, err);
}

static int github_add_line_note(struct api *api, const struct line_note *note, struct error *err)
{
    AUTO_FREE char *text = xasprintf("%s\n\n%s", note->body, note->marker);
    json_auto_t *body =
        json_pack("{s:s, s:s?, s:s, s:I, s:s}", "body", text, "commit_id", api->run->head, "path",
                  note->path, "line", (json_int_t)note->line, "side", "RIGHT");

    return api_call(api, "POST", api_url(api, "/pulls/#/comments"), body, NULL, err);
}

const struct forge github_forge = {
    .name = "github",
    .title = "GitHub",
    .token_variables = (const char *const[]){"PROFDUEL_TOKEN", "GITHUB_TOKEN", "GH_TOKEN", NULL},
    .token_header = "Authorization: Bearer ",
    .headers = (const char *const[]){"Accept: application/vnd.github+json",
                                     "X-GitHub-Api-Version: 2022-11-28", NULL},
    .permission_hint = "pass github.token, with the permissions 'pull-requests: write' and "
                       "'statuses: write'; a fork's run only reads, so 'profduel post' must "
                       "publish its result from a workflow_run job",
    .comment_size_limit = GITHUB_COMMENT_LIMIT,
    .shows_log_annotations = true,
    .comments_path = "/issues/#/comments",
    .comment_path = "/issues/comments/",
    .line_notes_path = "/pulls/#/comments",
    .list_query = "per_page=100",
    .edit_method = "PATCH",
    .author_key = "user",
    .is_present = github_is_present,
    .read_run = github_read_run,
    .is_job_user = github_is_job_user,
    .list_pull_requests = github_list_pull_requests,
    .set_status = set_status,
    .add_line_note = github_add_line_note,
};

static bool gitea_is_present(void)
{
    const char *api = ci_variable("GITHUB_API_URL");

    return ci_variable("GITEA_ACTIONS") || ci_variable("FORGEJO_ACTIONS") ||
           (api && (text_ends_with(api, "/api/v1") || text_ends_with(api, "/api/v1/")));
}

static int gitea_read_run(struct ci_run *run, struct error *err)
{
    if (actions_read_run(run, "src/commit", err) < 0)
        return -1;
    /* Gitea makes no test merge. */
    if (run->base_rule == BASE_IF_MERGED)
        run->base_rule = BASE_FORK_POINT;
    return 0;
}

static bool gitea_is_job_user(const json_t *user)
{
    return json_integer_value(json_object_get(user, "id")) == GITEA_ACTIONS_USER_ID;
}

/* Gitea takes a line comment only within a review, and lists only the reviews' own bodies. */
static int gitea_add_line_note(struct api *api, const struct line_note *note, struct error *err)
{
    AUTO_FREE char *text = xasprintf("profduel found a regression here.\n\n%s", note->marker);
    json_auto_t *body =
        json_pack("{s:s, s:s, s:s*, s:[{s:s, s:s, s:I}]}", "event", "COMMENT", "body", text,
                  "commit_id", api->run->head, "comments", "path", note->path, "body", note->body,
                  "new_position", (json_int_t)note->line);

    return api_call(api, "POST", api_url(api, "/pulls/#/reviews"), body, NULL, err);
}

const struct forge gitea_forge = {
    .name = "gitea",
    .title = "Gitea",
    .token_variables = (const char *const[]){"PROFDUEL_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN",
                                             "GITHUB_TOKEN", NULL},
    .token_header = "Authorization: Bearer ",
    .headers = (const char *const[]){"Accept: application/json", NULL},
    .permission_hint = "pass the job's token, or one with the scopes write:issue, "
                       "write:repository and read:user",
    .comment_size_limit = GITEA_COMMENT_LIMIT,
    .comments_path = "/issues/#/comments",
    .comment_path = "/issues/comments/",
    .line_notes_path = "/pulls/#/reviews",
    .list_query = "limit=50",
    .edit_method = "PATCH",
    .author_key = "user",
    .is_present = gitea_is_present,
    .read_run = gitea_read_run,
    .is_job_user = gitea_is_job_user,
    .list_pull_requests = list_open_pull_requests,
    .set_status = set_status,
    .add_line_note = gitea_add_line_note,
};
