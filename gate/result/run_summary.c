#include "gate/result/run_summary.h"

#include <math.h>

enum member_type { TEXT, OPTIONAL_TEXT, NUMBER, FLAG };

struct member {
    const char *key;
    enum member_type type;
    size_t offset;
};

#define RUN(name) offsetof(struct run_summary, name)
#define BASELINE(name) offsetof(struct baseline_summary, name)

static const struct member run_members[] = {
    {"base", TEXT, RUN(commits[SIDE_BASELINE])},
    {"candidate", TEXT, RUN(commits[SIDE_CANDIDATE])},
    {"dirty", FLAG, RUN(is_dirty)},
    {"config_path", TEXT, RUN(config_path)},
    {"sampler", TEXT, RUN(sampler)},
    {"rate_hz", NUMBER, RUN(rate_hz)},
    {"turn_requests", NUMBER, RUN(turn_requests)},
    {"rounds", NUMBER, RUN(rounds)},
    {"requests", NUMBER, RUN(requests)},
    {"stopped_early", FLAG, RUN(stopped_early)},
    {"extended", FLAG, RUN(was_extended)},
    {"runtime", OPTIONAL_TEXT, RUN(runtime)},
    {"mode", OPTIONAL_TEXT, RUN(mode)},
    {"unit", OPTIONAL_TEXT, RUN(unit)},
    {"seconds", NUMBER, RUN(seconds)},
    {"idle_seconds", NUMBER, RUN(idle_seconds)},
    {"idle_obstacle", OPTIONAL_TEXT, RUN(idle_obstacle)},
    {0},
};

static const struct member baseline_members[] = {
    {"commit", OPTIONAL_TEXT, BASELINE(commit)},
    {"store", OPTIONAL_TEXT, BASELINE(store)},
    {"behind", NUMBER, BASELINE(behind)},
    {"age_seconds", NUMBER, BASELINE(age_seconds)},
    {0},
};

static void read_members(const struct member *members, void *values, const json_t *object,
                         struct arena *arena)
{
    for (const struct member *member = members; member->key; member++) {
        void *field = (char *)values + member->offset;

        if (member->type == NUMBER)
            *(double *)field = json_get_number(object, member->key);
        else if (member->type == FLAG)
            *(bool *)field = json_get_flag(object, member->key);
        else
            *(const char **)field = arena_strdup(arena, json_get_text(object, member->key));
    }
}

static void put_members(const struct member *members, const void *values, json_t *object)
{
    for (const struct member *member = members; member->key; member++) {
        const void *field = (const char *)values + member->offset;

        if (member->type == NUMBER && !isnan(*(const double *)field))
            json_put_number(object, member->key, *(const double *)field);
        if (member->type == FLAG)
            json_put_flag(object, member->key, *(const bool *)field);
        if (member->type == TEXT || (member->type == OPTIONAL_TEXT && *(const char *const *)field))
            json_put_text(object, member->key, *(const char *const *)field);
    }
}

void run_summary_init(struct run_summary *run)
{
    *run = (struct run_summary){0};
    read_members(run_members, run, NULL, NULL);
}

void run_summary_read(struct run_summary *run, const json_t *object, struct arena *arena)
{
    read_members(run_members, run, object, arena);
    json_get_strlist(object, "ignored_settings", &run->ignored_settings);
    run->traffic = json_incref(json_object_get(object, "traffic"));
}

void run_summary_copy(struct run_summary *run, const struct run_summary *from, struct arena *arena)
{
    *run = *from;
    for (const struct member *member = run_members; member->key; member++) {
        void *field = (char *)run + member->offset;

        if (member->type == TEXT || member->type == OPTIONAL_TEXT)
            *(const char **)field = arena_strdup(arena, *(const char **)field);
    }
    run->ignored_settings = (struct strlist){0};
    strlist_add_all(&run->ignored_settings, &from->ignored_settings);
    json_incref(run->traffic);
}

json_t *run_summary_to_json(const struct run_summary *run)
{
    json_t *object = json_object();

    put_members(run_members, run, object);
    if (run->traffic)
        json_object_set(object, "traffic", run->traffic);
    json_object_set_new(object, "ignored_settings", json_from_strlist(&run->ignored_settings));
    return object;
}

void run_summary_release(struct run_summary *run)
{
    strlist_release(&run->ignored_settings);
    json_decref(run->traffic);
    run->traffic = NULL;
}

void baseline_summary_read(struct baseline_summary *baseline, const json_t *object,
                           struct arena *arena)
{
    read_members(baseline_members, baseline, object, arena);
}

void baseline_summary_put(const struct baseline_summary *baseline, json_t *object)
{
    put_members(baseline_members, baseline, object);
}
