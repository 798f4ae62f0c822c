/* Names against a fixed table of patterns. */
#pragma once

#include "util/text.h"

/* `patterns` ends in NULL. */
static inline bool name_matches_any(const char *const *patterns, const char *name)
{
    while (*patterns && !text_matches(*patterns, name))
        patterns++;
    return *patterns != NULL;
}
