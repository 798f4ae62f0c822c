#include "gate/cli/command.h"

static int run(UNUSED struct invocation *call, struct error *err)
{
    return error_set(err, "this command is not built yet");
}

const struct command record_command = {.name = "record", .summary = "Not built yet", .run = run};
