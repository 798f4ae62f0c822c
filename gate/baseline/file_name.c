#include "gate/baseline/file_name.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "profile/format/format.h"
#include "profile/measure.h"
#include "util/clock.h"
#include "util/digest.h"
#include "util/text.h"

#define VERSION_PART "v1"
#define SUFFIX ".pb.gz"
#define TIME_FORMAT "%Y%m%dT%H%M%SZ"
#define PLAIN_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-"
enum { CHECKSUM_LENGTH = 8, BATCH_LENGTH = 12, LONGEST_SLUG = 64 };
enum { PART_VERSION, PART_TIME, PART_TYPES, PART_INSTANCE, PART_BATCH, PART_CHECKSUM, PART_COUNT };

const char *const stored_types[] = {"cpu", "alloc", "heap", "waiting", "goroutine", NULL};

static void add_slug(struct buffer *out, const char *text)
{
    for (size_t i = 0; text[i] && i < LONGEST_SLUG; i++)
        buffer_add(out, strchr(PLAIN_BYTES, text[i]) ? &text[i] : "-", 1);
}

static void add_checksum(struct buffer *out, const void *data, size_t size)
{
    buffer_add(out, digest_sha256(data, size).hex, CHECKSUM_LENGTH);
}

char *file_name_service_key(const char *service)
{
    AUTO_BUFFER key = {0};

    if (!service[strspn(service, PLAIN_BYTES "_")] && isalnum((unsigned char)*service) &&
        !strstr(service, "..") && !text_ends_with(service, ".lock") &&
        !text_ends_with(service, "."))
        return xstrdup(service);
    for (const char *at = service; *at && key.length < LONGEST_SLUG; at++)
        buffer_add(&key, isalnum((unsigned char)*at) ? at : "_", 1);
    buffer_add_char(&key, '-');
    add_checksum(&key, service, strlen(service));
    return buffer_detach(&key);
}

static void add_types(struct buffer *name, const struct profile *profile)
{
    size_t start = name->length;

    for (const char *const *type = stored_types; *type; type++) {
        struct measure measure;
        struct error ignored;

        if (measure_find(&measure, profile, *type, &ignored) == 0)
            buffer_printf(name, "%s%s", name->length > start ? "-" : "", *type);
    }
    if (name->length == start)
        buffer_add_text(name, "other");
}

static struct digest new_batch_id(void)
{
    struct {
        int64_t time_ns, pid;
        uint64_t noise;
    } seed = {clock_wall_ns(), getpid(), 0};

    if (getrandom(&seed.noise, sizeof(seed.noise), GRND_NONBLOCK) < 0)
        seed.noise = (uint64_t)clock_now_ns();
    return digest_sha256(&seed, sizeof(seed));
}

struct store_file *store_files_new(const struct profile_list *profiles)
{
    struct store_file *files = xcalloc(profiles->count, sizeof(*files));
    struct digest batch = new_batch_id();

    for (size_t i = 0; i < profiles->count; i++) {
        const struct profile *profile = profiles->items[i];
        time_t seconds = (time_t)(profile->start_ns / NS_PER_SECOND);
        char stamp[sizeof("20260301T120000Z")];
        AUTO_BUFFER name = {0};
        struct tm parts;

        profile_encode_pprof(profile, &files[i].content);
        strftime(stamp, sizeof(stamp), TIME_FORMAT, gmtime_r(&seconds, &parts));
        buffer_printf(&name, VERSION_PART "_%s_", stamp);
        add_types(&name, profile);
        buffer_add_char(&name, '_');
        add_slug(&name, profile->origin.instance ? profile->origin.instance : "");
        buffer_printf(&name, "_%.*s-%zuof%zu_", BATCH_LENGTH, batch.hex, i + 1, profiles->count);
        add_checksum(&name, files[i].content.data, files[i].content.length);
        buffer_add_text(&name, SUFFIX);
        files[i].name = buffer_detach(&name);
    }
    return files;
}

void store_files_free(struct store_file *files, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(files[i].name);
        buffer_release(&files[i].content);
    }
    free(files);
}

static bool parse_time(const char *text, int64_t *time_ns)
{
    struct tm parts = {0};
    const char *end = strptime(text, TIME_FORMAT, &parts);
    time_t seconds = end && !*end ? timegm(&parts) : -1;

    if (seconds < 0 || seconds > INT64_MAX / NS_PER_SECOND)
        return false;
    *time_ns = seconds * NS_PER_SECOND;
    return true;
}

void stored_list_add_file(struct stored_list *list, const char *name, int64_t size,
                          struct strlist *warnings)
{
    char *parts[PART_COUNT] = {0};
    int64_t start_ns = 0;

    if (!text_matches("v?*_*" SUFFIX, name) || !isdigit((unsigned char)name[1]))
        return;
    if (!text_starts_with(name, VERSION_PART "_")) {
        strlist_addf_once(warnings, "the store has profiles from a newer profduel, which this one "
                                    "leaves alone; upgrade it");
        return;
    }

    char *rest = arena_strdup(&list->arena, name);

    for (size_t i = 0; i < PART_COUNT; i++)
        parts[i] = strsep(&rest, "_");
    if (rest || !parts[PART_CHECKSUM] || name[strspn(name, PLAIN_BYTES "_")] ||
        !parse_time(parts[PART_TIME], &start_ns) || !text_matches("*-?*of?*", parts[PART_BATCH]))
        return;
    /* "ID-2of3" becomes "ID of3", which all files of the put share. */
    *ARRAY_PUSH(list->items, list->count, list->capacity) = (struct stored_profile){
        .name = arena_strdup(&list->arena, name),
        .types = parts[PART_TYPES],
        .instance = parts[PART_INSTANCE],
        .batch = arena_printf(&list->arena, "%.*s %s", (int)strcspn(parts[PART_BATCH], "-"),
                              parts[PART_BATCH], strrchr(parts[PART_BATCH], 'o')),
        .start_ns = start_ns,
        .end_ns = start_ns,
        .size = size};
}

void stored_list_add_listing(struct stored_list *list, const struct listing *listing,
                             struct strlist *warnings)
{
    for (size_t i = 0; i < listing->count; i++)
        stored_list_add_file(list, listing->entries[i].name, listing->entries[i].size, warnings);
}

void stored_list_mark_orphans(struct stored_list *list)
{
    struct intern_table batches = {0};
    AUTO_FREE int64_t *present = xcalloc(list->count, sizeof(*present));

    for (size_t i = 0; i < list->count; i++)
        present[intern_add_text(&batches, list->items[i].batch)]++;
    for (size_t i = 0; i < list->count; i++) {
        const char *batch = list->items[i].batch;
        AUTO_FREE char *whole =
            xasprintf(" of%" PRId64, present[intern_find_text(&batches, batch)]);

        list->items[i].is_orphan = !text_ends_with(batch, whole);
    }
    intern_release(&batches);
}

bool file_name_matches_content(const char *name, const void *content, size_t size)
{
    AUTO_BUFFER ending = {0};

    add_checksum(&ending, content, size);
    buffer_add_text(&ending, SUFFIX);
    return text_ends_with(name, ending.data);
}
