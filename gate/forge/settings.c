#include "gate/forge/settings.h"

const struct option forge_keys[] = {
    {.name = "quiet_on_pass",
     .type = OPTION_FLAG,
     .offset = offsetof(struct forge_settings, quiet_on_pass),
     .help = "Post no new comment for a pass"},
    {0},
};
