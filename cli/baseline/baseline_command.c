#include "cli/baseline/collect_command.h"
#include "cli/baseline/session.h"

const struct command baseline_command = {
    .name = "baseline",
    .summary = "Keep production's profiles by service and commit",
    .description = "A baseline is the profiles of one deployed commit. `check` fetches that of the "
                   "base commit, or of its nearest ancestor that has one.",
    .subcommands =
        (const struct command *const[]){&baseline_put_command, &baseline_get_command,
                                        &baseline_list_command, &baseline_collect_command,
                                        &baseline_prune_command, NULL},
};
