#include "gate/verdict/settings.h"

const struct option policy_keys[] = {
    {.name = "warn_only",
     .type = OPTION_FLAG,
     .offset = offsetof(struct policy_settings, warn_only),
     .help = "Report a regression, but exit 0"},
    {0},
};
