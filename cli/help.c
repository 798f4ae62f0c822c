#include "cli/help.h"

#include <string.h>

enum { PAGE_WIDTH = 100, OPTION_COLUMN = 30, COMMAND_COLUMN = 14 };

static size_t column_of(const struct buffer *out)
{
    const char *newline = strrchr(buffer_text(out), '\n');

    return newline ? strlen(newline + 1) : out->length;
}

static void add_wrapped(struct buffer *out, const char *text, size_t indent)
{
    if (indent && column_of(out) + 2 > indent)
        buffer_add_char(out, '\n');
    while (*text) {
        size_t length = strcspn(text, " \n");

        if (column_of(out) + length >= PAGE_WIDTH)
            buffer_add_char(out, '\n');

        size_t column = column_of(out);
        size_t padding = column <= indent ? indent - column : 1;

        buffer_printf(out, "%*s%.*s", (int)padding, "", (int)length, text);
        for (text += length; *text == ' ' || *text == '\n'; text++)
            if (*text == '\n')
                buffer_add_char(out, '\n');
    }
    buffer_add_char(out, '\n');
}

void help_add_usage(const struct command *command, const char *path, struct buffer *out)
{
    buffer_printf(out, "%s %s", path, command->subcommands ? "COMMAND [OPTIONS]" : "[OPTIONS]");
    if (command->operands)
        buffer_printf(out, " %s", command->operands);
}

void help_add_flag(const struct option *row, struct buffer *out)
{
    if (row->letter)
        buffer_printf(out, "-%c, ", row->letter);
    buffer_printf(out, "--%s", row->name);
    if (row->type != OPTION_FLAG)
        buffer_printf(out, " %s", row->placeholder ? row->placeholder : "VALUE");
}

void help_add_meaning(const struct option *row, struct buffer *out)
{
    buffer_add_text(out, row->help);
    for (size_t i = 0; row->choices && row->choices[i]; i++)
        buffer_printf(out, "%s%s",
                      i == 0                ? ": "
                      : row->choices[i + 1] ? ", "
                                            : " or ",
                      row->choices[i]);
    if (row->fallback)
        buffer_printf(out, " (default: %s)", row->fallback);
}

static void add_options(const struct option *table, struct buffer *out)
{
    for (const struct option *row = table; row->type; row++) {
        AUTO_BUFFER meaning = {0};

        if (row->type == OPTION_GROUP) {
            add_options(row->children, out);
            continue;
        }
        buffer_add_text(out, "  ");
        help_add_flag(row, out);
        help_add_meaning(row, &meaning);
        add_wrapped(out, buffer_text(&meaning), OPTION_COLUMN);
    }
}

void help_render(const struct command *command, const char *path, struct buffer *out)
{
    buffer_add_text(out, "Usage: ");
    help_add_usage(command, path, out);
    buffer_printf(out, "\n\n%s.\n", command->summary);
    if (command->description) {
        buffer_add_char(out, '\n');
        add_wrapped(out, command->description, 0);
    }
    if (command->subcommands) {
        buffer_add_text(out, "\nCommands:\n");
        for (const struct command *const *sub = command->subcommands; *sub; sub++) {
            buffer_printf(out, "  %s", (*sub)->name);
            add_wrapped(out, (*sub)->summary, COMMAND_COLUMN);
        }
        buffer_printf(out, "\n'%s COMMAND --help' describes one.\n", path);
    }
    if (command->options) {
        buffer_add_text(out, "\nOptions:\n");
        add_options(command->options, out);
    }
    if (command->example)
        buffer_printf(out, "\nExample:\n  %s\n", command->example);
}
