/*
 * The names of stored files, which say all that a listing needs:
 *
 *     v1_20260301T120000Z_cpu_web-1_9f3a61c2d07b-2of3_5d41402a.pb.gz
 *
 * That is the layout's version, the start of the recording, the profile's types, its instance, the
 * put with this file's place in it, and the start of the content's SHA-256. No name is ever used
 * twice, so puts need no lock; and a put counts only once all of its files are there.
 */
#pragma once

#include "gate/baseline/backend.h"
#include "gate/baseline/listing.h"

/* Gives each profile its content and its name. Release the files with store_files_free(). */
struct store_file *store_files_new(const struct profile_list *profiles);
void store_files_free(struct store_file *files, size_t count);
/* The name itself if it is plain, else something like it that no other name shares. */
char *file_name_service_key(const char *service);

/* Adds a file of ours. Another's is passed over, and one of a later version adds a warning. */
void stored_list_add_file(struct stored_list *list, const char *name, int64_t size,
                          struct strlist *warnings);
void stored_list_add_listing(struct stored_list *list, const struct listing *listing,
                             struct strlist *warnings);
void stored_list_mark_orphans(struct stored_list *list);
bool file_name_matches_content(const char *name, const void *content, size_t size);

/* Each of cpu, alloc, heap and waiting; ends in NULL. */
extern const char *const stored_types[];
