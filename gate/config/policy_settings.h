/* The config keys that say what counts as a regression, and the flags that override them. */
#pragma once

#include "util/options.h"

/* Values stay text, already checked, so that NULL can mean "not given" and 0% still be given. */
struct policy_settings {
    const char *tolerance;
    const char *floor;
    const char *total_tolerance;
    const char *latency_tolerance;
    const char *startup_tolerance;
    const char *first_time_tolerance;
    const char *idle_tolerance;
    const char *route_tolerance;
    const char *resolution;
    const char *drift_from;
    const char *drift_budget;
    const char *inconclusive;
    bool warn_only;
    struct strlist tolerances; /* pattern, percentage, pattern, percentage... */
    struct strlist ignore;
    struct strlist renames;
    const char *by_label;
};

struct policy_options {
    struct policy_settings given;
};

extern const struct option policy_keys[];
/* The children of an OPTION_GROUP row whose field is a struct policy_options. */
extern const struct option policy_flags[];

/* Lays the flags over the config's keys. The options must outlive the settings. */
void policy_override(struct policy_settings *settings, const struct policy_options *options);
