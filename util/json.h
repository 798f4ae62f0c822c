/*
 * jansson for text and numbers that come from outside: the writers never fail on bad UTF-8 or NaN,
 * and the readers take a missing or mistyped member (and a NULL object) as absent.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "util/buffer.h"
#include "util/error.h"
#include "util/strlist.h"

/* NULL gives null; invalid bytes become U+FFFD. */
json_t *json_from_text(const char *text);
/* NaN and infinity give null, and a whole number an integer. */
json_t *json_from_number(double number);
json_t *json_from_strlist(const struct strlist *list);
void json_put_text(json_t *object, const char *key, const char *text);
void json_put_number(json_t *object, const char *key, double number);
void json_put_flag(json_t *object, const char *key, bool flag);
/* The member of that name, added empty if it is absent. Borrowed. */
json_t *json_ensure_object(json_t *object, const char *key);
json_t *json_ensure_array(json_t *object, const char *key);

/* NULL if absent. Borrowed. */
const char *json_get_text(const json_t *object, const char *key);
/* NaN if absent. */
double json_get_number(const json_t *object, const char *key);
bool json_get_flag(const json_t *object, const char *key);
/* Appends the strings of an array member. */
void json_get_strlist(const json_t *object, const char *key, struct strlist *list);

/* Indented, with a final newline. */
void json_add_document(struct buffer *out, const json_t *value);
int json_write_file(const char *path, const json_t *value, struct error *err);
/* Errors give the line. The caller owns `*value`. */
int json_read_file(const char *path, json_t **value, struct error *err);
