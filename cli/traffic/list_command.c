#include <stdio.h>
#include <string.h>

#include "cli/console.h"
#include "cli/output.h"
#include "cli/traffic/commands.h"
#include "replay/load/request_selection.h"
#include "util/text.h"
#include "util/units.h"

struct list_options {
    enum output_format format;
    struct request_filter filter;
};

static void print_text_row(const struct request *request)
{
    AUTO_BUFFER line = {0};
    AUTO_FREE char *status = request->status ? xasprintf("%d", request->status) : xstrdup("-");
    AUTO_FREE char *place =
        xasprintf("%s %s", request->host ? request->host : "-", request->target);

    text_add_printable(&line, place, strlen(place));
    for (size_t i = 0; i < request->link_count; i++) {
        AUTO_FREE char *link = xasprintf("  %s<-%s", request->links[i].to, request->links[i].from);

        text_add_printable(&line, link, strlen(link));
    }
    printf("%-7s %3s %9s  %s\n", request->method, status,
           request->body_is_lost ? "body lost" : units_size((double)request->body_size).text,
           buffer_text(&line));
}

static void print_json_row(const struct request *request, bool is_first)
{
    json_t *row = json_object();

    json_put_text(row, "method", request->method);
    json_put_text(row, "target", request->target);
    json_put_text(row, "host", request->host);
    json_object_set_new(row, "body_bytes",
                        request->body_is_lost ? json_null()
                                              : json_integer((json_int_t)request->body_size));
    json_object_set_new(row, "status",
                        request->status ? json_integer(request->status) : json_null());
    if (request->link_count > 0) {
        json_t *links = json_object();

        for (size_t i = 0; i < request->link_count; i++)
            json_put_text(links, request->links[i].to, request->links[i].from);
        json_object_set_new(row, "links", links);
    }
    fputs(is_first ? "\n  " : ",\n  ", stdout);
    output_print_json_part(row, 0);
    json_decref(row);
}

/* Row by row, since the list may be larger than memory. */
static int print_requests(struct request_selection *selection, enum output_format format,
                          struct error *err)
{
    struct request request;

    if (format == OUTPUT_JSON)
        fputs("{\"requests\": [", stdout);
    for (size_t i = 0; i < selection->count && !ferror(stdout); i++) {
        if (sample_get(selection->sample, i, &request, err) < 0)
            return -1;
        if (format == OUTPUT_JSON)
            print_json_row(&request, i == 0);
        else
            print_text_row(&request);
    }
    if (format == OUTPUT_JSON) {
        fputs("\n], ", stdout);
        output_print_json_part(selection->counts, JSON_EMBED);
        fputs("}\n", stdout);
    }
    return 0;
}

static int run(struct invocation *call, struct error *err)
{
    const struct list_options *options = call->options;
    const struct request_selection_rules rules = {.filter = &options->filter};
    struct request_selection selection;
    int status = request_selection_load(&selection, &call->operands.words, &rules, err);

    if (status == 0 && json_get_number(selection.counts, "read") == 0)
        status = request_selection_refuse_empty(selection.counts, err);
    if (status == 0) {
        json_put_number(selection.counts, "listed", (double)selection.count);
        status = print_requests(&selection, options->format, err);
    }
    fflush(stdout);
    console_warn_all(&selection.warnings);
    if (status == 0 && options->format == OUTPUT_TEXT) {
        AUTO_FREE char *account = counts_describe(selection.counts);

        console_note("%s", account);
    }
    request_selection_release(&selection);
    return status;
}

static const struct option flags[] = {
    {.type = OPTION_GROUP,
     .offset = offsetof(struct list_options, format),
     .children = output_flags},
    {.type = OPTION_GROUP,
     .offset = offsetof(struct list_options, filter),
     .children = filter_flags},
    {0},
};

const struct command traffic_list_command = {
    .name = "list",
    .operands = "CAPTURE...",
    .least_operands = 1,
    .most_operands = ANY_NUMBER_OF_OPERANDS,
    .summary = "Show the requests in captures, in time order",
    .description =
        "Reads HAR, GoReplay, access logs, pcap and pcapng, gzipped or not. Each line has "
        "the method, the captured status, the body's size, the host and the target, "
        "and then the places whose values come from an earlier response.",
    .example = "profduel traffic list access.log access.log.1.gz",
    .options = flags,
    .options_size = sizeof(struct list_options),
    .run = run,
};
