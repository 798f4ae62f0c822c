/* The verdict of a result document, and how later evidence changes it. */
#pragma once

#include "gate/analysis/verdict.h"

/* `reason` may be NULL, and `more_data` NaN. */
void standing_set(json_t *result, enum verdict verdict, const char *reason, double more_data);
/* Sorts the findings, and makes the verdict a regression if one of them is. */
void standing_conclude(json_t *result);
/* Appends the functions that fresh rounds could confirm; "" for the total. `result` may be NULL. */
void standing_list_suspects(const json_t *result, const char *type, struct strlist *names);
/* Takes over the regressions of `fresh`, and closes the case of all other suspects. */
void standing_settle_suspects(json_t *result, const json_t *fresh);
