/* Files, folders and paths. Errors name the path; returned strings are the caller's to free. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/buffer.h"
#include "util/error.h"
#include "util/strlist.h"

/* Appends the bytes as they are. Users' files go through util/input.h instead. */
int file_read(const char *path, struct buffer *out, struct error *err);
/* Appends at most the last `size` bytes, from the start of a line; nothing if it is unreadable. */
void file_read_tail(const char *path, size_t size, struct buffer *out);
/* Replaces the file whole or not at all, whenever the program is killed. Devices are written to. */
int file_write(const char *path, const void *data, size_t size, struct error *err);
int file_copy(const char *from, const char *to, struct error *err);
/* Writes all of it, or fails with errno set. */
int fd_write_all(int fd, const void *data, size_t size);
bool file_exists(const char *path);

bool folder_exists(const char *path);
/* With its parents; an existing folder is fine. */
int folder_make(const char *path, struct error *err);
/* Appends the entries' paths in name order, without hidden ones. */
int folder_list(const char *path, struct strlist *paths, struct error *err);
/* With all that is in it, following no link; a missing one is fine. */
int folder_remove(const char *path, struct error *err);

/* An absolute `name` stands alone. */
char *path_join(const char *folder, const char *name);
char *path_folder(const char *path);
/* Borrowed from `path`. */
const char *path_name(const char *path);
/* Without ".", ".." and doubled slashes, by its text alone. */
char *path_normalize(const char *path);
/* Without links if it exists. */
char *path_absolute(const char *path);
/* The program of that name on PATH, or NULL. */
char *path_find_program(const char *name);
/* A file that is installed with profduel: beside the program, or in ../lib or ../share. Or NULL. */
char *path_find_installed(const char *name);
