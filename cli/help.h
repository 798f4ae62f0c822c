/* --help, from the command and option tables. */
#pragma once

#include "cli/command.h"
#include "util/buffer.h"

/* `path` is what the user types to reach the command: "profduel baseline put". */
void help_render(const struct command *command, const char *path, struct buffer *out);
/* "profduel top [OPTIONS] FILE" */
void help_add_usage(const struct command *command, const char *path, struct buffer *out);
/* "-o, --out FILE" */
void help_add_flag(const struct option *row, struct buffer *out);
/* The row's help with its choices and default. */
void help_add_meaning(const struct option *row, struct buffer *out);
