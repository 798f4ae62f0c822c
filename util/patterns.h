/* A text against a fixed table of patterns, as text_matches() takes them. */
#pragma once

#include "util/text.h"

/* `patterns` ends in NULL. */
static inline bool patterns_match(const char *const *patterns, const char *text)
{
    while (*patterns && !text_matches(*patterns, text))
        patterns++;
    return *patterns != NULL;
}
