#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/console.h"
#include "cli/output.h"
#include "cli/traffic/commands.h"
#include "gate/config/config.h"
#include "replay/load/counts.h"
#include "replay/load/workload.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"
#include "util/units.h"

#define FLAG(field) .offset = offsetof(struct replay_options, field)

struct replay_options {
    const char *url;
    const char *config;
    int64_t requests;
    const char *ca_file;
    bool insecure;
    struct strlist headers;
    enum output_format format;
    struct traffic_settings given; /* zero where no flag was given */
};

static void override_list(struct strlist *setting, const struct strlist *flag)
{
    if (flag->count == 0)
        return;
    strlist_release(setting);
    strlist_add_all(setting, flag);
}

/* Takes "Name: value" and "Name=value". A flag replaces the config's header of that name. */
static int override_headers(struct strlist *pairs, const struct strlist *lines, struct error *err)
{
    struct strlist merged = {0};

    for (size_t i = 0; i < lines->count; i++) {
        const char *line = lines->items[i];
        size_t name_length = strcspn(line, ":=");

        if (!line[name_length]) {
            strlist_release(&merged);
            return error_set(err, "--header takes 'NAME: VALUE'");
        }
        strlist_take(&merged, xstrndup(line, name_length));
        strlist_add(&merged, line + name_length + 1);
    }
    for (size_t i = 0; i < pairs->count; i += 2) {
        if (!header_pairs_find(&merged, pairs->items[i])) {
            strlist_add(&merged, pairs->items[i]);
            strlist_add(&merged, pairs->items[i + 1]);
        }
    }
    strlist_release(pairs);
    *pairs = merged;
    return 0;
}

static void override_settings(struct traffic_settings *settings,
                              const struct traffic_settings *given)
{
    settings->writes |= given->writes;
    settings->connections = given->connections ? given->connections : settings->connections;
    settings->timeout_ns = given->timeout_ns ? given->timeout_ns : settings->timeout_ns;
    settings->speed = given->speed > 0 || given->pace ? given->speed : settings->speed;
    settings->pace = given->pace ? given->pace : settings->pace;
    settings->http = given->http ? given->http : settings->http;
    settings->host = given->host ? given->host : settings->host;
    override_list(&settings->filter.hosts, &given->filter.hosts);
    override_list(&settings->filter.methods, &given->filter.methods);
    override_list(&settings->filter.paths, &given->filter.paths);
    override_list(&settings->filter.excluded_paths, &given->filter.excluded_paths);
    override_list(&settings->routes, &given->routes);
}

static int load_workload(struct workload *workload, struct config *config,
                         const struct invocation *call, struct error *err)
{
    const struct replay_options *options = call->options;
    struct traffic_settings *settings = &config->traffic;
    AUTO_STRLIST captures = {0};

    strlist_add_all(&captures, &call->operands.words);
    for (size_t i = 0; call->operands.words.count == 0 && i < settings->captures.count; i++)
        strlist_take(&captures, path_join(config->folder, settings->captures.items[i]));
    if (captures.count == 0) {
        error_set(err, "there is no capture to replay");
        return error_hint(err, "name one, or set 'traffic' in " CONFIG_FILE_NAME);
    }
    if (config->path)
        console_note("using the settings in %s", config->path);
    override_settings(settings, &options->given);
    if (override_headers(&settings->headers, &options->headers, err) < 0 ||
        workload_load(workload, settings, &captures, NULL, err) < 0)
        return -1;
    workload->http_client.target.ca_file = options->ca_file;
    workload->http_client.target.is_insecure = options->insecure;
    return 0;
}

static void print_text(json_t *summary)
{
    AUTO_FREE char *account = counts_describe(summary);
    const char *key = NULL;
    json_t *value = NULL;

    printf("%s\n%s answered in %s:", account,
           units_count(json_get_number(summary, "answered")).text,
           units_duration(json_get_number(summary, "duration_ns")).text);
    json_object_foreach (json_object_get(summary, "statuses"), key, value)
        printf("  %s x %s", units_count(json_number_value(value)).text, key);
    printf("\n\n%9s %9s %15s %10s  %s\n", "requests", "median", "tail", "size", "route");
    json_object_foreach (json_object_get(summary, "routes"), key, value) {
        double tail_ns = json_get_number(value, "tail_ns");
        AUTO_FREE char *tail = isnan(tail_ns)
                                   ? xstrdup("-")
                                   : xasprintf("%s (p%.0f)", units_duration(tail_ns).text,
                                               100 * json_get_number(value, "tail_quantile"));
        AUTO_BUFFER route = {0};

        text_add_printable(&route, key, strlen(key));
        printf("%9s %9s %15s %10s  %s\n", units_count(json_get_number(value, "requests")).text,
               units_duration(json_get_number(value, "median_ns")).text, tail,
               units_size(json_get_number(value, "bytes")).text, buffer_text(&route));
    }
}

static int report(struct workload *workload, const struct response_log *response_log,
                  int64_t duration_ns, enum output_format format, struct error *err)
{
    int status = response_log_check_against_capture(response_log, &workload->warnings, err);
    json_t *summary = json_copy(workload->counts);

    json_put_number(summary, "answered", (double)response_log->count);
    json_put_number(summary, "duration_ns", (double)duration_ns);
    json_put_flag(summary, "valid", status == 0);
    json_object_set_new(summary, "statuses", response_log_summarize_statuses(response_log));
    json_object_set_new(summary, "routes", response_log_summarize_routes(response_log));
    json_object_set_new(summary, "warnings", json_from_strlist(&workload->warnings));
    if (format == OUTPUT_JSON) {
        output_print_json(json_incref(summary));
    } else {
        print_text(summary);
        fflush(stdout);
        console_warn_all(&workload->warnings);
    }
    json_decref(summary);
    return status;
}

static int replay(struct workload *workload, const struct replay_options *options,
                  struct error *err)
{
    size_t count = options->requests > 0 ? (size_t)options->requests
                                         : request_list_length(workload->request_list);
    struct response_log *response_log = response_log_new(workload->request_list);
    struct http_client *http_client = NULL;
    int status = http_client_new(&http_client, workload->request_list, options->url,
                                 &workload->http_client, err);

    if (status == 0)
        status = http_client_log_in(http_client, err);

    int64_t start_ns = clock_now_ns();

    if (status == 0)
        status = http_client_send(http_client, 0, count, response_log, err);
    if (status == 0) {
        http_client_warn_about_links(http_client, &workload->warnings);
        status = report(workload, response_log, clock_now_ns() - start_ns, options->format, err);
    } else {
        AUTO_FREE char *account = counts_describe(workload->counts);

        console_note("%s; the replay stopped with %zu answered", account, response_log->count);
    }
    http_client_free(http_client);
    response_log_free(response_log);
    return status;
}

static int run(struct invocation *call, struct error *err)
{
    const struct replay_options *options = call->options;
    struct workload workload = {0};
    struct config *config = NULL;

    if (!options->url) {
        error_set(err, "there is no server to replay against");
        return error_hint(err, "name it: --url http://127.0.0.1:8080");
    }
    if (config_load(&config, options->config, err) < 0)
        return -1;

    int status = load_workload(&workload, config, call, err);

    if (status == 0)
        status = replay(&workload, options, err);
    workload_release(&workload);
    config_free(config);
    return status;
}

static int check_url(const char *text, struct error *err)
{
    struct endpoint endpoint;

    return endpoint_parse(&endpoint, text, err);
}

static const struct option flags[] = {
    {.name = "url",
     .type = OPTION_TEXT,
     FLAG(url),
     .check = check_url,
     .placeholder = "URL",
     .help = "The only server that gets requests",
     .example = "http://127.0.0.1:8080"},
    {.name = "config",
     .type = OPTION_TEXT,
     FLAG(config),
     .placeholder = "FILE",
     .help = "Take the settings from this file, not the nearest " CONFIG_FILE_NAME,
     .example = "shop/" CONFIG_FILE_NAME},
    {.name = "requests",
     .letter = 'n',
     .type = OPTION_COUNT,
     FLAG(requests),
     .placeholder = "N",
     .help = "Send this many, repeating the capture as needed; without it, each one once",
     .example = "10000"},
    {.name = "writes",
     .type = OPTION_FLAG,
     FLAG(given.writes),
     .help = "Send other methods than GET, HEAD and OPTIONS too"},
    {.name = "connections", .letter = 'c', FLAG(given.connections), CONNECTIONS_OPTION},
    {.name = "pace", FLAG(given.pace), PACE_OPTION},
    {.name = "speed", FLAG(given.speed), SPEED_OPTION},
    {.name = "http", FLAG(given.http), HTTP_OPTION},
    {.name = "timeout", FLAG(given.timeout_ns), TIMEOUT_OPTION},
    {.name = "host", FLAG(given.host), HOST_OPTION},
    {.name = "header",
     .letter = 'H',
     .type = OPTION_LIST,
     FLAG(headers),
     .placeholder = "HEADER",
     .help = "Replace a header; `${NAME}` is filled in from the environment",
     .example = "Authorization: Bearer ${SHOP_TOKEN}"},
    {.type = OPTION_GROUP, FLAG(given.filter), .children = filter_flags},
    {.type = OPTION_GROUP, FLAG(given.routes), .children = route_flags},
    {.name = "ca-file",
     .type = OPTION_TEXT,
     FLAG(ca_file),
     .placeholder = "FILE",
     .help = "Verify the server's certificate against this authority, on loopback too",
     .example = "ca.pem"},
    {.name = "insecure",
     .type = OPTION_FLAG,
     FLAG(insecure),
     .help = "Accept any certificate, as is done on loopback"},
    {.type = OPTION_GROUP, FLAG(format), .children = output_flags},
    {0},
};

const struct command traffic_replay_command = {
    .name = "replay",
    .operands = "[CAPTURE...]",
    .most_operands = ANY_NUMBER_OF_OPERANDS,
    .summary = "Send captured requests to a running server",
    .description = "Replays as 'check' does, with the config's settings where no flag overrides "
                   "them, and shows statuses and latency by route. It exits with 2 if most "
                   "requests fail where the capture's did not.",
    .example = "profduel traffic replay perf/traffic.har --url http://127.0.0.1:8080",
    .options = flags,
    .options_size = sizeof(struct replay_options),
    .run = run,
};
