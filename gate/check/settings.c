#include "gate/check/settings.h"

const struct option check_keys[] = {
    {.name = "run",
     .type = OPTION_TEXT,
     .offset = offsetof(struct check_settings, run),
     .help = "Starts the service"},
    {0},
};
