#include "cli/setup/pipeline.h"

#include <string.h>

#include "gate/config/config.h"
#include "gate/setup/templates.h"
#include "util/file.h"
#include "util/text.h"
#include "util/url.h"

#define GITLAB_MAIN_FILE ".gitlab-ci.yml"
#define GITLAB_COMPONENT ".gitlab/profduel.yml"

struct pipeline {
    struct setup *setup;
    const struct project *project;
    const struct pipeline_options *options;
    const char *folder; /* the forge's own, such as ".github" */
    const char *name;   /* of the workflow's file, or the job */
};

const char *const pipeline_forge_names[] = {
    [PIPELINE_AUTO] = "auto",
    [PIPELINE_GITHUB] = "github",
    [PIPELINE_GITLAB] = "gitlab",
    [PIPELINE_GITEA] = "gitea",
    [PIPELINE_FORGEJO] = "forgejo",
    [PIPELINE_NONE] = "none",
    NULL,
};

/* Gives the key a value in place of the template's, unless that value is NULL. */
static void set_input(struct buffer *text, const char *key, const char *old, const char *value)
{
    AUTO_FREE char *old_line = xasprintf("%s: %s\n", key, old);
    AUTO_BUFFER line = {0};

    if (!value)
        return;
    buffer_printf(&line, "%s: ", key);
    template_add_scalar(&line, value);
    buffer_add_char(&line, '\n');
    template_replace(text, old_line, buffer_text(&line));
}

/* Of a file at the top of the repository. */
static bool file_mentions(const struct setup *setup, const char *name, const char *words)
{
    AUTO_FREE char *path = path_join(repo_top(setup->repo), name);
    AUTO_BUFFER text = {0};
    struct error ignored;

    return file_read(path, &text, &ignored) == 0 && strstr(buffer_text(&text), words);
}

static int write_workflow(const struct pipeline *pipeline, const char *template, const char *name,
                          struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/workflows/%s.yml", pipeline->folder, name);
    AUTO_FREE char *action = xasprintf("./%s/actions/", pipeline->folder);
    AUTO_BUFFER text = {0};

    buffer_add_text(&text, template_text(template));
    template_replace(&text, "./.gitea/actions/", action);
    if (file_mentions(pipeline->setup, ".gitattributes", "filter=lfs"))
        set_input(&text, "lfs", "false", "true");
    set_input(&text, "config", CONFIG_FILE_NAME, pipeline->setup->config_path);
    set_input(&text, "url", "${{ vars.PROFDUEL_URL }}", pipeline->options->url);
    set_input(&text, "sha256", "${{ vars.PROFDUEL_SHA256 }}", pipeline->options->sha256);
    return setup_write(pipeline->setup, path, buffer_text(&text), err);
}

static int write_action_and_workflow(const struct pipeline *pipeline, const char *template,
                                     struct error *err)
{
    static const char *const files[] = {"action.yml", "install.sh", "run.sh"};

    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        AUTO_FREE char *source = xasprintf("github/action/%s", files[i]);
        AUTO_FREE char *path = xasprintf("%s/actions/profduel/%s", pipeline->folder, files[i]);
        AUTO_BUFFER text = {0};

        buffer_add_text(&text, template_text(source));
        /* Many runners of Gitea and Forgejo cannot load an action that asks for Node 24. */
        if (text_starts_with(template, "gitea/")) {
            template_replace(&text, "@v5\n", "@v4\n");
            template_replace(&text, "@v6\n", "@v4\n");
        }
        if (setup_write(pipeline->setup, path, buffer_text(&text), err) < 0)
            return -1;
    }
    strlist_addf(&pipeline->setup->steps_left,
                 "In %s/workflows/%s.yml, install what the service needs to build and run.",
                 pipeline->folder, pipeline->name);
    return write_workflow(pipeline, template, pipeline->name, err);
}

static int write_github(const struct pipeline *pipeline, struct error *err)
{
    if (write_action_and_workflow(pipeline, "github/workflows/profduel.yml", err) < 0)
        return -1;
    return write_workflow(pipeline, "github/workflows/profduel-forks.yml", "profduel-forks", err);
}

static int write_gitea(const struct pipeline *pipeline, struct error *err)
{
    return write_action_and_workflow(pipeline, "gitea/profduel.yml", err);
}

/* The stages may be in an included file, and every pipeline has ".post". NULL is the default. */
static const char *gitlab_stage(const struct setup *setup)
{
    bool may_lack_test = file_mentions(setup, GITLAB_MAIN_FILE, "stages:") ||
                         file_mentions(setup, GITLAB_MAIN_FILE, "include:");

    return may_lack_test && !file_mentions(setup, GITLAB_MAIN_FILE, "stage: test\n") ? ".post"
                                                                                     : NULL;
}

/* Jobs run in branch pipelines unless they ask for merge requests. NULL is the default. */
static const char *gitlab_pipeline(const struct setup *setup)
{
    bool has_merge_request_jobs = file_mentions(setup, GITLAB_MAIN_FILE, "merge_request") ||
                                  file_mentions(setup, GITLAB_MAIN_FILE, "CI_MERGE_REQUEST_I") ||
                                  file_mentions(setup, GITLAB_MAIN_FILE, "MergeRequest-Pipelines");

    return setup_has(setup, GITLAB_MAIN_FILE) && !has_merge_request_jobs ? "branch" : NULL;
}

static int write_gitlab(const struct pipeline *pipeline, struct error *err)
{
    struct setup *setup = pipeline->setup;
    const char *inputs[][2] = {
        {"name", pipeline->name},
        {"stage", gitlab_stage(setup)},
        {"pipeline", gitlab_pipeline(setup)},
        {"config", setup->config_path},
        {"image", pipeline->project->image},
        {"url", pipeline->options->url},
        {"sha256", pipeline->options->sha256},
    };
    AUTO_FREE char *own_file = xasprintf(".gitlab/%s.gitlab-ci.yml", pipeline->name);
    bool has_main_file = setup_has(setup, GITLAB_MAIN_FILE);
    AUTO_BUFFER text = {0};

    buffer_add_text(&text, "include:\n  - local: " GITLAB_COMPONENT "\n    inputs:\n");
    for (size_t i = 0; i < ARRAY_LEN(inputs); i++) {
        if (inputs[i][1]) {
            buffer_printf(&text, "      %s: ", inputs[i][0]);
            template_add_scalar(&text, inputs[i][1]);
            buffer_add_char(&text, '\n');
        }
    }
    if (setup_write(setup, GITLAB_COMPONENT, template_text("gitlab/templates/profduel.yml"), err) <
            0 ||
        setup_write(setup, own_file, buffer_text(&text), err) < 0)
        return -1;

    AUTO_FREE char *main_text = xasprintf("include:\n  - local: %s\n", own_file);

    strlist_addf(&setup->steps_left,
                 "In %s, name an image that has what the service needs to build and run.",
                 own_file);
    if (has_main_file)
        strlist_addf(&setup->steps_left,
                     "See that " GITLAB_MAIN_FILE
                     " has '- local: %s' under 'include:'. The job joins your %s pipelines; if "
                     "your tests run in the other kind, set the input 'pipeline'.",
                     own_file, gitlab_pipeline(setup) ? "branch" : "merge request");
    strlist_add(&setup->steps_left,
                "Put an access token with the scope api into the masked CI/CD variable "
                "PROFDUEL_TOKEN: the project's, or on GitLab.com's free plan a personal one.");
    return setup_write(setup, GITLAB_MAIN_FILE, main_text, err);
}

/* In the order of detection: Gitea and Forgejo read .github/ too. */
static const struct pipeline_kind {
    enum pipeline_forge forge;
    const char *folder;
    const char *telltale_file;
    const char *host_words[2];
    int (*write)(const struct pipeline *pipeline, struct error *err);
} kinds[] = {
    {PIPELINE_GITLAB, ".gitlab", GITLAB_MAIN_FILE, {"gitlab"}, write_gitlab},
    {PIPELINE_FORGEJO, ".forgejo", ".forgejo", {"forgejo", "codeberg"}, write_gitea},
    {PIPELINE_GITEA, ".gitea", ".gitea", {"gitea"}, write_gitea},
    {PIPELINE_GITHUB, ".github", ".github", {"github", ".ghe."}, write_github},
};

/* Of "https://user@host/path" or "user@host:path". "" without a remote. */
static char *remote_host(struct repo *repo)
{
    AUTO_FREE char *key = repo_remote(repo) ? xasprintf("remote.%s.url", repo_remote(repo)) : NULL;
    AUTO_FREE char *url = key ? repo_config(repo, key) : NULL;

    if (!url)
        return xstrdup("");

    struct url_parts parts = url_split(url);

    return xstrndup(url + parts.host, (size_t)(parts.port - parts.host));
}

static const struct pipeline_kind *choose_kind(const struct setup *setup, enum pipeline_forge forge)
{
    AUTO_FREE char *host = remote_host(setup->repo);
    const struct pipeline_kind *by_files = NULL;

    for (const struct pipeline_kind *kind = kinds; kind < kinds + ARRAY_LEN(kinds); kind++) {
        if (kind->forge == forge)
            return kind;
        if (forge != PIPELINE_AUTO)
            continue;
        for (size_t i = 0; i < ARRAY_LEN(kind->host_words); i++)
            if (kind->host_words[i] && strcasestr(host, kind->host_words[i]))
                return kind;
        if (!by_files && setup_has(setup, kind->telltale_file))
            by_files = kind;
    }
    return by_files;
}

int pipeline_write(struct setup *setup, const struct project *project,
                   const struct pipeline_options *options, struct error *err)
{
    const struct pipeline_kind *kind = choose_kind(setup, options->forge);
    bool is_at_top = !strchr(setup->config_path, '/');
    AUTO_FREE char *name =
        is_at_top ? xstrdup("profduel") : xasprintf("profduel-%s", project->name);

    if (!kind) {
        if (options->forge == PIPELINE_AUTO)
            strlist_add(&setup->steps_left, "No forge was recognized. For CI, run 'profduel init "
                                            "--forge github' (or gitlab, gitea, forgejo).");
        return 0;
    }
    if (kind->write(&(struct pipeline){setup, project, options, kind->folder, name}, err) < 0)
        return -1;
    if (!options->url)
        strlist_add(&setup->steps_left,
                    "Unless the runners have profduel on PATH, set the CI variables PROFDUEL_URL "
                    "and PROFDUEL_SHA256 to its tarball, which profduel's scripts/tarball makes.");
    return 0;
}
