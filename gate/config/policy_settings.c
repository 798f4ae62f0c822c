#include "gate/config/policy_settings.h"

#include "util/units.h"

static int check_tolerance(const char *text, struct error *err)
{
    double fraction;

    if (units_parse_percent(text, &fraction, err) < 0)
        return -1;
    return fraction < 0 ? error_set(err, "'%s' is below zero", text) : 0;
}

static int check_resolution(const char *text, struct error *err)
{
    double fraction;

    if (units_parse_percent(text, &fraction, err) < 0)
        return -1;
    return fraction <= 0 ? error_set(err, "no data can rule out a rise of '%s'", text) : 0;
}

static const char *const inconclusive_choices[] = {"exit", "pass", "fail", NULL};

#define FIELD(member) .offset = offsetof(struct policy_settings, member)
#define PERCENT(member) .type = OPTION_TEXT, FIELD(member), .placeholder = "PERCENT"

/* What a key and its flag share: all but the spelling of the name. */
#define TOLERANCE                                                                                  \
    PERCENT(tolerance), .check = check_tolerance, .example = "5%",                                 \
                        .help = "How far a function's own cost may rise; 3% unless given"
#define FLOOR                                                                                      \
    PERCENT(floor), .check = check_tolerance, .example = "0.5%",                                   \
                    .help = "A function's rise counts only above this much of the service; 0.2% "  \
                            "unless given, and 2% across environments"
#define TOTAL_TOLERANCE                                                                            \
    PERCENT(total_tolerance), .check = check_tolerance, .example = "2%",                           \
                              .help = "How far the whole service's cost may rise; 1% unless given"
#define LATENCY_TOLERANCE                                                                          \
    PERCENT(latency_tolerance), .check = check_tolerance, .example = "25%",                        \
                                .help = "How far a route's latency may rise; 10% unless given"
#define ROUTE_TOLERANCE                                                                            \
    PERCENT(route_tolerance),                                                                      \
        .check = check_resolution, .example = "20%",                                               \
        .help = "How far edited code may raise the CPU of a route, however rare; 5% unless given"
#define RESOLUTION                                                                                 \
    PERCENT(resolution), .check = check_resolution, .example = "5%",                               \
                         .help = "The rise of the service that a pass must rule out; unless "      \
                                 "given, 2% (paired), 5% (independent) or 10% (across)"
#define INCONCLUSIVE                                                                               \
    .type = OPTION_TEXT, FIELD(inconclusive), .placeholder = "ACTION",                             \
    .choices = inconclusive_choices, .example = "pass",                                            \
    .help = "What an inconclusive verdict does, which by default is to exit with 3"
#define WARN_ONLY                                                                                  \
    .type = OPTION_FLAG, FIELD(warn_only),                                                         \
    .help = "Report as usual, but exit 0 whatever the verdict"
#define TOLERANCES                                                                                 \
    .type = OPTION_MAP, FIELD(tolerances), .placeholder = "FUNCTION=PERCENT",                      \
    .check = check_tolerance, .example = "gc_*=20%",                                               \
    .help = "A tolerance for the functions that match; the name may hold * and ?, and the first "  \
            "match counts"

const struct option policy_keys[] = {
    {.name = "tolerance", TOLERANCE},
    {.name = "tolerances", TOLERANCES},
    {.name = "floor", FLOOR},
    {.name = "total_tolerance", TOTAL_TOLERANCE},
    {.name = "latency_tolerance", LATENCY_TOLERANCE},
    {.name = "startup_tolerance",
     PERCENT(startup_tolerance),
     .check = check_tolerance,
     .help = "How far the time and the CPU until the service is ready may rise; 20% unless given",
     .example = "50%"},
    {.name = "first_time_tolerance",
     PERCENT(first_time_tolerance),
     .check = check_tolerance,
     .help = "How far the CPU of a fresh process's first pass through the traffic may rise; 50% "
             "unless given",
     .example = "200%"},
    {.name = "idle_tolerance",
     PERCENT(idle_tolerance),
     .check = check_tolerance,
     .help = "How much more of one core the service may use without requests; 1% unless given",
     .example = "5%"},
    {.name = "route_tolerance", ROUTE_TOLERANCE},
    {.name = "resolution", RESOLUTION},
    {.name = "drift_from",
     .type = OPTION_TEXT,
     FIELD(drift_from),
     .placeholder = "REV",
     .help =
         "A release that a second check holds the candidate to, so that small rises cannot add up",
     .example = "v2.4.0"},
    {.name = "drift_budget",
     PERCENT(drift_budget),
     .fallback = "5%",
     .check = check_resolution,
     .help = "How far the whole service's cost may rise above that of `drift_from`",
     .example = "10%"},
    {.name = "inconclusive", INCONCLUSIVE},
    {.name = "warn_only", WARN_ONLY},
    {.name = "ignore",
     .type = OPTION_LIST,
     FIELD(ignore),
     .placeholder = "FUNCTION",
     .help =
         "Leave out, on both sides, every stack with such a function; the name may hold * and ?",
     .example = "runtime.gcBgMarkWorker"},
    {.name = "rename",
     .type = OPTION_MAP,
     FIELD(renames),
     .placeholder = "OLD=NEW",
     .help = "Count one function as another; a * in NEW repeats what the * in OLD matched",
     .example = "verify_token=check_token"},
    {.name = "by",
     .type = OPTION_TEXT,
     FIELD(by_label),
     .placeholder = "LABEL",
     .help = "Also test each value of this profile label, and say which ones pay for a finding",
     .example = "endpoint"},
    {0},
};

const struct option policy_flags[] = {
    {.name = "tolerance", TOLERANCE},
    {.name = "tolerance-for", TOLERANCES},
    {.name = "floor", FLOOR},
    {.name = "total-tolerance", TOTAL_TOLERANCE},
    {.name = "latency-tolerance", LATENCY_TOLERANCE},
    {.name = "route-tolerance", ROUTE_TOLERANCE},
    {.name = "resolution", RESOLUTION},
    {.name = "inconclusive", INCONCLUSIVE},
    {.name = "warn-only", WARN_ONLY},
    {0},
};

static void override(const char **setting, const char *given)
{
    if (given)
        *setting = given;
}

void policy_override(struct policy_settings *settings, const struct policy_options *options)
{
    const struct policy_settings *given = &options->given;
    struct strlist tolerances = {0};

    override(&settings->tolerance, given->tolerance);
    override(&settings->floor, given->floor);
    override(&settings->total_tolerance, given->total_tolerance);
    override(&settings->latency_tolerance, given->latency_tolerance);
    override(&settings->route_tolerance, given->route_tolerance);
    override(&settings->resolution, given->resolution);
    override(&settings->inconclusive, given->inconclusive);
    settings->warn_only |= given->warn_only;
    strlist_add_all(&tolerances, &given->tolerances);
    strlist_add_all(&tolerances, &settings->tolerances);
    strlist_release(&settings->tolerances);
    settings->tolerances = tolerances;
}
