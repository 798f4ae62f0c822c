/* The JVM's own method names, from Flight Recorder, and its live heap by class. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "profile/format/format.h"
#include "record/runtime/agent.h"
#include "record/runtime/combine.h"
#include "record/runtime/jvm_attach.h"
#include "record/runtime/runtime.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/procfs.h"
#include "util/text.h"

/* A recording ends by itself this long after its window, in case we were killed. */
#define ORPHAN_LIMIT_NS (10 * NS_PER_MINUTE)
#define BOOT_TIMEOUT_NS (15 * NS_PER_SECOND)
#define BOOT_POLL_NS (50 * NS_PER_MS)

#define EVENT(name, settings)                                                                      \
    "<event name=\"jdk." name "\"><setting name=\"enabled\">true</setting>" settings "</event>"
#define WITH_STACKS "<setting name=\"stackTrace\">true</setting>"

struct recording {
    pid_t pid;
    char *output_path; /* as we see it; NULL for a heap, which needs no recording */
};

struct session {
    const char *type;
    int64_t period_ms;
    bool started_by_us;
    char *folder;
    char *name; /* of our recordings, and the stem of their files */
    struct recording *recordings;
    size_t count;
    size_t capacity;
    struct strlist leftovers; /* files to remove at the close */
};

/*
 * Flight Recorder's first start redefines classes, which throws compiled code away. An empty
 * recording gets that done before the warm-up. Without DebugNonSafepoints, samples land on the
 * nearest safepoint instead of the running method. Compiler threads must not end, or their time
 * could not be told from the service's.
 */
static void add_options(const struct record_settings *settings, struct strlist *environment)
{
    AUTO_BUFFER options = {0};

    buffer_add_text(&options, "-XX:+StartAttachListener");
    if (!text_equal(settings->type, "heap"))
        buffer_printf(&options,
                      " -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"
                      " -XX:-UseDynamicNumberOfCompilerThreads -Xlog:jfr*=error"
                      " \"-XX:FlightRecorderOptions=stackdepth=512,repository=%s\""
                      " -XX:StartFlightRecording=name=profduel,settings=none",
                      settings->scratch);
    /* An allocation is sampled when it fills a thread's buffer. */
    if (text_equal(settings->type, "alloc"))
        buffer_add_text(&options, " -XX:TLABSize=64k -XX:-ResizeTLAB");
    environment_prepend(environment, "JAVA_TOOL_OPTIONS", options.data, ' ');
}

static int open_session(void **out, const struct record_settings *settings,
                        struct strlist *environment, UNUSED struct error *err)
{
    struct session *session = xmalloc(sizeof(*session));

    *session = (struct session){
        .type = settings->type,
        .period_ms = MAX_OF(NS_PER_SECOND / NS_PER_MS / settings->rate_hz, 1),
        .started_by_us = environment != NULL,
        .folder = xstrdup(settings->scratch),
        .name = agent_unique_name(),
    };
    if (environment)
        add_options(settings, environment);
    *out = session;
    return 0;
}

static int write_event_settings(const struct session *session, const char *path, struct error *err)
{
    AUTO_BUFFER xml = {0};

    buffer_add_text(&xml, "<?xml version=\"1.0\"?><configuration version=\"2.0\">");
    if (text_equal(session->type, "cpu"))
        buffer_printf(&xml,
                      EVENT("ExecutionSample", "<setting name=\"period\">%" PRId64 " ms</setting>"),
                      session->period_ms);
    else
        buffer_add_text(&xml, EVENT("ObjectAllocationInNewTLAB", WITH_STACKS)
                                  EVENT("ObjectAllocationOutsideTLAB", WITH_STACKS));
    buffer_add_text(&xml, "</configuration>");
    if (file_write(path, xml.data, xml.length, err) < 0)
        return -1;
    /* The JVM may be another user's. */
    return chmod(path, 0644) < 0 ? error_errno(err, "cannot share '%s'", path) : 0;
}

static int start_recording(const struct session *session, struct recording *recording,
                           int64_t expected_ns, struct error *err)
{
    AUTO_FREE char *settings_name = xasprintf("%s-%d.jfc", session->name, recording->pid);
    AUTO_FREE char *output_name = xasprintf("%s-%d.jfr", session->name, recording->pid);
    AUTO_FREE char *settings_path = procfs_tmp_path(recording->pid, settings_name);
    AUTO_BUFFER command = {0};
    AUTO_BUFFER answer = {0};

    buffer_printf(&command, "JFR.start name=%s settings=/tmp/%s ", session->name, settings_name);
    if (session->started_by_us)
        buffer_printf(&command, "dumponexit=true filename=/tmp/%s", output_name);
    else
        buffer_printf(&command, "duration=%" PRId64 "s filename=/dev/null",
                      ((expected_ns ? expected_ns : NS_PER_DAY) + ORPHAN_LIMIT_NS) / NS_PER_SECOND);
    if (write_event_settings(session, settings_path, err) < 0)
        return -1;

    int status = jvm_command(recording->pid, command.data, &answer, err);

    unlink(settings_path);
    if (status < 0)
        return -1;
    if (!strstr(buffer_text(&answer), "Started recording")) {
        error_set(err, "JVM %d did not start Flight Recorder: %s", recording->pid,
                  buffer_text(&answer));
        return error_hint(err, "it takes Java 11 or later with the jdk.jfr module; or set "
                               "`profiler:` to the command of another profiler");
    }
    recording->output_path = procfs_tmp_path(recording->pid, output_name);
    return 0;
}

static bool has_repository(const struct session *session, pid_t pid)
{
    AUTO_FREE char *ending = xasprintf("_%d", procfs_inner_pid(pid));
    AUTO_STRLIST paths = {0};
    struct error ignored;
    bool found = false;

    folder_list(session->folder, &paths, &ignored);
    for (size_t i = 0; i < paths.count; i++)
        found |= text_ends_with(paths.items[i], ending);
    return found;
}

/* A JVM that has only just started takes commands before Flight Recorder can obey them. */
static void await_boot(const struct session *session, pid_t pid)
{
    AUTO_FREE char *options = procfs_variable(pid, "JAVA_TOOL_OPTIONS");
    int64_t deadline = clock_now_ns() + BOOT_TIMEOUT_NS;
    bool has_our_options = options && strstr(options, session->folder);
    struct error ignored;

    while (has_our_options && !has_repository(session, pid) && proctree_is_alive(pid) &&
           clock_now_ns() < deadline && clock_sleep(BOOT_POLL_NS, &ignored) == 0)
        continue;
}

static int begin(void *state, const struct record_target *target, struct error *err)
{
    struct session *session = state;
    AUTO_PID_LIST jvms = {0};

    if (runtime_find_processes("jvm", target, &jvms, err) < 0)
        return -1;
    for (size_t i = 0; i < jvms.count; i++) {
        struct recording *recording =
            ARRAY_PUSH(session->recordings, session->count, session->capacity);

        *recording = (struct recording){.pid = jvms.pids[i]};
        if (session->started_by_us)
            strlist_take(&session->leftovers, jvm_socket_path(recording->pid));
        await_boot(session, recording->pid);
        if (text_equal(session->type, "heap") ||
            start_recording(session, recording, target->expected_ns, err) == 0)
            continue;
        if (proctree_is_alive(recording->pid))
            return -1;
        /* A short program, or a launcher that asked for the version. */
        session->count--;
    }
    return 0;
}

static bool is_service_work(const struct profile *profile, const struct profile_sample *sample)
{
    return !sample_has_function(profile, sample, "jdk?jfr?internal?*");
}

static void add_events(const struct session *session, const struct profile *events,
                       struct combiner *window)
{
    for (size_t type = 0; type < events->type_count; type++) {
        struct combine_rule rule = combine_rule_of_counts(window);
        const char *wanted = text_equal(session->type, "cpu") ? "*ExecutionSample" : "*TLAB";

        if (!text_matches(wanted, events->types[type].name))
            continue;
        rule.sources[0] = rule.sources[1] = (int)type;
        rule.keeps_sample = is_service_work;
        combiner_add(window, events, &rule);
    }
}

static int add_recording(const struct session *session, const struct recording *recording,
                         struct combiner *window, struct error *err)
{
    AUTO_FREE char *command = xasprintf("JFR.stop name=%s filename=/tmp/%s", session->name,
                                        path_name(recording->output_path));
    AUTO_BUFFER answer = {0};
    struct profile *events;

    /* A JVM that has exited wrote its recording on the way out. */
    if (proctree_is_alive(recording->pid) && jvm_command(recording->pid, command, &answer, err) < 0)
        return -1;
    if (profile_load(&events, recording->output_path, err) < 0)
        return error_wrap(err, "no recording from JVM %d", recording->pid);
    add_events(session, events, window);
    profile_free(events);
    return 0;
}

/* "new byte[]" for the JVM's "[B", and "new java.lang.String[]" for "[Ljava.lang.String;". */
static char *name_allocation(const char *class_name)
{
    static const char *const primitives[] = {"Bbyte", "Cchar", "Ddouble", "Ffloat",
                                             "Iint",  "Jlong", "Sshort",  "Zboolean"};
    size_t dimensions = strspn(class_name, "[");
    const char *element = class_name + dimensions;
    struct buffer name = {0};

    if (dimensions && *element == 'L')
        element++;
    else
        for (size_t i = 0; dimensions && i < ARRAY_LEN(primitives); i++)
            if (class_name[dimensions] == primitives[i][0])
                element = primitives[i] + 1;
    buffer_printf(&name, "new %.*s", (int)strcspn(element, "; "), element);
    while (dimensions--)
        buffer_add_text(&name, "[]");
    return buffer_detach(&name);
}

/* The JVM does not know which method made a live object, so the class stands in for one. */
static int add_class_histogram(pid_t pid, struct combiner *window, struct error *err)
{
    AUTO_BUFFER histogram = {0};

    if (jvm_command(pid, "GC.class_histogram", &histogram, err) < 0)
        return -1;

    struct profile *classes = profile_new();
    char *rest = histogram.data;

    profile_add_type(classes, "inuse_objects", "count");
    profile_add_type(classes, "inuse_space", "bytes");
    /* "   1:   9120   437760  java.lang.String (java.base@17)" */
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *field = strchr(line, ':');

        if (!field)
            continue;

        double objects = strtod(field + 1, &field);
        double bytes = strtod(field, &field);

        AUTO_FREE char *name = name_allocation(text_trim(field));
        uint32_t function = profile_add_function(classes, &(struct profile_function){.name = name});
        uint32_t frame = profile_add_frame(classes, (struct profile_frame){.function = function});
        double *values = profile_add_sample(classes, &frame, 1, 0);

        values[0] = objects;
        values[1] = bytes;
    }

    struct combine_rule rule = combine_rule_by_name(window, classes, 1);

    combiner_add(window, classes, &rule);
    profile_free(classes);
    return 0;
}

static void forget_recordings(struct session *session)
{
    for (; session->count; session->count--) {
        char *path = session->recordings[session->count - 1].output_path;

        if (path)
            unlink(path);
        free(path);
    }
}

static int end(void *state, struct profile_list *windows, struct error *err)
{
    static const struct profile_type allocated[] = {{"alloc_space", "bytes"}, {0}};
    static const struct profile_type live[] = {
        {"inuse_objects", "count"}, {"inuse_space", "bytes"}, {0}};
    struct session *session = state;
    AUTO_COMBINER window = {0};

    if (text_equal(session->type, "cpu"))
        combiner_init_cpu(&window, session->period_ms * NS_PER_MS);
    else
        combiner_init(&window, text_equal(session->type, "alloc") ? allocated : live);
    for (size_t i = 0; i < session->count; i++) {
        const struct recording *recording = &session->recordings[i];

        if ((recording->output_path ? add_recording(session, recording, &window, err)
                                    : add_class_histogram(recording->pid, &window, err)) < 0)
            return -1;
    }
    forget_recordings(session);
    profile_list_add(windows, combiner_finish(&window));
    return 0;
}

static void abandon_recordings(struct session *session)
{
    AUTO_FREE char *command = xasprintf("JFR.stop name=%s", session->name);
    AUTO_BUFFER answer = {0};
    struct error ignored;

    for (size_t i = 0; i < session->count; i++)
        if (session->recordings[i].output_path && proctree_is_alive(session->recordings[i].pid))
            jvm_command(session->recordings[i].pid, command, &answer, &ignored);
    forget_recordings(session);
}

static void close_session(void *state)
{
    struct session *session = state;

    abandon_recordings(session);
    for (size_t i = 0; i < session->leftovers.count; i++)
        unlink(session->leftovers.items[i]);
    strlist_release(&session->leftovers);
    free(session->recordings);
    free(session->folder);
    free(session->name);
    free(session);
}

const struct sampler jvm_sampler = {
    .name = "jvm",
    .summary = "Java Flight Recorder",
    .types = (const char *const[]){"cpu", "alloc", "heap", NULL},
    .highest_rate_hz = 1000,
    .measures_cpu_time = true,
    /* Compiling goes on long after the hot code is done, and differs from one start to the next. */
    .uncounted_threads = (const char *const[]){"C? CompilerThre*", "JVMCI*", "Sweeper thread*",
                                               "JFR *", "Attach Listener*", NULL},
    .upsets_jit = true,
    .open = open_session,
    .begin = begin,
    .end = end,
    .close = close_session,
};
