/* Both shells walk the typed words down the command tree, then offer what that command takes. */
#include "cli/manual/manual.h"
#include "util/text.h"

static void add_choices(const struct option *row, struct buffer *out)
{
    for (const char *const *choice = row->choices; *choice; choice++)
        buffer_printf(out, "%s%s", choice == row->choices ? "" : " ", *choice);
}

/* The pattern of a `case` that matches the path of each subcommand. */
static void add_paths_pattern(const struct manual *manual, struct buffer *out)
{
    for (size_t i = 1; i < manual->entry_count; i++)
        buffer_printf(out, "%s'%s'", i > 1 ? " | " : "", manual->entries[i].path);
}

static void add_bash_command(const struct manual_entry *entry, struct buffer *out)
{
    for (size_t i = 0; i < entry->flag_count; i++) {
        const struct option *row = entry->flags[i];

        if (row->type == OPTION_FLAG)
            continue;
        buffer_printf(out, "    '%s/--%s') offers='", entry->path, row->name);
        if (row->choices)
            add_choices(row, out);
        buffer_add_text(out, "' ;;\n");
    }
    buffer_printf(out, "    '%s/'*) %soffers='--help", entry->path,
                  entry->command->subcommands ? "" : "[[ $2 == -* ]] && ");
    for (const struct command *const *sub = entry->command->subcommands; sub && *sub; sub++)
        buffer_printf(out, " %s", (*sub)->name);
    for (size_t i = 0; i < entry->flag_count; i++)
        buffer_printf(out, " --%s", entry->flags[i]->name);
    buffer_add_text(out, "' ;;\n");
}

void manual_write_bash(const struct manual *manual, struct buffer *out)
{
    buffer_add_text(out, "_profduel() {\n    local command=profduel word offers=''\n"
                         "    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
                         "        case \"$command $word\" in\n        ");
    add_paths_pattern(manual, out);
    buffer_add_text(out,
                    ") command+=\" $word\" ;;\n        esac\n    done\n    case $command/$3 in\n");
    for (size_t i = 0; i < manual->entry_count; i++)
        add_bash_command(&manual->entries[i], out);
    buffer_add_text(out,
                    "    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$offers\" -- \"$2\")\n}\n"
                    "complete -o default -F _profduel profduel\n");
}

static void add_zsh_flag(const struct option *row, struct buffer *out)
{
    AUTO_BUFFER spec = {0};

    buffer_printf(&spec, "%s--%s%s[",
                  row->type == OPTION_LIST || row->type == OPTION_MAP ? "*" : "", row->name,
                  row->type == OPTION_FLAG ? "" : "=");
    for (const char *at = row->help; *at; at++)
        buffer_printf(&spec, "%s%c", *at == '[' || *at == ']' || *at == '\\' ? "\\" : "", *at);
    buffer_add_char(&spec, ']');
    if (row->choices) {
        buffer_add_text(&spec, ":value:(");
        add_choices(row, &spec);
        buffer_add_char(&spec, ')');
    } else if (row->type != OPTION_FLAG) {
        buffer_add_text(&spec, ":value:_files");
    }
    buffer_add_text(out, " \\\n    ");
    text_add_shell_word(out, buffer_text(&spec));
}

static void add_zsh_command(const struct manual_entry *entry, struct buffer *out)
{
    const struct command *const *sub = entry->command->subcommands;

    buffer_printf(out, "'%s') %s", entry->path, sub ? "offers=(" : "_arguments '*:file:_files'");
    for (size_t i = 0; i < entry->flag_count; i++)
        add_zsh_flag(entry->flags[i], out);
    for (; sub && *sub; sub++) {
        AUTO_FREE char *offer = xasprintf("%s:%s", (*sub)->name, (*sub)->summary);

        buffer_add_text(out, "\n    ");
        text_add_shell_word(out, offer);
    }
    buffer_printf(out, "%s ;;\n", sub ? ")\n    _describe command offers" : "");
}

void manual_write_zsh(const struct manual *manual, struct buffer *out)
{
    buffer_add_text(out, "#compdef profduel\nlocal command=profduel\nlocal -a offers\n"
                         "while (( CURRENT > 2 )); do\n    case \"$command $words[2]\" in\n    ");
    add_paths_pattern(manual, out);
    buffer_add_text(out, ")\n        command+=\" $words[2]\"; shift words; (( CURRENT-- )) ;;\n"
                         "    *) break ;;\n    esac\ndone\ncase $command in\n");
    for (size_t i = 0; i < manual->entry_count; i++)
        add_zsh_command(&manual->entries[i], out);
    buffer_add_text(out, "esac\n");
}
