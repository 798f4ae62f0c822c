#include "cli/command.h"

static const struct command *const commands[] = {
    &check_command,
    &backtest_command,
    &compare_command,
    &canary_command,
    &record_command,
    &baseline_command,
    &history_command,
    &bisect_command,
    &traffic_command,
    &report_command,
    &post_command,
    &top_command,
    &peek_command,
    &convert_command,
    &init_command,
    &doctor_command,
    &hook_command,
    &mcp_command,
    NULL,
};

const struct command profduel_command = {
    .name = "profduel",
    .summary = "Find out which function a change made more expensive, and by how much",
    .description = "Exit codes: 0 pass, 1 regression, 2 error or invalid run, 3 inconclusive.",
    .subcommands = commands,
};
