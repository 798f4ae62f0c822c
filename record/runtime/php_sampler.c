/* PHP's own function names, from the Excimer extension, worked by php_agent.php. */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "record/runtime/combine.h"
#include "record/runtime/runtime.h"
#include "util/embed.h"
#include "util/file.h"
#include "util/json.h"
#include "util/text.h"

#define AGENT_NAME "profduel-agent.php"
#define SCAN_VARIABLE "PHP_INI_SCAN_DIR"

EMBED_TEXT(php_agent, "record/runtime/php_agent.php");

/* The members of a frame in the agent's file. */
enum { FRAME_NAME, FRAME_FILE, FRAME_START_LINE, FRAME_LINE };

struct session {
    char *folder;
    char *window_path;
    char *samples_path;
    bool is_whole_run;
};

/* PHP reads the folders in order, and takes an empty name for its usual one. */
static int install_agent(const struct session *session, struct strlist *environment,
                         struct error *err)
{
    AUTO_FREE char *agent_path = path_join(session->folder, AGENT_NAME);
    AUTO_FREE char *settings_path = path_join(session->folder, "profduel.ini");
    AUTO_FREE char *settings = xasprintf("auto_prepend_file='%s'\n", agent_path);
    const char *before = getenv(SCAN_VARIABLE);

    for (size_t i = 0; i < environment->count; i++)
        if (text_starts_with(environment->items[i], SCAN_VARIABLE "="))
            before = text_after(environment->items[i], SCAN_VARIABLE "=");
    strlist_addf(environment, SCAN_VARIABLE "=%s:%s", before ? before : "", session->folder);
    if (file_write(agent_path, php_agent, strlen(php_agent), err) < 0 ||
        file_write(settings_path, settings, strlen(settings), err) < 0)
        return -1;
    return session->is_whole_run ? file_write(session->window_path, "", 0, err) : 0;
}

static void close_session(void *state)
{
    struct session *session = state;

    free(session->samples_path);
    free(session->window_path);
    free(session->folder);
    free(session);
}

static int open_session(void **out, const struct record_settings *settings,
                        struct strlist *environment, struct error *err)
{
    if (!environment) {
        error_set(err, "PHP can be profiled only if profduel starts it");
        return error_hint(err, "use `profduel record -- COMMAND`, or set `profiler:` to a profiler "
                               "that attaches, such as phpspy");
    }

    struct session *session = xmalloc(sizeof(*session));

    *session = (struct session){.folder = xstrdup(settings->scratch),
                                .window_path = path_join(settings->scratch, "window"),
                                .samples_path = path_join(settings->scratch, "samples"),
                                .is_whole_run = settings->is_whole_run};
    if (install_agent(session, environment, err) < 0) {
        close_session(session);
        return -1;
    }
    *out = session;
    return 0;
}

static int begin(void *state, UNUSED const struct record_target *target, struct error *err)
{
    const struct session *session = state;

    return file_write(session->window_path, "", 0, err);
}

static uint32_t read_line_number(const json_t *frame, size_t member)
{
    return (uint32_t)CLAMP(json_integer_value(json_array_get(frame, member)), 0, INT32_MAX);
}

static void add_sample(struct profile *profile, const json_t *frames)
{
    size_t depth = json_array_size(frames);
    AUTO_FREE uint32_t *stack = xcalloc(depth, sizeof(*stack));

    for (size_t i = 0; i < depth; i++) {
        const json_t *frame = json_array_get(frames, depth - 1 - i);
        struct profile_function function = {
            .name = json_string_value(json_array_get(frame, FRAME_NAME)),
            .file = json_string_value(json_array_get(frame, FRAME_FILE)),
            .start_line = read_line_number(frame, FRAME_START_LINE)};

        if (!function.file || text_ends_with(function.file, AGENT_NAME))
            return;
        stack[i] = profile_add_frame(
            profile, (struct profile_frame){profile_add_function(profile, &function),
                                            read_line_number(frame, FRAME_LINE)});
    }
    if (depth)
        profile_add_sample(profile, stack, depth, 0)[0] = 1;
}

/* A line that a worker is still writing is no JSON yet, and is left out. */
static void add_samples(struct combiner *window, const char *text)
{
    struct combine_rule rule = combine_rule_of_counts(window);
    struct profile *profile = profile_new();

    profile_add_type(profile, "samples", "count");
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        json_t *frames = json_loadb(text, (size_t)(end - text), 0, NULL);

        add_sample(profile, frames);
        json_decref(frames);
    }
    combiner_add(window, profile, &rule);
    profile_free(profile);
}

static int check_agent_ran(const struct session *session, struct error *err)
{
    AUTO_STRLIST paths = {0};
    bool has_run = false;

    if (folder_list(session->folder, &paths, err) < 0)
        return -1;
    for (size_t i = 0; i < paths.count; i++) {
        has_run |= text_starts_with(path_name(paths.items[i]), "prepend-");
        if (!text_equal(path_name(paths.items[i]), "no-excimer"))
            continue;
        error_set_kind(err, ERROR_NOT_FOUND,
                       "PHP is profiled with the Excimer extension, which it has not loaded");
        return error_hint(err, "install it with `apt-get install php-excimer` or `pecl install "
                               "excimer`, and enable it");
    }
    if (has_run)
        return 0;
    error_set(err, "PHP ran no script with profduel's auto_prepend_file");
    return error_hint(err, "its workers must run as this user, keep " SCAN_VARIABLE ", and not set "
                           "auto_prepend_file in a pool; `php -S` skips it for a router script");
}

/* The agent gets a sample at each tick of the kernel's clock, which the coarse clock counts. */
static int64_t tick_ns(void)
{
    struct timespec tick = {0};

    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return tick.tv_nsec;
}

static int end(void *state, struct profile_list *windows, struct error *err)
{
    const struct session *session = state;
    AUTO_COMBINER window = {0};
    AUTO_BUFFER text = {0};

    unlink(session->window_path);
    if (check_agent_ran(session, err) < 0 ||
        (file_exists(session->samples_path) && file_read(session->samples_path, &text, err) < 0))
        return -1;
    unlink(session->samples_path);
    combiner_init_cpu(&window, tick_ns());
    add_samples(&window, buffer_text(&text));
    profile_list_add(windows, combiner_finish(&window));
    return 0;
}

const struct sampler php_sampler = {
    .name = "php",
    .summary = "the Excimer extension, in every request",
    .types = (const char *const[]){"cpu", NULL},
    .highest_rate_hz = 250, /* the usual tick, which sets the rate whatever is asked */
    .measures_cpu_time = true,
    .open = open_session,
    .begin = begin,
    .end = end,
    .close = close_session,
};
