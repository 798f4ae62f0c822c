#include "cli/help.h"
#include "cli/manual/manual.h"

/* One line of roff text, which cannot be taken for a request. */
static void add_line(struct buffer *out, const char *text)
{
    buffer_add_text(out, "\\&");
    for (; *text; text++) {
        if (*text == '\\')
            buffer_add_text(out, "\\e");
        else if (*text == '-')
            buffer_add_text(out, "\\-");
        else if (*text == '\n')
            buffer_add_text(out, "\n.br\n\\&");
        else if (*text != '`')
            buffer_add_char(out, *text);
    }
    buffer_add_char(out, '\n');
}

static void add_item(struct buffer *out, const char *name, const struct option *row)
{
    AUTO_BUFFER meaning = {0};

    help_add_meaning(row, &meaning);
    buffer_add_text(out, ".TP\n.B\n");
    add_line(out, name);
    add_line(out, buffer_text(&meaning));
}

static void add_command(const struct manual_entry *entry, struct buffer *out)
{
    AUTO_BUFFER usage = {0};

    help_add_usage(entry->command, entry->path, &usage);
    buffer_add_text(out, ".SS\n");
    add_line(out, buffer_text(&usage));
    add_line(out, entry->command->summary);
    if (entry->command->description) {
        buffer_add_text(out, ".PP\n");
        add_line(out, entry->command->description);
    }
    for (size_t i = 0; i < entry->flag_count; i++) {
        AUTO_BUFFER flag = {0};

        help_add_flag(entry->flags[i], &flag);
        add_item(out, buffer_text(&flag), entry->flags[i]);
    }
}

void manual_write_man(const struct manual *manual, struct buffer *out)
{
    buffer_printf(out,
                  ".TH PROFDUEL 1 \"\" \"profduel " PACKAGE_VERSION
                  "\"\n.nh\n.ad l\n.SH NAME\nprofduel \\- %s\n"
                  ".SH SYNOPSIS\n.B profduel\n.I COMMAND\n.RI [ OPTIONS ]\n.SH COMMANDS\n",
                  profduel_command.summary);
    for (size_t i = 0; i < manual->entry_count; i++)
        if (!manual->entries[i].command->subcommands)
            add_command(&manual->entries[i], out);
    buffer_add_text(out, ".SH CONFIG KEYS\nThe keys of\n.IR .profduel.yml .\n");
    for (size_t i = 0; i < manual->key_count; i++)
        add_item(out, manual->keys[i].name, manual->keys[i].row);
    buffer_add_text(out, ".SH EXIT STATUS\n");
    add_line(out, profduel_command.description);
}
