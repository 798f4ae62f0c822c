/* cmocka, and what the unit tests share. */
#pragma once

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"
#include "util/file.h"

/* cmocka's failures do not return, which its header does not tell the static analyser. */
#define require(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fail_msg("not true: %s", #condition);                                                  \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* For a call that takes `&err`. */
#define assert_succeeds(call)                                                                      \
    do {                                                                                           \
        struct error err = {0};                                                                    \
        if ((call) < 0) {                                                                          \
            fail_msg("%s", err.message);                                                           \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define assert_fails_with(call, words)                                                             \
    do {                                                                                           \
        struct error err = {0};                                                                    \
        assert_int_equal((call), -1);                                                              \
        if (!strstr(err.message, words))                                                           \
            fail_msg("'%s' does not say '%s'", err.message, words);                                \
    } while (0)

/* A path from the top of the source tree, which the caller frees. */
static inline char *source_path(const char *name)
{
    const char *top = getenv("PROFDUEL_SOURCE");

    return path_join(top ? top : ".", name);
}
