#include "cli/help.h"
#include "cli/manual/manual.h"

static void add_cell(struct buffer *out, const char *text, bool is_code)
{
    bool in_code = is_code;

    buffer_add_text(out, is_code && *text ? " `" : " ");
    for (const char *at = text; *at; at++) {
        in_code ^= *at == '`';
        if (*at == '|' || (!in_code && (*at == '*' || *at == '<')))
            buffer_add_char(out, '\\');
        buffer_add(out, *at == '\n' ? " " : at, 1);
    }
    buffer_add_text(out, is_code && *text ? "` |" : " |");
}

static void add_row(struct buffer *out, const char *name, const struct option *row)
{
    AUTO_BUFFER meaning = {0};

    help_add_meaning(row, &meaning);
    buffer_add_char(out, '|');
    add_cell(out, name, true);
    add_cell(out, buffer_text(&meaning), false);
    add_cell(out, row->example ? row->example : "", true);
    buffer_add_char(out, '\n');
}

static void add_keys(const struct manual *manual, bool per_commit, struct buffer *out)
{
    buffer_add_text(out, "\n| Key | Meaning | Example |\n|---|---|---|\n");
    for (size_t i = 0; i < manual->key_count; i++)
        if (manual->keys[i].row->per_commit == per_commit)
            add_row(out, manual->keys[i].name, manual->keys[i].row);
}

static void add_command(const struct manual_entry *entry, struct buffer *out)
{
    const struct command *command = entry->command;

    buffer_printf(out, "\n### %s\n\n%s.\n\n    ", entry->path, command->summary);
    help_add_usage(command, entry->path, out);
    buffer_add_char(out, '\n');
    if (command->description)
        buffer_printf(out, "\n%s\n", command->description);
    if (entry->flag_count)
        buffer_add_text(out, "\n| Flag | Meaning | Example |\n|---|---|---|\n");
    for (size_t i = 0; i < entry->flag_count; i++) {
        AUTO_BUFFER flag = {0};

        help_add_flag(entry->flags[i], &flag);
        add_row(out, buffer_text(&flag), entry->flags[i]);
    }
    if (command->example)
        buffer_printf(out, "\nFor example:\n\n    %s\n", command->example);
}

void manual_write_markdown(const struct manual *manual, struct buffer *out)
{
    buffer_add_text(
        out,
        "# Reference\n\n<!-- Generated from the option tables by `make -C build reference`. -->\n\n"
        "## Config keys\n\nEach commit is built and started by its own values of these:\n");
    add_keys(manual, true, out);
    buffer_add_text(
        out, "\nAll others come from the base commit. `a.b` is the key `b`, indented under `a`.\n");
    add_keys(manual, false, out);
    buffer_printf(out, "\n## Commands\n\n%s\n", profduel_command.description);
    for (size_t i = 0; i < manual->entry_count; i++)
        if (!manual->entries[i].command->subcommands)
            add_command(&manual->entries[i], out);
}
