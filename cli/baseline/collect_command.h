/* `baseline collect`, the production side of a baseline. */
#pragma once

#include "cli/command.h"

extern const struct command baseline_collect_command;
