#include "gate/traffic/settings.h"

const struct option traffic_keys[] = {
    {.name = "traffic",
     .type = OPTION_LIST,
     .offset = offsetof(struct traffic_settings, captures),
     .help = "The captures to replay"},
    {0},
};
