/* Finds the separate debug file of a binary. One that belongs to another build is never used. */
#pragma once

#include "record/elf/elf_file.h"

/*
 * Looks by build id and by debug link, under `root` ("" for ours) and then in our own folders.
 * `*refused` gets the path of a file that did not match, to be freed.
 */
bool debug_file_find(struct elf_file *debug, const struct elf_file *binary, const char *root,
                     const char *path, char **refused);
/* Asks the servers in $DEBUGINFOD_URLS, if that is set and libdebuginfod is installed. */
bool debug_file_download(struct elf_file *debug, const struct elf_file *binary);
