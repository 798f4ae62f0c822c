/* Moving a native loop to another address can really slow it, though its code is the same. */
#pragma once

#include "gate/result/result.h"

/* Adds a warning with the ways out, if a rise may be of that kind and no counts have settled it. */
void alignment_hint_add(struct result *result);
