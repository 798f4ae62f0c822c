/* The CI files that `init` writes for each forge. */
#pragma once

#include "cli/setup/setup.h"
#include "gate/setup/project.h"

enum pipeline_forge {
    PIPELINE_AUTO,
    PIPELINE_GITHUB,
    PIPELINE_GITLAB,
    PIPELINE_GITEA,
    PIPELINE_FORGEJO,
    PIPELINE_NONE,
};

/* By enum pipeline_forge; ends in NULL. */
extern const char *const pipeline_forge_names[];

struct pipeline_options {
    enum pipeline_forge forge;
    const char *url; /* of profduel's tarball, or NULL */
    const char *sha256;
};

/* Writes what is missing, and adds to the setup's steps what it cannot do itself. */
int pipeline_write(struct setup *setup, const struct project *project,
                   const struct pipeline_options *options, struct error *err);
