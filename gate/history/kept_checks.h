/* Where checks of past commits are kept, and on what it depends whether one still holds. */
#pragma once

#include "gate/check/check.h"
#include "gate/git/repo.h"
#include "util/digest.h"

/* Of the config, the flags and the version. A bad config is one error here, not one a commit. */
int kept_checks_digest(const struct check_options *options, bool is_reversed, struct digest *digest,
                       struct error *err);
/* The cache, in which checks have their checkouts and recordings. `options` may be NULL. */
const char *kept_checks_folder(const struct check_options *options, const struct repo *repo);
