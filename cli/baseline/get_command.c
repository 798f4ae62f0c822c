#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/baseline/session.h"
#include "cli/console.h"
#include "gate/baseline/baseline.h"
#include "gate/baseline/file_name.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/scratch.h"
#include "util/text.h"
#include "util/units.h"

struct get_options {
    const char *out;
    const char *commit;
    const char *type;
    bool exact;
    struct store_flags store;
    enum output_format format;
};

static const struct option get_rows[] = {
    {.name = "out",
     .letter = 'o',
     .type = OPTION_TEXT,
     .offset = offsetof(struct get_options, out),
     .placeholder = "DIR",
     .help = "The folder to write to; the files of an earlier `get` there are replaced",
     .example = "production"},
    {.name = "commit",
     .type = OPTION_TEXT,
     .offset = offsetof(struct get_options, commit),
     .placeholder = "REV",
     .help = "The commit to start from; without it, the config's `baseline_ref` or HEAD",
     .example = "origin/main"},
    {.name = "exact",
     .type = OPTION_FLAG,
     .offset = offsetof(struct get_options, exact),
     .help = "Fail if the commit itself has no profiles, and look at no ancestor"},
    {.name = "type",
     .type = OPTION_TEXT,
     .offset = offsetof(struct get_options, type),
     .placeholder = "TYPE",
     .choices = stored_types,
     .help = "Only profiles of this type",
     .example = "alloc"},
    {.type = OPTION_GROUP,
     .offset = offsetof(struct get_options, store),
     .children = store_flag_rows},
    {.type = OPTION_GROUP,
     .offset = offsetof(struct get_options, format),
     .children = output_flags},
    {0},
};

/* Profiles of two commits in one folder would pass for one baseline. */
static int deliver(struct baseline *baseline, const char *out, struct error *err)
{
    AUTO_STRLIST present = {0};

    if (folder_make(out, err) < 0 || folder_list(out, &present, err) < 0)
        return -1;
    for (size_t i = 0; i < present.count; i++) {
        if (!text_matches(BASELINE_FILE_PREFIX "????"
                                               "-*.pb.gz",
                          path_name(present.items[i])))
            strlist_addf_once(&baseline->warnings,
                              "'%s' holds other files, which `compare` would read too", out);
        else if (remove(present.items[i]) < 0)
            return error_errno(err, "cannot replace '%s'", present.items[i]);
    }
    for (size_t i = 0; i < baseline->replicates.count; i++) {
        char **path = &baseline->replicates.items[i];
        AUTO_FREE char *fetched = *path;

        *path = path_join(out, path_name(fetched));
        if (file_copy(fetched, *path, err) < 0)
            return -1;
    }
    return 0;
}

static void print_json(const struct store_session *session, const struct baseline *baseline,
                       int64_t age_ns)
{
    json_t *document = store_session_document(session);

    json_put_text(document, "commit", baseline->commit.hex);
    json_object_set_new(document, "behind",
                        baseline->behind < 0 ? json_null() : json_integer(baseline->behind));
    json_object_set_new(document, "age_seconds", json_integer(age_ns / NS_PER_SECOND));
    json_object_set_new(document, "files", json_from_strlist(&baseline->replicates));
    json_object_set_new(document, "warnings", json_from_strlist(&baseline->warnings));
    output_print_json(document);
}

static void print_text(const struct baseline_query *query, const struct baseline *baseline,
                       int64_t age_ns, const char *out)
{
    AUTO_BUFFER distance = {0};

    if (query->settings->ref)
        buffer_printf(&distance, ", named by '%s'", query->settings->ref);
    if (baseline->behind > 0)
        buffer_printf(&distance, ", %" PRId64 " commit%s behind %.*s", baseline->behind,
                      text_plural((size_t)baseline->behind), SHORT_ID_LENGTH, query->commit.hex);
    console_say("Wrote %zu profile%s of commit %.*s (%s old%s) to '%s'", baseline->replicates.count,
                text_plural(baseline->replicates.count), SHORT_ID_LENGTH, baseline->commit.hex,
                units_duration((double)age_ns).text, buffer_text(&distance), out);
}

static int fetch(const struct store_session *session, const struct baseline_query *query,
                 const struct get_options *options, const char *staging, struct error *err)
{
    struct baseline baseline;

    if (baseline_fetch(&baseline, query, staging, err) < 0)
        return -1;

    int64_t age_ns = MAX_OF(clock_wall_ns() - baseline.newest_ns, NS_PER_SECOND);
    int status = deliver(&baseline, options->out, err);

    console_warn_all(&baseline.warnings);
    if (status == 0 && options->format == OUTPUT_JSON)
        print_json(session, &baseline, age_ns);
    else if (status == 0)
        print_text(query, &baseline, age_ns, options->out);
    baseline_release(&baseline);
    return status;
}

static int run_get(struct invocation *call, struct error *err)
{
    const struct get_options *options = call->options;
    AUTO_STORE_SESSION session = {0};
    struct scratch *staging = NULL;

    if (!options->out || !*options->out) {
        error_set(err, "no folder to write to");
        return error_hint(err, "name one with --out DIR");
    }
    if (store_session_open(&session, &options->store, err) < 0)
        return -1;

    struct baseline_settings *settings = &session.config->baseline;
    struct baseline_query query = {.settings = settings,
                                   .service = session.place.service,
                                   .config_folder = session.place.config_folder,
                                   .repo = session.place.repo,
                                   .type = options->type};
    const char *start = options->commit || query.repo ? options->commit : settings->ref;

    if (options->commit)
        settings->ref = NULL;
    if (options->exact)
        settings->search_depth = 0;
    if (store_session_commit(&session, start, &query.commit, err) < 0 ||
        scratch_new(&staging, err) < 0)
        return -1;

    int status = fetch(&session, &query, options, scratch_path(staging), err);

    scratch_free(staging);
    return status;
}

const struct command baseline_get_command = {
    .name = "get",
    .summary = "Fetch a commit's baseline into a folder",
    .description = "Takes the profiles of the commit, else of its nearest ancestor that has some, "
                   "and says which commit that is. The folder is a side for `compare`.",
    .example = "profduel baseline get --commit origin/main --out production",
    .options = get_rows,
    .options_size = sizeof(struct get_options),
    .run = run_get,
};
