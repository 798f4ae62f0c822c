#include "cli/baseline/collect_command.h"

#include <stdio.h>
#include <string.h>

#include "cli/baseline/session.h"
#include "cli/console.h"
#include "gate/canary/fleet.h"
#include "util/clock.h"
#include "util/process.h"
#include "util/text.h"

#define COMMIT_COMMAND_TIMEOUT_NS (30 * NS_PER_SECOND)

struct collect_options {
    struct strlist targets;
    const char *commit;
    const char *commit_command;
    int64_t windows;
    int64_t every_ns;
    struct fleet_options fleet;
    struct store_flags store;
    enum output_format format;
};

#define FIELD(name) .offset = offsetof(struct collect_options, name)

static const struct option collect_flags[] = {
    {.name = "url",
     .type = OPTION_LIST,
     FIELD(targets),
     .placeholder = "URL",
     .help = "The same as a TARGET: a Go service with /debug/pprof",
     .example = "http://web-1:6060"},
    {.name = "pid",
     .type = OPTION_LIST,
     FIELD(targets),
     .placeholder = "PID",
     .help = "The same as a TARGET: a process and its children",
     .example = "4242"},
    {.name = "commit",
     .type = OPTION_TEXT,
     FIELD(commit),
     .placeholder = "REV",
     .help = "The commit that the instances run; without it, HEAD",
     .example = "v2.4.0"},
    {.name = "commit-command",
     .type = OPTION_TEXT,
     FIELD(commit_command),
     .placeholder = "COMMAND",
     .help = "A shell command that prints that commit, asked around each window to follow deploys",
     .example = "cat /opt/shop/REVISION"},
    {.name = "windows",
     .type = OPTION_COUNT,
     FIELD(windows),
     .placeholder = "N",
     .fallback = "3",
     .help = "How many windows to record, one after the other",
     .example = "6"},
    {.name = "every",
     .type = OPTION_DURATION,
     FIELD(every_ns),
     .placeholder = "TIME",
     .help = "Record those windows again this often, until stopped",
     .example = "30m"},
    {.type = OPTION_GROUP, FIELD(fleet), .children = fleet_flags},
    {.type = OPTION_GROUP, FIELD(store), .children = store_flag_rows},
    {.type = OPTION_GROUP, FIELD(format), .children = output_flags},
    {0},
};

struct collection {
    const struct collect_options *options;

    struct store_session *session;
    struct fleet *fleet;
    size_t stored_count;
    size_t missed_count;
    struct strlist commits;
    struct strlist told;    /* warnings of this round, which come only once */
    struct error last_miss; /* if any was missed */
};

/* The commit of the instances that do not name their own. */
static int find_common_commit(const struct collection *collection, struct commit_id *commit,
                              struct error *err)
{
    const char *script = collection->options->commit_command;
    AUTO_BUFFER output = {0};

    if (!script)
        return store_session_commit(collection->session, collection->options->commit, commit, err);
    if (process_run(&(struct process_spec){.script = script}, COMMIT_COMMAND_TIMEOUT_NS, &output,
                    err) < 0)
        return error_wrap(err, "cannot tell which commit is deployed");
    if (!output.length)
        return error_set(err, "'%s' printed no commit", script);
    return store_session_commit(collection->session, text_trim(output.data), commit, err);
}

static void warn_once(struct collection *collection, const char *instance, const char *message)
{
    AUTO_FREE char *warning = xasprintf("%s: %s", instance, message);

    if (strlist_has(&collection->told, warning))
        return;
    strlist_add(&collection->told, warning);
    console_warn("%s", warning);
}

static void note_miss(struct collection *collection, const char *instance, const struct error *why)
{
    collection->missed_count++;
    collection->last_miss = *why;
    warn_once(collection, instance, why->message);
}

/* Gives a window that is worth keeping its commit, and drops any other. */
static void review_window(struct collection *collection, const struct instance *instance,
                          struct fleet_window *window, const struct commit_id *common)
{
    struct profile *profile = window->profile;
    struct commit_id commit = *common;

    if (profile && profile_total(profile, 0) == 0) {
        error_record(&window->error, ERROR_FAILED, "it was idle, and gave no samples");
    } else if (profile &&
               (!instance->commit || store_session_commit(collection->session, instance->commit,
                                                          &commit, &window->error) == 0)) {
        profile->origin.commit = arena_strdup(&profile->arena, commit.hex);
        for (size_t i = 0; i < profile->warnings.count; i++)
            warn_once(collection, instance->name, profile->warnings.items[i]);
        return;
    }
    note_miss(collection, instance->name, &window->error);
    profile_free(profile);
    window->profile = NULL;
}

/* Takes the first window and the others of its commit: during a rollout there are two commits. */
static int store_commit_of_first(struct collection *collection, struct fleet_window *windows,
                                 size_t count, struct error *err)
{
    const char *hex = windows->profile->origin.commit;
    struct profile_list profiles = {0};
    struct commit_id commit;

    commit_id_parse(&commit, hex, strlen(hex));
    for (size_t i = 0; i < count; i++) {
        if (windows[i].profile && text_equal(windows[i].profile->origin.commit, commit.hex)) {
            profile_list_add(&profiles, windows[i].profile);
            windows[i].profile = NULL;
        }
    }

    int status = store_put(collection->session->store, &commit, &profiles, err);

    if (status == 0) {
        collection->stored_count += profiles.count;
        strlist_addf_once(&collection->commits, "%s", commit.hex);
    }
    profile_list_release(&profiles);
    return status;
}

static int collect_window(struct collection *collection, const char *type, struct error *err)
{
    AUTO_INSTANCE_LIST instances = {0};
    struct commit_id before = {0};
    struct commit_id after = {0};
    bool needs_commit = false;

    if (instance_list_resolve(&instances, &collection->options->targets, err) < 0)
        return -1;
    if (instances.count == 0)
        return error_set_kind(err, ERROR_UNREACHABLE, "no instance is running");
    for (size_t i = 0; i < instances.count; i++)
        needs_commit |= !instances.items[i].commit;
    if (needs_commit && find_common_commit(collection, &before, err) < 0)
        return -1;
    console_progress("recording %s on %zu instance%s", type, instances.count,
                     text_plural(instances.count));

    struct fleet_window *windows = fleet_record(collection->fleet, &instances, type);

    if (interrupt_check(err) < 0 ||
        (needs_commit && find_common_commit(collection, &after, err) < 0))
        return -1;
    if (!text_equal(before.hex, after.hex)) {
        error_record(err, ERROR_FAILED, "the deployed commit changed during the window");
        note_miss(collection, "all instances", err);
        return 0;
    }
    for (size_t i = 0; i < instances.count; i++)
        review_window(collection, &instances.items[i], &windows[i], &before);
    for (size_t i = 0; i < instances.count; i++)
        if (windows[i].profile &&
            store_commit_of_first(collection, &windows[i], instances.count - i, err) < 0)
            return -1;
    return 0;
}

static void report_round(const struct collection *collection)
{
    const struct store_session *session = collection->session;
    AUTO_BUFFER commits = {0};

    console_end_progress();
    if (collection->options->format == OUTPUT_JSON) {
        json_t *document = store_session_document(session);

        json_object_set_new(document, "commits", json_from_strlist(&collection->commits));
        json_put_number(document, "profiles", (double)collection->stored_count);
        json_put_number(document, "missed", (double)collection->missed_count);
        output_print_json(document);
    } else {
        for (size_t i = 0; i < collection->commits.count; i++)
            buffer_printf(&commits, "%s%.*s", i ? " and " : "", SHORT_ID_LENGTH,
                          collection->commits.items[i]);
        console_say("Stored %zu of %zu profiles of '%s' for commit %s in '%s'",
                    collection->stored_count, collection->stored_count + collection->missed_count,
                    session->place.service, buffer_text(&commits), store_label(session->store));
    }
    fflush(stdout);
}

/* Each window is stored as it ends, so that a stop loses only the one in progress. */
static int collect_round(struct collection *collection, struct error *err)
{
    const struct collect_options *options = collection->options;
    const struct strlist *types = &options->fleet.types;
    struct strlist *store_notes = store_warnings(collection->session->store);
    int status = 0;

    collection->stored_count = collection->missed_count = 0;
    for (int64_t window = 0; window < options->windows && status == 0; window++)
        for (size_t i = 0; i < types->count && status == 0; i++)
            status = collect_window(collection, types->items[i], err);
    console_warn_all(store_notes);
    strlist_release(store_notes);
    if (collection->stored_count) {
        report_round(collection);
    } else if (status == 0) {
        *err = collection->last_miss;
        status = error_wrap(err, "no instance gave a profile");
    }
    strlist_release(&collection->commits);
    strlist_release(&collection->told);
    return status;
}

/* Production's troubles pass, so a failed round is only reported. */
static void collect_until_stopped(struct collection *collection, struct error *err)
{
    int64_t next_ns;

    do {
        next_ns = clock_now_ns() + collection->options->every_ns;
        if (collect_round(collection, err) < 0 && err->kind != ERROR_INTERRUPTED)
            console_error(err);
    } while (clock_sleep(MAX_OF(next_ns - clock_now_ns(), 0), err) == 0 &&
             interrupt_check(err) == 0);
    interrupt_take();
}

/* Mistakes that no later round would mend. */
static int check_request(const struct collection *collection, struct error *err)
{
    const struct collect_options *options = collection->options;
    AUTO_INSTANCE_LIST instances = {0};
    struct commit_id commit;

    if (options->targets.count == 0) {
        error_set(err, "name the instances to record");
        return error_hint(err, INSTANCE_TARGET_HELP);
    }
    if (options->windows == 0)
        return error_set(err, "--windows must be at least 1");
    if (options->commit && options->commit_command)
        return error_set(err, "give either --commit or --commit-command");
    if (!options->every_ns)
        return 0;
    if (instance_list_resolve(&instances, &collection->options->targets, err) < 0)
        return err->kind == ERROR_UNREACHABLE ? 0 : -1;
    if (instances.count && !instances.items->commit && !options->commit_command)
        return find_common_commit(collection, &commit, err);
    return 0;
}

static int run(struct invocation *call, struct error *err)
{
    struct collect_options *options = call->options;
    AUTO_STORE_SESSION session = {0};
    struct collection collection = {.options = options, .session = &session};
    int status = 0;

    strlist_add_all(&options->targets, &call->operands.words);
    if (fleet_options_complete(&options->fleet, err) < 0 ||
        store_session_open(&session, &options->store, err) < 0 ||
        check_request(&collection, err) < 0 ||
        fleet_new(&collection.fleet, &options->fleet, err) < 0)
        return -1;
    if (options->every_ns)
        collect_until_stopped(&collection, err);
    else
        status = collect_round(&collection, err);
    fleet_free(collection.fleet);
    return status;
}

const struct command baseline_collect_command = {
    .name = "collect",
    .operands = "TARGET...",

    .most_operands = ANY_NUMBER_OF_OPERANDS,
    .summary = "Profile running instances into the store",
    .description =
        INSTANCE_TARGET_HELP " All are recorded at once, and each window of each is "
                             "stored as one replicate. An instance that fails is a warning.",
    .example = "profduel baseline collect --commit v2.4.0 http://web-1:6060 http://web-2:6060",
    .options = collect_flags,
    .options_size = sizeof(struct collect_options),
    .run = run,
};
