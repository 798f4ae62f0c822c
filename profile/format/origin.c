#include "profile/format/origin.h"

#include <string.h>

#include "util/text.h"
#include "util/units.h"

#define ANY_VERSION "profduel.v"
#define THIS_VERSION ANY_VERSION "1 "

static const struct origin_key {
    const char *prefix;
    size_t offset;
    bool is_number;
} keys[] = {
    {"service=", offsetof(struct profile_origin, service)},
    {"commit=", offsetof(struct profile_origin, commit)},
    {"build_id=", offsetof(struct profile_origin, build_id)},
    {"instance=", offsetof(struct profile_origin, instance)},
    {"source=", offsetof(struct profile_origin, source)},
    {"sampler=", offsetof(struct profile_origin, sampler)},
    {"requests=", offsetof(struct profile_origin, requests), true},
    {"lost_samples=", offsetof(struct profile_origin, lost_samples), true},
    {"cut_stacks=", offsetof(struct profile_origin, cut_stacks), true},
};

void origin_to_comments(const struct profile_origin *origin, struct strlist *comments)
{
    for (const struct origin_key *key = keys; key < keys + ARRAY_LEN(keys); key++) {
        const void *field = (const char *)origin + key->offset;
        const double *number = field;
        const char *const *text = field;

        if (key->is_number && *number != 0)
            strlist_addf(comments, THIS_VERSION "%s%.17g", key->prefix, *number);
        else if (!key->is_number && *text)
            strlist_addf(comments, THIS_VERSION "%s%s", key->prefix, *text);
    }
}

static void store(struct profile *profile, const struct origin_key *key, const char *value)
{
    void *field = (char *)&profile->origin + key->offset;
    struct error ignored;
    double number = 0;

    if (!key->is_number)
        *(const char **)field = profile_text(profile, value);
    else if (units_parse_number(value, &number, &ignored) == 0 && number >= 0)
        *(double *)field = number;
}

void origin_read_comment(struct profile *profile, const char *comment)
{
    const char *pair = text_after(comment, THIS_VERSION);

    if (!pair && text_starts_with(comment, ANY_VERSION))
        strlist_addf_once(&profile->warnings,
                          "a newer profduel wrote it, so its commit and request count are unknown");
    for (size_t i = 0; pair && i < ARRAY_LEN(keys); i++)
        if (text_starts_with(pair, keys[i].prefix))
            store(profile, &keys[i], pair + strlen(keys[i].prefix));
}
