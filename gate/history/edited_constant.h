/* Whether a change sets a constant or a global that a function uses, told from the text alone. */
#pragma once

#include "gate/git/change.h"
#include "profile/dataset.h"

/* The name, in `arena`, or NULL. `edits` are those of `file`. */
const char *edited_constant_find(struct change *change, const struct change_file *file,
                                 struct file_edits edits, const struct dataset_function *function,
                                 struct arena *arena);
