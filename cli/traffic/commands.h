/* The subcommands of `traffic`, and the flags that several of them have. */
#pragma once

#include "cli/command.h"
#include "replay/traffic/scrub.h"
#include "replay/traffic/scrub_audit.h"
#include "util/json.h"

extern const struct command traffic_list_command;
extern const struct command traffic_capture_command;
extern const struct command traffic_scrub_command;
extern const struct command traffic_replay_command;

#define RESPONSES_OPTION                                                                           \
    .name = "responses", .type = OPTION_FLAG,                                                      \
    .help =                                                                                        \
        "Keep the responses and their latency too, scrubbed, as a dependency's recording needs"

/* For OPTION_GROUP rows, whose field is of the type beside each. */
extern const struct option filter_flags[]; /* struct request_filter */
extern const struct option scrub_flags[];  /* struct scrub_rules */
extern const struct option route_flags[];  /* struct strlist */

/* Tells what went into a written capture, what was taken out, and what still looks secret. */
void traffic_note_written(json_t *counts, size_t written, const struct scrubber *scrubber,
                          const struct scrub_audit *audit);
