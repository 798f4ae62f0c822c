/*
 * Lines for people, on stderr but for console_say(). Each is cleaned of secrets, control codes and
 * CI commands.
 */
#pragma once

#include "util/error.h"
#include "util/log.h"
#include "util/strlist.h"

/* One line of a command's report, on stdout. */
void console_say(const char *format, ...) PRINTF_LIKE(1, 2);
/* A step of the work, which stays on the screen. */
void console_note(const char *format, ...) PRINTF_LIKE(1, 2);
/* Overwrites the last one on a terminal; elsewhere at most one is printed in five seconds. */
void console_progress(const char *format, ...) PRINTF_LIKE(1, 2);
/* Takes the progress line off the terminal, before a report goes there. */
void console_end_progress(void);
void console_warn(const char *format, ...) PRINTF_LIKE(1, 2);
void console_warn_all(const struct strlist *warnings);
void console_error(const struct error *err);
/* The handler for the libraries' messages. */
void console_log(enum log_level level, const char *message);
