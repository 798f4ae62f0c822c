#include "gate/baseline/settings.h"

const struct option baseline_keys[] = {
    {.name = "baseline",
     .type = OPTION_TEXT,
     .offset = offsetof(struct baseline_settings, store),
     .fallback = "git",
     .help = "Where baselines are kept"},
    {0},
};
