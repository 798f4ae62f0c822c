#include <stdio.h>
#include <stdlib.h>

#include "cli/manual/manual.h"
#include "gate/config/config.h"
#include "util/text.h"

static const struct {
    const char *name;
    void (*write)(const struct manual *manual, struct buffer *out);
} forms[] = {
    {"markdown", manual_write_markdown},
    {"man", manual_write_man},
    {"bash", manual_write_bash},
    {"zsh", manual_write_zsh},
};

static void add_flags(struct manual_entry *entry, const struct option *table)
{
    for (const struct option *row = table; row && row->type; row++) {
        if (row->type == OPTION_GROUP) {
            add_flags(entry, row->children);
            continue;
        }
        entry->flags =
            xreallocarray(entry->flags, entry->flag_count + 1, sizeof(const struct option *));
        entry->flags[entry->flag_count++] = row;
    }
}

static void add_command(struct manual *manual, const struct command *command, char *path)
{
    struct manual_entry entry = {.command = command, .path = path};

    add_flags(&entry, command->options);
    *ARRAY_PUSH(manual->entries, manual->entry_count, manual->entry_capacity) = entry;
    for (const struct command *const *sub = command->subcommands; sub && *sub; sub++)
        add_command(manual, *sub, xasprintf("%s %s", path, (*sub)->name));
}

static void add_keys(struct manual *manual, const struct option *table, const char *prefix)
{
    for (const struct option *row = table; row->type; row++) {
        AUTO_FREE char *inner = row->type == OPTION_SECTION ? xasprintf("%s%s.", prefix, row->name)
                                : row->type == OPTION_SECTIONS
                                    ? xasprintf("%s%s.NAME.", prefix, row->name)
                                    : xstrdup(prefix);

        if (row->children)
            add_keys(manual, row->children, inner);
        else
            *ARRAY_PUSH(manual->keys, manual->key_count, manual->key_capacity) =
                (struct manual_key){row, xasprintf("%s%s", prefix, row->name)};
    }
}

static void manual_release(struct manual *manual)
{
    for (size_t i = 0; i < manual->entry_count; i++) {
        free(manual->entries[i].path);
        free(manual->entries[i].flags);
    }
    for (size_t i = 0; i < manual->key_count; i++)
        free(manual->keys[i].name);
    free(manual->entries);
    free(manual->keys);
}

int main(int argc, char **argv)
{
    struct manual manual = {0};
    AUTO_BUFFER out = {0};

    add_command(&manual, &profduel_command, xstrdup(profduel_command.name));
    add_keys(&manual, config_keys, "");
    for (size_t i = 0; i < ARRAY_LEN(forms); i++)
        if (argc == 2 && text_equal(argv[1], forms[i].name))
            forms[i].write(&manual, &out);
    manual_release(&manual);
    if (out.length == 0) {
        fputs("usage: write-manual markdown|man|bash|zsh\n", stderr);
        return EXIT_ERROR;
    }
    return fputs(out.data, stdout) < 0 || fflush(stdout) != 0 ? EXIT_ERROR : EXIT_PASS;
}
