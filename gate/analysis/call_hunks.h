/*
 * The edits behind a finding on calls. A call has no stack, so the hunks are ranked by the words
 * that they share with its statement and route. The ranking cannot change a verdict.
 */
#pragma once

#include "gate/git/change.h"
#include "gate/result/result.h"

/* Gives each such finding its likeliest hunks, and the place of the first. */
void annotate_call_findings(struct result *result, struct change *change);
