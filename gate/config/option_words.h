/* Options' values spelt out again, as the words of a command line. */
#pragma once

#include "util/arena.h"
#include "util/options.h"

/* Appends one row's flag, if it was given. Only flags, choices and kinds of text are spelt. */
void option_to_words(const struct option *row, const void *values, struct strlist *words);
void options_to_words(const struct option *table, const void *values, struct strlist *words);
/* `start`, and then the words as sh would need them. */
const char *words_to_command(const char *start, const struct strlist *words, struct arena *arena);
