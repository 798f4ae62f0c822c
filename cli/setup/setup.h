/* What `init` and `hook` share: the repository, and files that are written but never replaced. */
#pragma once

#include "gate/git/repo.h"

struct setup {
    struct repo *repo;
    char *folder;      /* the current one, absolute */
    char *config_path; /* of its config, from the top of the repository */
    struct strlist steps_left;
};

/* Fails outside a repository. Release it in either case. */
int setup_init(struct setup *setup, struct error *err);
void setup_release(struct setup *setup);

#define AUTO_SETUP __attribute__((cleanup(setup_release))) struct setup

/* `name` is from the top of the repository. A link that leads nowhere counts too. */
bool setup_has(const struct setup *setup, const char *name);
/* Writes the file unless it is there, and says which. */
int setup_write(const struct setup *setup, const char *name, const char *text, struct error *err);
