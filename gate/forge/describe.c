/* What a result and `doctor` are told about the forge. */
#include "gate/forge/driver.h"
#include "gate/forge/forge.h"

/* Line numbers are the measured commit's, which in a test merge are not the head's. */
static void put_blob_url(json_t *forge, struct ci_run *run, const json_t *result)
{
    const char *measured = json_get_text(json_object_get(result, "run"), "candidate");
    const char *commit = ci_keep_commit(run, measured);

    if (!commit)
        commit = run->head;
    if (run->files_url && commit)
        json_put_text(forge, "blob_url",
                      arena_printf(&run->arena, "%s/%s", run->files_url, commit));
}

void forge_describe(json_t *result)
{
    AUTO_CI_RUN run = {0};
    struct error ignored;

    if (ci_run_detect(&run, &ignored) < 0)
        return;
    json_object_del(result, "forge");

    json_t *forge = json_ensure_object(result, "forge");

    json_put_text(forge, "name", run.forge->name);
    put_blob_url(forge, &run, result);
    json_put_text(forge, "run_url", run.run_url);
    json_put_text(forge, "head", run.head);
    if (run.pull_request)
        json_put_number(forge, "pull_request", (double)run.pull_request);
    if (run.id)
        json_put_number(forge, "run_number", (double)run.id);
}

int forge_check_token(struct buffer *summary, struct error *err)
{
    AUTO_CI_RUN run = {0};
    AUTO_API api = {0};
    json_auto_t *project = NULL;

    if (ci_run_detect(&run, err) < 0 || api_init(&api, &run, 0, err) < 0)
        return -1;
    if (api_call(&api, "GET", run.project_url, NULL, &project, err) < 0) {
        if (err->kind == ERROR_NOT_FOUND)
            err->kind = ERROR_DENIED;
        return -1;
    }
    buffer_printf(summary, "%s lets the token read %s", run.forge->title,
                  run.repository ? run.repository : "the project");
    return 0;
}
