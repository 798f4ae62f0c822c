#include "gate/forge/ci.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "gate/forge/driver.h"
#include "gate/git/repo.h"

/* Gitea sets GitHub's variables too, so it comes first. */
static const struct forge *const forges[] = {&gitea_forge, &github_forge, &gitlab_forge};

const char *ci_variable(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

const char *ci_url_variable(struct ci_run *run, const char *name)
{
    const char *url = ci_variable(name);
    size_t length = url ? strlen(url) : 0;

    while (length && url[length - 1] == '/')
        length--;
    return length ? arena_strndup(&run->arena, url, length) : NULL;
}

int64_t ci_parse_number(const char *text)
{
    return text && isdigit((unsigned char)*text) ? strtoll(text, NULL, 10) : 0;
}

const char *ci_keep_commit(struct ci_run *run, const char *text)
{
    struct commit_id commit;

    if (!text || !commit_id_parse(&commit, text, strlen(text)) || !text[strspn(text, "0")])
        return NULL;
    return arena_strdup(&run->arena, commit.hex);
}

int ci_run_detect(struct ci_run *run, struct error *err)
{
    *run = (struct ci_run){0};
    for (size_t i = 0; i < ARRAY_LEN(forges); i++) {
        if (forges[i]->is_present()) {
            run->forge = forges[i];
            return forges[i]->read_run(run, err);
        }
    }
    error_set_kind(err, ERROR_NOT_FOUND, "this is no job of GitHub, GitLab or Gitea");
    return error_hint(err,
                      "in another CI system, set GITHUB_API_URL, GITHUB_REPOSITORY, GITHUB_SHA "
                      "and GITHUB_REF=refs/pull/NUMBER/head; docs/ci.md has GitLab's names");
}

void ci_run_release(struct ci_run *run)
{
    arena_release(&run->arena);
}
