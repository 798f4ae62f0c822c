#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/baseline/session.h"
#include "cli/console.h"
#include "profile/format/format.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

struct put_options {
    const char *commit;
    const char *instance;
    const char *build_id;
    int64_t requests;
    int64_t duration_ns;
    struct store_flags store;
    enum output_format format;
};

static const struct option put_rows[] = {
    {.name = "commit",
     .type = OPTION_TEXT,
     .offset = offsetof(struct put_options, commit),
     .placeholder = "REV",
     .help = "The deployed commit that the profiles are of; without it, HEAD",
     .example = "v2.4.0"},
    {.name = "instance",
     .type = OPTION_TEXT,
     .offset = offsetof(struct put_options, instance),
     .placeholder = "NAME",
     .help = "The host or pod; without it, what the profile says, else the file's name",
     .example = "web-1"},
    {.name = "build-id",
     .type = OPTION_TEXT,
     .offset = offsetof(struct put_options, build_id),
     .placeholder = "ID",
     .help = "The binary's build id or the image's digest; without it, what the profile says",
     .example = "sha256:9f86d081"},
    {.name = "requests",
     .type = OPTION_COUNT,
     .offset = offsetof(struct put_options, requests),
     .placeholder = "N",
     .help = "Requests served while each profile was recorded",
     .example = "48000"},
    {.name = "duration",
     .type = OPTION_DURATION,
     .offset = offsetof(struct put_options, duration_ns),
     .placeholder = "TIME",
     .help = "How long each was recorded, for formats that do not say; it gives costs in cores",
     .example = "30s"},
    {.type = OPTION_GROUP,
     .offset = offsetof(struct put_options, store),
     .children = store_flag_rows},
    {.type = OPTION_GROUP,
     .offset = offsetof(struct put_options, format),
     .children = output_flags},
    {0},
};

static int add_files(const char *path, struct strlist *files, struct error *err)
{
    AUTO_STRLIST entries = {0};

    if (!folder_exists(path)) {
        strlist_addf_once(files, "%s", path);
        return 0;
    }
    if (folder_list(path, &entries, err) < 0)
        return -1;
    for (size_t i = 0; i < entries.count; i++)
        if (add_files(entries.items[i], files, err) < 0)
            return -1;
    return 0;
}

static bool has_values(const struct profile *profile)
{
    for (size_t i = 0; i < profile->sample_count * profile->type_count; i++)
        if (profile->values[i] != 0)
            return true;
    return false;
}

static void describe(struct profile *profile, const char *path, const struct put_options *options)
{
    struct profile_origin *origin = &profile->origin;
    const char *name = path_name(path);

    if (options->instance)
        origin->instance = options->instance;
    else if (!origin->instance && !text_equal(path, "-"))
        origin->instance = arena_strndup(&profile->arena, name, strcspn(name, "."));
    if (options->build_id)
        origin->build_id = options->build_id;
    if (options->requests)
        origin->requests = (double)options->requests;
    if (options->duration_ns)
        profile->duration_ns = options->duration_ns;
}

static int load_one(const char *path, const struct put_options *options,
                    const struct commit_id *commit, struct profile_list *profiles,
                    struct error *err)
{
    struct profile *profile = NULL;

    if (interrupt_check(err) < 0 || profile_load(&profile, path, err) < 0)
        return -1;
    profile_list_add(profiles, profile);
    if (!has_values(profile)) {
        error_set(err, "'%s' has no samples", path);
        return error_hint(err, "record it while the service is serving traffic");
    }
    for (size_t i = 0; i < profile->warnings.count; i++)
        console_warn("%s: %s", path, profile->warnings.items[i]);
    if (profile->origin.commit && !text_starts_with(commit->hex, profile->origin.commit))
        console_warn("%s says that it is of commit %.*s, but is stored for %.*s", path,
                     SHORT_ID_LENGTH, profile->origin.commit, SHORT_ID_LENGTH, commit->hex);
    describe(profile, path, options);
    return 0;
}

static int load_all(const struct invocation *call, const struct commit_id *commit,
                    struct profile_list *profiles, struct error *err)
{
    AUTO_STRLIST files = {0};

    for (size_t i = 0; i < call->operands.words.count; i++)
        if (add_files(call->operands.words.items[i], &files, err) < 0)
            return -1;
    if (files.count == 0)
        return error_set(err, "'%s' holds no files", call->operands.words.items[0]);
    for (size_t i = 0; i < files.count; i++)
        if (load_one(files.items[i], call->options, commit, profiles, err) < 0)
            return error_wrap(err, "nothing was stored");
    return 0;
}

static void report(const struct store_session *session, const struct commit_id *commit,
                   size_t count, enum output_format format)
{
    if (format == OUTPUT_JSON) {
        json_t *document = store_session_document(session);

        json_put_text(document, "commit", commit->hex);
        json_put_number(document, "profiles", (double)count);
        output_print_json(document);
        return;
    }
    console_say("Stored %zu profile%s of '%s' for commit %.*s in '%s'", count, text_plural(count),
                session->place.service, SHORT_ID_LENGTH, commit->hex, store_label(session->store));
}

static int run_put(struct invocation *call, struct error *err)
{
    const struct put_options *options = call->options;
    AUTO_STORE_SESSION session = {0};
    struct profile_list profiles = {0};
    struct commit_id commit;

    if (store_session_open(&session, &options->store, err) < 0 ||
        store_session_commit(&session, options->commit, &commit, err) < 0)
        return -1;

    int status = load_all(call, &commit, &profiles, err);

    if (status == 0)
        status = store_put(session.store, &commit, &profiles, err);
    if (status == 0)
        report(&session, &commit, profiles.count, options->format);
    profile_list_release(&profiles);
    return status;
}

const struct command baseline_put_command = {
    .name = "put",
    .operands = "FILE...",
    .least_operands = 1,
    .most_operands = ANY_NUMBER_OF_OPERANDS,
    .summary = "Store profiles from production for a commit",
    .description =
        "Reads profiles in any format, or folders of them, and stores each as gzipped "
        "pprof, beside those that the commit has. Each file is one replicate. Either all "
        "are stored or none.",
    .example = "profduel baseline put --commit v2.4.0 web-1.pb.gz web-2.pb.gz",
    .options = put_rows,
    .options_size = sizeof(struct put_options),
    .run = run_put,
};
