#include "gate/baseline/settings.h"

#include <ctype.h>
#include <string.h>

#include "gate/baseline/store.h"
#include "util/secret.h"
#include "util/url.h"

static bool is_identifier(const char *text, const char *also)
{
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr(also, *at))
            return false;
    return *text && !isdigit((unsigned char)*text);
}

/* Named as the config is read, so that the variable is kept from builds that start before use. */
static int check_secret_name(const char *name, struct error *err)
{
    if (!is_identifier(name, "_")) {
        error_set(err, "expected the name of an environment variable");
        return error_hint(err, "write the name without '$', and never the secret itself");
    }
    secret_from_environment(name);
    return 0;
}

/* A config is committed, and a check copies it to its --out folder, which CI publishes. */
static int check_no_password(const char *url, struct error *err)
{
    if (!url_has_password(url))
        return 0;
    error_set(err, "a URL in the config must not hold a password");
    return error_hint(err, "take 'USER:PASSWORD@' out of it, set 'user' under 'store', and put the "
                           "password into $PROFDUEL_STORE_PASSWORD");
}

static int check_store(const char *location, struct error *err)
{
    return check_no_password(location, err) < 0 ? -1 : store_check_location(location, err);
}

static int check_label_name(const char *name, struct error *err)
{
    return is_identifier(name, "_.") ? 0 : error_set(err, "'%s' is not a label name", name);
}

static int check_positive(const char *text, struct error *err)
{
    return strpbrk(text, "123456789") ? 0 : error_set(err, "it must be above 0");
}

#define ACCESS(field) offsetof(struct store_settings, field)

static const struct option store_keys[] = {
    {.name = "remote",
     .type = OPTION_TEXT,
     .offset = ACCESS(remote),
     .check = check_no_password,
     .help =
         "git: the remote that shares baselines, or `none`; without it, `origin` or the only one",
     .example = "upstream"},
    {.name = "endpoint",
     .type = OPTION_TEXT,
     .offset = ACCESS(endpoint),
     .check = check_no_password,
     .help = "S3: the server's URL; without it, $AWS_ENDPOINT_URL_S3, $AWS_ENDPOINT_URL or AWS",
     .example = "https://minio.example.com"},
    {.name = "region",
     .type = OPTION_TEXT,
     .offset = ACCESS(region),
     .help = "S3: the region; without it, $AWS_REGION, $AWS_DEFAULT_REGION or us-east-1",
     .example = "eu-west-1"},
    {.name = "token_env",
     .type = OPTION_TEXT,
     .offset = ACCESS(token_env),
     .fallback = "PROFDUEL_STORE_TOKEN",
     .check = check_secret_name,
     .help = "The environment variable that holds a bearer token, or git's password over HTTP",
     .example = "PYROSCOPE_TOKEN"},
    {.name = "user",
     .type = OPTION_TEXT,
     .offset = ACCESS(user),
     .help = "The user for Basic authentication, such as a Grafana Cloud stack id",
     .example = "ci"},
    {.name = "password_env",
     .type = OPTION_TEXT,
     .offset = ACCESS(password_env),
     .fallback = "PROFDUEL_STORE_PASSWORD",
     .check = check_secret_name,
     .help = "The environment variable that holds that user's password",
     .example = "GRAFANA_CLOUD_TOKEN"},
    {.name = "tenant",
     .type = OPTION_TEXT,
     .offset = ACCESS(tenant),
     .help = "Pyroscope: the tenant, sent as X-Scope-OrgID",
     .example = "payments"},
    {.name = "headers",
     .type = OPTION_MAP,
     .offset = ACCESS(headers),
     .help = "More headers for each HTTP request to the store",
     .example = "{X-Project: shop}"},
    {.name = "header_envs",
     .type = OPTION_MAP,
     .offset = ACCESS(header_envs),
     .check = check_secret_name,
     .help = "Secret headers, each with the environment variable that holds its value",
     .example = "{X-Api-Key: STORE_API_KEY}"},
    {.name = "ca_file",
     .type = OPTION_TEXT,
     .offset = ACCESS(ca_file),
     .help = "The certificate of a private authority; git uses its own http.sslCAInfo",
     .example = "perf/ca.pem"},
    {.name = "timeout",
     .type = OPTION_DURATION,
     .offset = ACCESS(timeout_ns),
     .fallback = "60s",
     .check = check_positive,
     .help = "The longest that one attempt to reach the store may take",
     .example = "5m"},
    {.name = "selector",
     .type = OPTION_TEXT,
     .offset = ACCESS(selector),
     .help = "Pyroscope, Parca: the label selector for production, in place of the service's name",
     .example = "'{service_name=\"shop\",env=\"prod\"}'"},
    {.name = "service_label",
     .type = OPTION_TEXT,
     .offset = ACCESS(service_label),
     .check = check_label_name,
     .help =
         "The label with the service's name; without it, service_name (Pyroscope) or job (Parca)",
     .example = "container"},
    {.name = "commit_label",
     .type = OPTION_TEXT,
     .offset = ACCESS(commit_label),
     .check = check_label_name,
     .help = "The label with the commit or tag; without it, service_git_ref (Pyroscope) or commit "
             "(Parca)",
     .example = "version"},
    {.name = "instance_label",
     .type = OPTION_TEXT,
     .offset = ACCESS(instance_label),
     .fallback = "instance",
     .check = check_label_name,
     .help = "Pyroscope, Parca: the label that tells instances apart",
     .example = "pod"},
    {.name = "profile_types",
     .type = OPTION_MAP,
     .offset = ACCESS(profile_types),
     .help = "Pyroscope, Parca: the profile type id for cpu, alloc, heap or waiting, where the one "
             "chosen from the server's list is wrong",
     .example = "{cpu: 'wall:cpu:nanoseconds:wall:nanoseconds'}"},
    {.name = "lookback",
     .type = OPTION_DURATION,
     .offset = ACCESS(lookback_ns),
     .fallback = "7d",
     .check = check_positive,
     .help = "Pyroscope, Parca: how far back to look for deployed commits",
     .example = "2d"},
    {.name = "span",
     .type = OPTION_DURATION,
     .offset = ACCESS(span_ns),
     .fallback = "1h",
     .check = check_positive,
     .help = "Pyroscope, Parca: how much of a commit's latest time in production to fetch",
     .example = "6h"},
    {.name = "windows",
     .type = OPTION_COUNT,
     .offset = ACCESS(windows),
     .fallback = "6",
     .check = check_positive,
     .help = "Pyroscope, Parca: with fewer instances than this, their time is cut into windows",
     .example = "12"},
    {.name = "sample_rate",
     .type = OPTION_COUNT,
     .offset = ACCESS(sample_rate),
     .help = "Pyroscope, Parca: the profiler's samples a second, where the store lost the counts",
     .example = "19"},
    {0},
};

#define BASELINE(field) offsetof(struct baseline_settings, field)

const struct option baseline_keys[] = {
    {.name = "baseline",
     .type = OPTION_TEXT,
     .offset = BASELINE(store),
     .fallback = "git",
     .check = check_store,
     .help = "Where production's profiles are kept: git, git+URL, a folder, s3://, https://, "
             "pyroscope+https://, parca+https://, or none",
     .example = "s3://perf/baselines"},
    {.name = "baseline_required",
     .type = OPTION_FLAG,
     .offset = BASELINE(required),
     .help = "Makes a missing baseline or an unreachable store an error, not a warning",
     .example = "true"},
    {.name = "baseline_ref",
     .type = OPTION_TEXT,
     .offset = BASELINE(ref),
     .help = "The tag or ref that is in production, in place of the base commit's nearest ancestor "
             "with profiles",
     .example = "production"},
    {.name = "baseline_warn_age",
     .type = OPTION_DURATION,
     .offset = BASELINE(warn_age_ns),
     .fallback = "14d",
     .help = "Warns when the baseline's newest profile is older than this; 0 never does",
     .example = "30d"},
    {.name = "baseline_search_depth",
     .type = OPTION_COUNT,
     .offset = BASELINE(search_depth),
     .fallback = "2000",
     .help = "How many ancestors to look through for a baseline; 0 takes only the commit itself",
     .example = "100"},
    {.name = "baseline_most_profiles",
     .type = OPTION_COUNT,
     .offset = BASELINE(most_profiles),
     .fallback = "100",
     .check = check_positive,
     .help = "Fetches at most this many of a commit's profiles of one type, the newest",
     .example = "20"},
    {.name = "store",
     .type = OPTION_SECTION,
     .offset = BASELINE(access),
     .children = store_keys,
     .help = "How to reach the store that `baseline` names"},
    {0},
};
