/* A command is a table row: its options, and a function that reads as work and release. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "gate/result/exit_code.h"
#include "util/error.h"
#include "util/options.h"

struct invocation {
    void *options; /* the command's own struct, parsed */
    struct operands operands;
    enum exit_code exit_code; /* EXIT_PASS unless the command sets it */
};

#define ANY_NUMBER_OF_OPERANDS 1000000

struct command {
    const char *name;
    const char *operands; /* for the usage line: "BASELINE CANDIDATE" */
    size_t least_operands;
    size_t most_operands;
    bool takes_command; /* after "--"; otherwise those words are operands too */
    const char *summary;
    const char *description; /* may be NULL */
    const char *example;     /* a whole command line */
    const struct option *options;
    size_t options_size;
    /* Writes its report to stdout. A failure is printed by the caller, and exits 2. */
    int (*run)(struct invocation *call, struct error *err);
    const struct command *const *subcommands; /* instead of `run`; ends in NULL */
};

extern const struct command profduel_command;

extern const struct command backtest_command;
extern const struct command baseline_command;
extern const struct command bisect_command;
extern const struct command canary_command;
extern const struct command check_command;
extern const struct command compare_command;
extern const struct command convert_command;
extern const struct command doctor_command;
extern const struct command history_command;
extern const struct command hook_command;
extern const struct command init_command;
extern const struct command mcp_command;
extern const struct command peek_command;
extern const struct command post_command;
extern const struct command record_command;
extern const struct command report_command;
extern const struct command top_command;
extern const struct command traffic_command;
