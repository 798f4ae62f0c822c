#include "cli/history/commit_check_flags.h"

#include "gate/check/check.h"
#include "gate/config/config.h"

#define FIELD(name) .offset = offsetof(struct check_options, name)

const struct option commit_check_flags[] = {
    {.name = "config",
     .type = OPTION_TEXT,
     FIELD(config_path),
     .placeholder = "FILE",
     .help = "The config, in place of the nearest " CONFIG_FILE_NAME
             "; it may be outside the repository",
     .example = "../gate.yml"},
    {.name = "budget",
     .type = OPTION_DURATION,
     FIELD(budget_ns),
     .placeholder = "TIME",
     .check = check_budget_text,
     .help = "Measuring time for each check, in place of the config's",
     .example = "30s"},
    {.name = "cache",
     .type = OPTION_TEXT,
     FIELD(cache),
     .placeholder = "DIR",
     .help = "Where checkouts and checks are kept, in place of $PROFDUEL_CACHE or the git folder",
     .example = "/var/cache/profduel"},
    {0},
};
