#include "gate/traffic/commands.h"
#include "gate/traffic/settings.h"

const struct option listing_flags[] = {
    {.name = "format",
     .type = OPTION_CHOICE,
     .choices = (const char *const[]){"text", "json", NULL},
     .placeholder = "FORMAT",
     .fallback = "text",
     .help = "What goes to stdout",
     .example = "json"},
    {0},
};

const struct option filter_flags[] = {
    {.name = "only-host",
     .type = OPTION_LIST,
     .offset = offsetof(struct filter, hosts),
     .placeholder = "PATTERN",
     .help = "Keep only what was captured for this host",
     .example = "api.example.com"},
    {.name = "method",
     .type = OPTION_LIST,
     .offset = offsetof(struct filter, methods),
     .placeholder = "METHOD",
     .help = "Keep only this method",
     .example = "GET"},
    {.name = "path",
     .type = OPTION_LIST,
     .offset = offsetof(struct filter, paths),
     .check = settings_check_path_pattern,
     .placeholder = "PATTERN",
     .help = "Keep only these paths; `*` matches anything",
     .example = "/api/*"},
    {.name = "exclude-path",
     .type = OPTION_LIST,
     .offset = offsetof(struct filter, excluded_paths),
     .check = settings_check_path_pattern,
     .placeholder = "PATTERN",
     .help = "Leave these paths out",
     .example = "/health"},
    {0},
};

const struct command traffic_command = {
    .name = "traffic",
    .summary = "List, record, scrub or replay captured requests",
    .subcommands =
        (const struct command *const[]){&traffic_list_command, &traffic_replay_command, NULL},
};
