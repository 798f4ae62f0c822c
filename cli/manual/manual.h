/*
 * The reference pages and shell completions, generated at build time from the command and option
 * tables, so that none can drift from the parser.
 */
#pragma once

#include "cli/command.h"
#include "util/buffer.h"

/* A command with the words that lead to it, and its flags with the groups opened. */
struct manual_entry {
    const struct command *command;
    char *path; /* "profduel baseline put" */
    const struct option **flags;
    size_t flag_count;
};

/* A config key, with its section in front: "login.path". */
struct manual_key {
    const struct option *row;
    char *name;
};

struct manual {
    struct manual_entry *entries; /* each parent before its subcommands */
    size_t entry_count;
    size_t entry_capacity;
    struct manual_key *keys;
    size_t key_count;
    size_t key_capacity;
};

void manual_write_markdown(const struct manual *manual, struct buffer *out);
void manual_write_man(const struct manual *manual, struct buffer *out);
void manual_write_bash(const struct manual *manual, struct buffer *out);
void manual_write_zsh(const struct manual *manual, struct buffer *out);
