/*
 * Environment variables that hold credentials. They are kept from child processes, and their
 * values out of messages. Forge and store tokens and PROFDUEL_*_TOKEN, _PASSWORD, _SECRET and _KEY
 * are known from the start. Register others before starting threads.
 */
#pragma once

#include <stdbool.h>

#include "util/buffer.h"

/* The variable's value, NULL if it is unset or empty. From now on it counts as a secret. */
const char *secret_from_environment(const char *name);
/* A secret from elsewhere, such as a login's reply. */
void secret_register_value(const char *value);
/* Whether a "NAME=value" entry is withheld from child processes. */
bool secret_is_entry(const char *entry);
/* Blanks the secrets in /proc/self/environ, where a child of the same user could read them. */
void secret_hide_from_proc(void);
/* Appends the text with "***" for each secret value and each URL's user and password. */
void secret_add_redacted(struct buffer *out, const char *text);
