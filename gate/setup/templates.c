#include "gate/setup/templates.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/embed.h"
#include "util/json.h"
#include "util/text.h"

EMBED_TEXT(gitea_workflow, "ci-templates/gitea/profduel.yml");
EMBED_TEXT(action, "ci-templates/github/action/action.yml");
EMBED_TEXT(action_install, "ci-templates/github/action/install.sh");
EMBED_TEXT(action_run, "ci-templates/github/action/run.sh");
EMBED_TEXT(forks_workflow, "ci-templates/github/workflows/profduel-forks.yml");
EMBED_TEXT(github_workflow, "ci-templates/github/workflows/profduel.yml");
EMBED_TEXT(gitlab_component, "ci-templates/gitlab/templates/profduel.yml");
EMBED_TEXT(pre_push_hook, "ci-templates/hook/pre-push");

static const struct template_file {
    const char *name;
    const char *text;
} template_files[] = {
    {"gitea/profduel.yml", gitea_workflow},
    {"github/action/action.yml", action},
    {"github/action/install.sh", action_install},
    {"github/action/run.sh", action_run},
    {"github/workflows/profduel-forks.yml", forks_workflow},
    {"github/workflows/profduel.yml", github_workflow},
    {"gitlab/templates/profduel.yml", gitlab_component},
    {"hook/pre-push", pre_push_hook},
    {0},
};

const char *template_text(const char *name)
{
    const struct template_file *file = template_files;

    while (file->name && !text_equal(file->name, name))
        file++;
    assert(file->name);
    return file->text;
}

void template_replace(struct buffer *text, const char *old, const char *replacement)
{
    AUTO_FREE char *before = buffer_detach(text);
    const char *rest = before;

    for (const char *found; (found = strstr(rest, old)); rest = found + strlen(old)) {
        buffer_add(text, rest, (size_t)(found - rest));
        buffer_add_text(text, replacement);
    }
    buffer_add_text(text, rest);
}

static bool is_plain_scalar(const char *text)
{
    if (!isalpha((unsigned char)*text) && *text != '.' && *text != '/')
        return false;
    for (const char *at = text; *at; at++)
        if (!isprint((unsigned char)*at))
            return false;
    return !strstr(text, ": ") && !strstr(text, " #") && !strchr(": ", text[strlen(text) - 1]);
}

void template_add_scalar(struct buffer *out, const char *text)
{
    json_auto_t *string = json_from_text(text);
    /* A JSON string is YAML too. */
    AUTO_FREE char *quoted = json_dumps(string, JSON_ENCODE_ANY);

    buffer_add_text(out, is_plain_scalar(text) ? text : quoted);
}
