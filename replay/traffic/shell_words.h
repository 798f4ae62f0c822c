/*
 * Cuts shell text into commands and words, as far as curl commands need: quotes, $'...', continued
 * lines, comments and variables that the text itself sets. It runs nothing, and reads neither files
 * nor the environment.
 */
#pragma once

#include "replay/traffic/sink.h"

struct shell_reader {
    const char *at;
    struct strlist variables; /* name, value, name, value... */
    struct sink *sink;        /* for warnings */
};

/*
 * Reads one command, without its redirections and what it is piped into. It has no words if it only
 * sets variables. Returns false if a quote is never closed.
 */
bool shell_read_command(struct shell_reader *reader, struct strlist *words);
