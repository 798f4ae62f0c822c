#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/console.h"
#include "cli/traffic/commands.h"
#include "replay/dependency/forwarder.h"
#include "replay/load/counts.h"
#include "replay/traffic/filter.h"
#include "replay/traffic/linker.h"
#include "replay/traffic/proxy.h"
#include "replay/traffic/writer.h"
#include "util/clock.h"
#include "util/text.h"

#define FLAG(field) .offset = offsetof(struct capture_options, field)
#define DRAIN_NS (5 * NS_PER_SECOND)

struct capture_options {
    const char *url;
    const char *listen;
    const char *output;
    bool force;
    int64_t limit;
    int64_t max_size;
    int64_t duration_ns;
    bool keep_secrets;
    bool responses;
    bool downstream;
    struct scrub_rules rules;
    struct request_filter filter;
};

struct capture_state {
    const struct capture_options *options;
    struct sink sink;
    struct proxy *proxy;
    struct forwarder *forwarder; /* in place of the proxy */
    struct linker *linker;
    struct scrubber scrubber;
    struct scrub_audit audit;
    struct writer *writer;
    json_t *counts;
    size_t warnings_shown;
};

static bool is_complete(const struct capture_state *state)
{
    size_t limit = (size_t)state->options->limit;

    return writer_is_full(state->writer) || (limit > 0 && writer_count(state->writer) >= limit);
}

static int record(void *context, const struct request *request, struct error *err)
{
    struct capture_state *state = context;
    const char *exclusion = filter_exclusion(&state->options->filter, request);
    size_t count_before = writer_count(state->writer);
    struct request copy = *request;

    if (!exclusion && !is_complete(state)) {
        linker_add(state->linker, &copy);
        if (!state->scrubber.keeps_responses)
            copy.response = (struct captured_response){0};
        if (!state->options->keep_secrets) {
            scrubber_clean(&state->scrubber, &copy);
            scrub_audit_add(&state->audit, &copy);
        }
        if (writer_add(state->writer, &copy, err) < 0)
            return -1;
    }
    if (writer_count(state->writer) == count_before)
        counts_add(state->counts, "filtered", exclusion ? exclusion : OVER_THE_LIMIT, 1);
    return 0;
}

static void show_new_warnings(struct capture_state *state)
{
    const struct strlist *warnings = &state->sink.warnings;

    while (state->warnings_shown < warnings->count)
        console_warn("%s", warnings->items[state->warnings_shown++]);
}

static int serve(struct capture_state *state, struct error *err)
{
    int64_t duration_ns = state->options->duration_ns;
    int64_t start_ns = clock_now_ns();

    while (!is_complete(state) && !interrupt_take() &&
           (duration_ns == 0 || clock_now_ns() - start_ns < duration_ns)) {
        if ((state->proxy ? proxy_step(state->proxy, err) : forwarder_step(state->forwarder, err)) <
            0)
            return -1;
        show_new_warnings(state);
    }
    if ((state->proxy ? proxy_drain(state->proxy, DRAIN_NS, err)
                      : forwarder_drain(state->forwarder, err)) < 0 ||
        writer_finish(state->writer, err) < 0)
        return -1;
    show_new_warnings(state);
    counts_add_sink(state->counts, &state->sink);
    traffic_note_written(state->counts, writer_count(state->writer), &state->scrubber,
                         &state->audit);
    if (writer_count(state->writer) > 0)
        return 0;
    error_set(err, "no request was recorded");
    return error_hint(err,
                      "point the clients at the proxy's port, without TLS, and check any filters");
}

/* Takes PORT, :PORT or HOST:PORT. Only a named host opens the proxy to other machines. */
static int parse_listen(struct endpoint *endpoint, const char *text, struct error *err)
{
    const char *colon = strrchr(text, ':');
    const char *port = colon ? colon + 1 : text;
    int64_t number = http_parse_size(port);
    AUTO_FREE char *url = colon && colon > text
                              ? xasprintf("http://%.*s", (int)(colon - text), text)
                              : xstrdup("http://127.0.0.1");

    if (number < 0 || number > UINT16_MAX || endpoint_parse(endpoint, url, err) < 0)
        return error_set(err, "--listen takes PORT or HOST:PORT, not '%s'", text);
    snprintf(endpoint->port, sizeof(endpoint->port), "%d", (int)number);
    return 0;
}

static int check_options(const struct capture_options *options, struct endpoint *listen,
                         struct endpoint *upstream, struct error *err)
{
    struct stat existing;

    if (!options->url || !options->output) {
        error_set(err, "a capture needs the service's --url and an --output file");
        return error_hint(err, "for example: %s", traffic_capture_command.example);
    }
    if (parse_listen(listen, options->listen, err) < 0 ||
        endpoint_parse(upstream, options->url, err) < 0)
        return -1;
    if (options->downstream && !text_equal(listen->host, "127.0.0.1"))
        return error_set(err, "--downstream listens only on 127.0.0.1, beside the service");
    if (upstream->is_tls && !options->downstream) {
        error_set(err, "the proxy speaks only plain HTTP");
        return error_hint(err, "put it between whatever ends TLS and the service; for the calls "
                               "that a service makes, pass --downstream");
    }
    if (strcmp(listen->port, upstream->port) == 0 &&
        (endpoint_is_loopback(upstream) || strcmp(listen->host, upstream->host) == 0) &&
        endpoint_is_loopback(listen) == endpoint_is_loopback(upstream))
        return error_set(err, "--listen and --url name the same port");
    if (!options->force && stat(options->output, &existing) == 0 && existing.st_size > 0) {
        error_set(err, "'%s' exists already", options->output);
        return error_hint(err, "choose another name, or pass --force to replace it");
    }
    return 0;
}

static int run(struct invocation *call, struct error *err)
{
    const struct capture_options *options = call->options;
    const struct writer_options writing = {.is_live = true,
                                           .is_private = options->keep_secrets,
                                           .size_limit = (uint64_t)options->max_size};
    struct capture_state state = {.options = options, .scrubber.rules = options->rules};
    struct endpoint listen;
    struct endpoint upstream;

    state.sink = (struct sink){.take = record, .context = &state, .keeps_responses = true};
    state.scrubber.keeps_responses = options->responses || options->downstream;
    interrupt_catch();
    if (check_options(options, &listen, &upstream, err) < 0 ||
        (options->downstream ? forwarder_new(&state.forwarder, (int)http_parse_size(listen.port),
                                             options->url, &state.sink, err)
                             : proxy_new(&state.proxy, &listen, &upstream, &state.sink, err)) < 0)
        return -1;
    state.counts = counts_new();
    state.linker = linker_new(NULL, 0);

    int status = writer_open(&state.writer, options->output, &writing, err);

    if (status == 0) {
        console_note(strchr(listen.host, ':') ? "listening on http://[%s]:%d for %s; Ctrl-C stops"
                                              : "listening on http://%s:%d for %s; Ctrl-C stops",
                     listen.host,
                     state.proxy ? proxy_port(state.proxy) : forwarder_port(state.forwarder),
                     options->url);
        status = serve(&state, err);
    }
    proxy_free(state.proxy);
    forwarder_free(state.forwarder);
    linker_free(state.linker);
    writer_free(state.writer);
    json_decref(state.counts);
    scrub_audit_release(&state.audit);
    scrubber_release(&state.scrubber);
    sink_release(&state.sink);
    return status;
}

static const struct option flags[] = {
    {.name = "url",
     .type = OPTION_TEXT,
     FLAG(url),
     .placeholder = "URL",
     .help = "The service that gets the traffic",
     .example = "http://127.0.0.1:8080"},
    {.name = "listen",
     .type = OPTION_TEXT,
     FLAG(listen),
     .placeholder = "[HOST:]PORT",
     .fallback = "127.0.0.1:0",
     .help = "Where clients connect; port 0 is any free one",
     .example = "8081"},
    {.name = "output",
     .letter = 'o',
     .type = OPTION_TEXT,
     FLAG(output),
     .placeholder = "FILE",
     .help = "Where to write: HAR, or GoReplay's format if it ends in .gor; add .gz to compress",
     .example = "traffic.har"},
    {.name = "force", .type = OPTION_FLAG, FLAG(force), .help = "Replace the file if it exists"},
    {.name = "limit",
     .letter = 'n',
     .type = OPTION_COUNT,
     FLAG(limit),
     .placeholder = "N",
     .help = "Stop after this many requests",
     .example = "10000"},
    {.name = "max-size",
     .type = OPTION_SIZE,
     FLAG(max_size),
     .placeholder = "SIZE",
     .fallback = "1GiB",
     .help = "Stop before the file grows beyond this",
     .example = "50MB"},
    {.name = "duration",
     .type = OPTION_DURATION,
     FLAG(duration_ns),
     .placeholder = "TIME",
     .help = "Stop after this long",
     .example = "10m"},
    {.name = "keep-secrets",
     .type = OPTION_FLAG,
     FLAG(keep_secrets),
     .help = "Scrub nothing, and make the file readable by you alone"},
    {FLAG(responses), RESPONSES_OPTION},
    {.name = "downstream",
     .type = OPTION_FLAG,
     FLAG(downstream),
     .help = "Record a service's calls to the API at --url, which may be https: each is sent "
             "there under that host's name, and its response is kept"},
    {.type = OPTION_GROUP, FLAG(rules), .children = scrub_flags},
    {.type = OPTION_GROUP, FLAG(filter), .children = filter_flags},
    {0},
};

const struct command traffic_capture_command = {
    .name = "capture",
    .summary = "Record requests as a reverse proxy",
    .description = "Passes plain HTTP on to the service unchanged, and writes each request down "
                   "without its credentials. The file is readable at every moment. When the "
                   "recording stops, so does the proxy.",
    .example = "profduel traffic capture --listen 8081 --url http://127.0.0.1:8080 -o traffic.har",
    .options = flags,
    .options_size = sizeof(struct capture_options),
    .run = run,
};
