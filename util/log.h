/* How libraries tell of their progress. They print nothing: the program installs a handler. */
#pragma once

#include "util/macros.h"

enum log_level {
    LOG_PROGRESS, /* replaced by the next message */
    LOG_NOTE,     /* a step of the work */
    LOG_WARNING,
    LOG_CI_COMMANDS, /* whole lines for the CI runner, which their maker has escaped */
};

/* Until this is called, messages are dropped. */
void log_set_handler(void (*handler)(enum log_level level, const char *message));
void log_message(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

#define log_progress(...) log_message(LOG_PROGRESS, __VA_ARGS__)
#define log_note(...) log_message(LOG_NOTE, __VA_ARGS__)
#define log_warn(...) log_message(LOG_WARNING, __VA_ARGS__)
