/* The variables and the event file of GitHub Actions, which Gitea and Forgejo provide too. */
#pragma once

#include "gate/forge/ci.h"

/* `files_path` leads from a repository's page to its files: "blob" on GitHub. */
int actions_read_run(struct ci_run *run, const char *files_path, struct error *err);
