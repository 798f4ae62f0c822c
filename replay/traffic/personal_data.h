/*
 * Personal data that its form gives away, and stand-ins of the same form, so that a service's
 * validation still passes. No stand-in is itself recognised.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/buffer.h"

enum personal_kind {
    PERSONAL_CARD,
    PERSONAL_IBAN,
    PERSONAL_EMAIL,
    PERSONAL_IPV4,
    PERSONAL_IPV6,
    PERSONAL_KIND_COUNT,
};

/* The length of the value of that kind which starts here; or 0. */
size_t personal_length(enum personal_kind kind, const char *text, size_t size);
/* Appends the one spelling that all ways to write the value share. */
void personal_add_normalized(struct buffer *out, enum personal_kind kind, const char *text,
                             size_t size);
void personal_add_stand_in(struct buffer *out, enum personal_kind kind, uint32_t number);
/* Whether all of the text is a stand-in for a card, an IBAN or an e-mail address. */
bool personal_is_stand_in(const char *text, size_t size);
const char *personal_kind_name(enum personal_kind kind);
