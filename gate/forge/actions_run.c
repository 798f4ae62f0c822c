#include "gate/forge/actions_run.h"

#include <string.h>

#include "util/json.h"
#include "util/text.h"

static const char *keep_text(struct ci_run *run, const json_t *object, const char *key)
{
    return arena_strdup(&run->arena, json_get_text(object, key));
}

static void read_pull_request(struct ci_run *run, const json_t *event)
{
    const json_t *pull = json_object_get(event, "pull_request");
    const json_t *base = json_object_get(pull, "base");
    const char *ref = ci_variable("GITHUB_REF");

    run->pull_request = json_integer_value(json_object_get(pull, "number"));
    if (!run->pull_request && ref)
        run->pull_request = ci_parse_number(text_after(ref, "refs/pull/"));
    run->head = ci_keep_commit(run, json_get_text(json_object_get(pull, "head"), "sha"));
    run->target = ci_keep_commit(run, json_get_text(base, "sha"));
    run->target_branch = keep_text(run, base, "ref");
    if (!run->target_branch)
        run->target_branch = ci_variable("GITHUB_BASE_REF");
    if (run->head || (ref && run->pull_request && text_ends_with(ref, "/merge")))
        run->base_rule = BASE_IF_MERGED;
}

static void read_pull_request_target(struct ci_run *run, const json_t *event)
{
    read_pull_request(run, event);
    run->base_rule = BASE_PRIVILEGED;
}

static void read_merge_group(struct ci_run *run, const json_t *event)
{
    const json_t *group = json_object_get(event, "merge_group");
    const char *ref = json_get_text(group, "head_ref");
    const char *last_part = ref ? strrchr(ref, '/') : NULL;

    run->pull_request = last_part ? ci_parse_number(text_after(last_part, "/pr-")) : 0;
    run->head = ci_keep_commit(run, json_get_text(group, "head_sha"));
    run->target = ci_keep_commit(run, json_get_text(group, "base_sha"));
    run->base_rule = BASE_IS_TARGET;
}

static void read_push(struct ci_run *run, const json_t *event)
{
    run->head_repository = run->repository;
    run->target = ci_keep_commit(run, json_get_text(event, "before"));
}

/* This run publishes for an earlier one, so it takes that one's place in the order of runs. */
static void read_workflow_run(struct ci_run *run, const json_t *event)
{
    const json_t *first = json_object_get(event, "workflow_run");

    run->id = json_integer_value(json_object_get(first, "id"));
    run->run_url = keep_text(run, first, "html_url");
    run->head = ci_keep_commit(run, json_get_text(first, "head_sha"));
    run->head_repository = keep_text(run, json_object_get(first, "head_repository"), "full_name");
    run->head_branch = keep_text(run, first, "head_branch");
    run->base_rule = BASE_PRIVILEGED;
}

static void read_event(struct ci_run *run, const json_t *event)
{
    static const struct {
        const char *name;
        void (*read)(struct ci_run *run, const json_t *event);
    } readers[] = {
        {"pull_request_target", read_pull_request_target},
        {"merge_group", read_merge_group},
        {"push", read_push},
        {"workflow_run", read_workflow_run},
    };

    for (size_t i = 0; i < ARRAY_LEN(readers); i++) {
        if (text_equal(run->event, readers[i].name)) {
            readers[i].read(run, event);
            return;
        }
    }
    read_pull_request(run, event);
}

int actions_read_run(struct ci_run *run, const char *files_path, struct error *err)
{
    const char *server = ci_url_variable(run, "GITHUB_SERVER_URL");
    const char *event_path = ci_variable("GITHUB_EVENT_PATH");
    struct arena *arena = &run->arena;
    json_auto_t *event = NULL;

    if (event_path && json_read_file(event_path, &event, err) < 0) {
        err->kind = ERROR_FAILED; /* A lost event must not pass for a run outside CI. */
        return error_wrap(err, "cannot read the event that GITHUB_EVENT_PATH names");
    }
    run->event = ci_variable("GITHUB_EVENT_NAME");
    run->id = ci_parse_number(ci_variable("GITHUB_RUN_ID"));
    run->repository = ci_variable("GITHUB_REPOSITORY");
    run->api_url = ci_url_variable(run, "GITHUB_API_URL");
    run->checked_out = ci_keep_commit(run, ci_variable("GITHUB_SHA"));
    if (server && run->repository) {
        run->files_url = arena_printf(arena, "%s/%s/%s", server, run->repository, files_path);
        if (run->id)
            run->run_url = arena_printf(arena, "%s/%s/actions/runs/%lld", server, run->repository,
                                        (long long)run->id);
    }
    read_event(run, event);
    if (!run->head && run->base_rule != BASE_PRIVILEGED)
        run->head = run->checked_out;
    if (run->api_url && run->repository) {
        run->project_url = arena_printf(arena, "%s/repos/%s", run->api_url, run->repository);
        if (run->head)
            run->status_url = arena_printf(arena, "%s/statuses/%s", run->project_url, run->head);
    }
    return 0;
}
