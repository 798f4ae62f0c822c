/*
 * The traces that Chrome's DevTools and `node --trace-event-categories` write. V8's CPU samples
 * are in them as pieces of .cpuprofile files. Most of a trace is other events, so those are passed
 * over as text, and only the few that matter are parsed.
 */
#include <math.h>
#include <string.h>

#include "profile/format/cpuprofile.h"
#include "util/text.h"

#define BLANKS " \t\r\n"

/* The text ends in a NUL. Each of these gives NULL if that comes first. */
static const char *past_string(const char *at)
{
    for (at++; *(at += strcspn(at, "\"\\")) == '\\' && at[1];)
        at += 2;
    return *at == '"' ? at + 1 : NULL;
}

static const char *past_brackets(const char *at)
{
    for (size_t depth = 0; at && *(at += strcspn(at, "\"{}[]"));) {
        if (*at == '"')
            at = past_string(at);
        else if (strchr("{[", *at++))
            depth++;
        else if (--depth == 0)
            return at;
    }
    return NULL;
}

/* A trace is a list of events, or an object that has one. Gives its opening bracket, or NULL. */
static const char *find_events(const char *at)
{
    at += strspn(at, BLANKS);
    if (*at == '[')
        return at;
    for (at++; at && *(at += strcspn(at, "\"{["));) {
        const char *value = text_after(at, "\"traceEvents\"");

        if (value && value[strspn(value, BLANKS ":")] == '[')
            return value + strspn(value, BLANKS ":");
        at = *at == '"' ? past_string(at) : past_brackets(at);
    }
    return NULL;
}

static bool may_be_needed(const char *event, size_t size)
{
    static const char *const names[] = {"\"Profile\"", "\"ProfileChunk\"", "\"CpuProfile\"",
                                        "\"thread_name\""};

    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        if (memmem(event, size, names[i], strlen(names[i])))
            return true;
    return false;
}

/* Makes a JSON list of the events that may be needed. */
static int select_events(struct profile *profile, const char *data, struct buffer *list,
                         struct error *err)
{
    const char *at = find_events(data);

    if (!at) {
        error_set(err, "it has no list of 'traceEvents'");
        return reader_hint_cut(err);
    }
    buffer_add_char(list, '[');
    for (at++; *(at += strspn(at, BLANKS ",")) && *at != ']';) {
        const char *end = *at == '{' ? past_brackets(at) : NULL;

        if (!end) {
            error_set(err, "byte %td: there is no whole event", at - data);
            return reader_hint_cut(err);
        }
        if (may_be_needed(at, (size_t)(end - at))) {
            buffer_add_text(list, list->length > 1 ? "," : "");
            buffer_add(list, at, (size_t)(end - at));
        }
        at = end;
    }
    buffer_add_char(list, ']');
    /* The format allows this, for a process that is killed while it traces. */
    if (!*at)
        strlist_add(&profile->warnings, "its list of events is not closed, so it may be cut short");
    return 0;
}

/* The member of `table` for the event's process and two more keys, added empty if it is absent. */
static json_t *entry_for(json_t *table, const json_t *event, const char *key, const char *other_key)
{
    json_t *parts = json_pack("[O?O?O?]", json_object_get(event, "pid"),
                              json_object_get(event, key), json_object_get(event, other_key));
    AUTO_FREE char *name = json_dumps(parts, JSON_COMPACT);

    json_decref(parts);
    return json_ensure_object(table, name);
}

static void append_list(json_t *whole, const json_t *piece, const char *key)
{
    json_t *list = json_object_get(piece, key);

    if (json_is_array(list))
        json_array_extend(json_ensure_array(whole, key), list);
}

static void take_event(json_t *profiles, json_t *threads, const json_t *event)
{
    const char *name = json_get_text(event, "name");
    const json_t *arguments = json_object_get(event, "args");
    const json_t *data = json_object_get(arguments, "data");
    const json_t *piece = json_object_get(data, "cpuProfile");

    if (text_equal(name, "thread_name"))
        json_put_text(entry_for(threads, event, "tid", ""), "name",
                      json_get_text(arguments, "name"));
    if (!piece && !text_equal(name, "Profile"))
        return;

    json_t *whole = text_equal(name, "CpuProfile") ? entry_for(profiles, event, "tid", "ts")
                                                   : entry_for(profiles, event, "id", "");
    double time_us = json_get_number(event, "ts");

    /* Chunks come from the sampler's thread, and so do not tell which thread was sampled. */
    if (!text_equal(name, "ProfileChunk"))
        json_object_set(whole, "thread", entry_for(threads, event, "tid", ""));
    json_put_number(whole, "first", fmin(time_us, json_get_number(whole, "first")));
    json_put_number(whole, "last", fmax(time_us, json_get_number(whole, "last")));
    append_list(whole, piece, "nodes");
    append_list(whole, piece, "samples");
    append_list(whole, json_object_get(data, "timeDeltas") ? data : piece, "timeDeltas");
}

/* With --cpu-prof, Node traces two profilers that sample one thread at the same time. */
static bool repeats_earlier_profile(const json_t *whole)
{
    json_t *thread = json_object_get(whole, "thread");

    if (json_get_number(whole, "first") < json_get_number(thread, "sampled until"))
        return true;
    if (thread)
        json_put_number(thread, "sampled until", json_get_number(whole, "last"));
    return false;
}

static int add_profiles(struct stack_builder *stack, json_t *profiles, struct error *err)
{
    struct cpuprofile_timing timing = {0};
    const char *key = NULL;
    json_t *whole = NULL;

    profile_add_type(stack->profile, "samples", "count");
    json_object_foreach (profiles, key, whole) {
        struct profile_label thread = {"thread",
                                       json_get_text(json_object_get(whole, "thread"), "name")};
        uint32_t labels = thread.value ? profile_add_labels(stack->profile, &thread, 1) : 0;

        if (!json_object_get(whole, "nodes") || repeats_earlier_profile(whole))
            continue;
        if (cpuprofile_add_chunks(stack, whole, labels, err) < 0)
            return error_wrap(err, "the profile of process %.*s", (int)strcspn(key + 1, ".,"),
                              key + 1);
        cpuprofile_add_timing(stack->profile, &timing, whole);
    }
    if (stack->profile->sample_count > 0)
        return 0;
    error_set(err, "the trace holds none of V8's CPU samples");
    return error_hint(err, "in DevTools' Performance panel, leave JavaScript samples on; in Node, "
                           "record with --cpu-prof");
}

static int read_events(struct stack_builder *stack, const json_t *events, struct error *err)
{
    json_t *profiles = json_object();
    json_t *threads = json_object();

    for (size_t i = 0; i < json_array_size(events); i++)
        take_event(profiles, threads, json_array_get(events, i));

    int status = add_profiles(stack, profiles, err);

    json_decref(profiles);
    json_decref(threads);
    return status;
}

static int read_whole(struct profile *profile, const char *data, size_t size, struct error *err)
{
    AUTO_BUFFER list = {0};

    if (strlen(data) < size) {
        error_set(err, "byte %zu: a NUL byte in JSON", strlen(data));
        return reader_hint_cut(err);
    }
    if (select_events(profile, data, &list, err) < 0)
        return -1;
    return json_input_read(profile, list.data, list.length, read_events, err);
}

static bool sniff(const char *start, UNUSED size_t size)
{
    /* DevTools puts its metadata first, which can be long. */
    static const char *const keys[] = {"traceEvents", "dataOrigin", NULL};
    const char *list = text_after(start + strspn(start, BLANKS), "[");

    return json_input_has_key(start, keys) ||
           (list && json_input_has_key(list, (const char *const[]){"ph", NULL}));
}

const struct profile_reader trace_event_reader = {
    .name = "DevTools trace", .sniff = sniff, .read_whole = read_whole};
