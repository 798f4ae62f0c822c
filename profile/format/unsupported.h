/* Files that people take for profiles, and profiles in formats that no reader takes. */
#pragma once

#include <stddef.h>

#include "util/error.h"

/* Fails if the file is one of them, with its name and the way out. A NUL follows `start`. */
int unsupported_format_check(const char *start, size_t size, struct error *err);
