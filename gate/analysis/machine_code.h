/*
 * Whether each sampled native function has the same instructions on both sides, and lies at the
 * same address. A recording keeps the evidence, so that a verdict needs no binaries:
 *
 *     {"profduel_machine_code": 1,
 *      "functions": {"parse": {"base": [{"address": 4416, "digest": "9f2c…"}],
 *                              "candidate": [...], "inlined": ["next_token"]}}}
 *
 * A function has an entry for each of its symbols, such as a cold part or a specialised copy.
 * "inlined" names the functions that were sampled inside them.
 */
#pragma once

#include "stats/model/comparison.h"
#include "util/json.h"

#define MACHINE_CODE_FILE "machine-code.json"
#define MACHINE_CODE_FORMAT 1

/* "base" and "candidate" */
extern const char *const machine_code_side_keys[SIDE_COUNT];

/*
 * Sets `code` in each of the dataset's facts, from the file in a recording's folder. An inlined
 * function differs if any symbol that holds it does, and else has moved if any has. Without the
 * file nothing is set.
 */
int machine_code_fill_facts(const char *folder, const struct dataset *dataset,
                            struct function_facts *facts, struct error *err);
