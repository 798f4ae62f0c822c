#include "cli/console.h"
#include "cli/traffic/commands.h"
#include "replay/load/request_selection.h"
#include "replay/traffic/writer.h"
#include "util/clock.h"

#define FLAG(field) .offset = offsetof(struct scrub_options, field)

struct scrub_options {
    const char *output;
    int64_t limit;
    bool responses;
    struct scrub_rules rules;
    struct request_filter filter;
    struct strlist routes;
};

static int write_requests(struct request_selection *selection, struct scrubber *scrubber,
                          struct scrub_audit *audit, struct writer *writer, struct error *err)
{
    struct request request;

    for (size_t i = 0; i < selection->count; i++) {
        if (sample_get(selection->sample, i, &request, err) < 0)
            return -1;
        scrubber_learn(scrubber, &request);
    }
    for (size_t i = 0; i < selection->count; i++) {
        if (sample_get(selection->sample, i, &request, err) < 0)
            return -1;
        scrubber_clean(scrubber, &request);
        scrub_audit_add(audit, &request);
        if (writer_add(writer, &request, err) < 0)
            return -1;
    }
    return writer_finish(writer, err);
}

static int run(struct invocation *call, struct error *err)
{
    const struct scrub_options *options = call->options;
    const struct request_selection_rules rules = {.filter = &options->filter,
                                                  .route_patterns = &options->routes,
                                                  .most_requests = (size_t)options->limit,
                                                  .keeps_responses = options->responses};
    struct scrubber scrubber = {.rules = options->rules, .keeps_responses = options->responses};
    struct scrub_audit audit = {0};
    struct writer *writer = NULL;
    struct request_selection selection;
    int status = request_selection_load(&selection, &call->operands.words, &rules, err);

    console_warn_all(&selection.warnings);
    if (status == 0 && selection.count == 0)
        status = request_selection_refuse_empty(selection.counts, err);
    interrupt_catch();
    if (status == 0)
        status = writer_open(&writer, options->output, &(struct writer_options){0}, err);
    if (status == 0)
        status = write_requests(&selection, &scrubber, &audit, writer, err);
    if (status == 0)
        traffic_note_written(selection.counts, selection.count, &scrubber, &audit);
    writer_free(writer);
    scrub_audit_release(&audit);
    scrubber_release(&scrubber);
    request_selection_release(&selection);
    return status;
}

static const struct option flags[] = {
    {.name = "output",
     .letter = 'o',
     .type = OPTION_TEXT,
     FLAG(output),
     .placeholder = "FILE",
     .fallback = "-",
     .help = "Where to write: HAR, or GoReplay's format if it ends in .gor; add .gz to compress",
     .example = "perf/traffic.har"},
    {.name = "limit",
     .letter = 'n',
     .type = OPTION_COUNT,
     FLAG(limit),
     .placeholder = "N",
     .help = "Cut the capture down to this many requests, with the same mix of routes",
     .example = "10000"},
    {FLAG(responses), RESPONSES_OPTION},
    {.type = OPTION_GROUP, FLAG(rules), .children = scrub_flags},
    {.type = OPTION_GROUP, FLAG(filter), .children = filter_flags},
    {.type = OPTION_GROUP, FLAG(routes), .children = route_flags},
    {0},
};

const struct command traffic_scrub_command = {
    .name = "scrub",
    .operands = "CAPTURE...",
    .least_operands = 1,
    .most_operands = ANY_NUMBER_OF_OPERANDS,
    .summary = "Write a capture that is fit to commit",
    .description = "Replaces credentials, cookies and the fields that you name, each value always "
                   "by the same placeholder, and drops all of the responses but their statuses.",
    .example = "profduel traffic scrub prod.gor --field email --limit 10000 -o perf/traffic.har",
    .options = flags,
    .options_size = sizeof(struct scrub_options),
    .run = run,
};
