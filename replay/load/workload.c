#include "replay/load/workload.h"

#include <string.h>

#include "replay/load/credentials.h"
#include "replay/load/field_values.h"
#include "replay/load/link_plan.h"
#include "replay/load/request_selection.h"
#include "replay/traffic/scrub.h"
#include "util/text.h"

enum { MOST_NAMED_HOSTS = 4 };

#define LARGEST_REQUEST_LIST ((size_t)96 << 20)

static void note_host(struct strlist *hosts, const char *host)
{
    if (host && hosts->count <= MOST_NAMED_HOSTS)
        strlist_addf_once(hosts, "%s", host);
}

static void warn_about_hosts(struct strlist *hosts, struct strlist *warnings)
{
    if (hosts->count < 2)
        return;

    AUTO_FREE char *names = strlist_join(hosts, ", ");

    strlist_addf(warnings,
                 "the capture has requests for several hosts (%s%s), and all go to the one "
                 "service; choose with 'hosts'",
                 names, hosts->count > MOST_NAMED_HOSTS ? ", ..." : "");
}

static void warn_about_secrets(const struct scrubber *scrubber, struct strlist *warnings)
{
    if (scrubber->replaced_count == 0)
        return;

    AUTO_FREE char *places = strlist_join(&scrubber->places, ", ");

    strlist_addf(warnings,
                 "the capture holds what looks like a secret (%s); 'profduel traffic scrub' writes "
                 "a copy that is fit to commit",
                 places);
}

static void close_links(struct workload *workload, const struct traffic_settings *settings,
                        const struct field_values *values)
{
    size_t broken = link_plan_close(workload->request_list, &settings->headers);

    if (broken > 0)
        strlist_addf(&workload->warnings,
                     "requests that need a value from one that is not replayed, and get the "
                     "captured value: %zu%s",
                     broken, settings->writes ? "" : "; 'writes: true' may be missing");
    if (values->unfilled)
        strlist_addf(&workload->warnings,
                     "the capture's '%s' is scrubbed, so its logins will fail; give a value under "
                     "'fields'",
                     values->unfilled);
}

static int parse_link_rules(struct request_selection_rules *rules, const struct strlist *pairs,
                            struct arena *arena, struct error *err)
{
    struct link_rule *parsed = arena_alloc(arena, pairs->count / 2 + 1, sizeof(*parsed));

    for (size_t i = 0; i < pairs->count; i += 2)
        if (link_rule_parse(&parsed[i / 2], pairs->items[i], pairs->items[i + 1], arena, err) < 0)
            return -1;
    rules->link_rules = parsed;
    rules->link_rule_count = pairs->count / 2;
    return 0;
}

static int fill_request_list(struct workload *workload, const struct traffic_settings *settings,
                             struct request_selection *selection, struct error *err)
{
    AUTO_STRLIST hosts = {0};
    AUTO_STRLIST fields = {0};
    struct field_values values = {.pairs = &fields, .login = &workload->http_client.login};
    struct request request;
    int status = credentials_fill(&fields, &settings->fields, err);

    for (size_t i = 0; status == 0 && i < selection->count; i++) {
        status = sample_get(selection->sample, i, &request, err);
        if (status < 0)
            break;
        note_host(&hosts, request.host);
        field_values_apply(&values, &request);
        request_list_add(workload->request_list, &request);
    }
    request_list_close(workload->request_list);
    close_links(workload, settings, &values);
    field_values_release(&values);
    if (settings->filter.hosts.count == 0)
        warn_about_hosts(&hosts, &workload->warnings);
    return status;
}

static int complete_counts(struct workload *workload, const struct request_selection *selection,
                           struct error *err)
{
    size_t sent = request_list_length(workload->request_list);

    workload->counts = json_incref(selection->counts);
    counts_add(workload->counts, "filtered", "accepted route", selection->count - sent);
    if (sent == 0)
        return request_selection_refuse_empty(workload->counts, err);
    json_put_number(workload->counts, "sent", (double)sent);
    strlist_add_all(&workload->warnings, &selection->warnings);
    /* Filters are the user's choice, but a gate that sends a minority may miss what matters. */
    if (json_get_number(workload->counts, "skipped") > 0 ||
        json_get_number(workload->counts, "filtered") > (double)sent) {
        AUTO_FREE char *account = counts_describe(workload->counts);

        strlist_addf(&workload->warnings, "part of the capture is not replayed: %s", account);
    }
    return 0;
}

static struct http_client_options http_client_options_of(const struct traffic_settings *settings)
{
    bool is_paced = text_equal(settings->pace, PACE_AS_CAPTURED);

    return (struct http_client_options){
        .connections = settings->connections,
        .speed = settings->speed > 0 ? settings->speed : is_paced,
        .target.http_version = text_equal(settings->http, "2") ? HTTP_VERSION_2 : HTTP_VERSION_1_1,
        .target.timeout_ns = settings->timeout_ns,
    };
}

static int load_captures(struct workload *workload, const struct traffic_settings *settings,
                         const struct strlist *captures, const struct strlist *omitted_routes,
                         struct error *err)
{
    AUTO_STRLIST replaced_headers = {0};
    struct request_selection selection = {0};
    struct scrubber scrubber = {0};
    struct request_selection_rules rules = {
        .filter = &settings->filter,
        .route_patterns = &settings->routes,
        .most_requests = (size_t)settings->max_requests,
        .most_bytes = LARGEST_REQUEST_LIST,
        .inspector = &scrubber,
        .only_replayable = true,
        .only_reads = !settings->writes,
    };

    if (parse_link_rules(&rules, &settings->links, &workload->arena, err) < 0 ||
        credentials_prepare(&workload->http_client, settings, &replaced_headers, &workload->arena,
                            err) < 0)
        return -1;
    workload->request_list = request_list_new(&(struct request_list_options){
        .keeps_host = text_equal(settings->host, HOST_AS_CAPTURED),
        .keeps_conditions = settings->conditional_requests,
        .overlaps_writes = settings->overlap_writes,
        .replaced_headers = &replaced_headers,
        .route_patterns = &settings->routes,
        .omitted_routes = omitted_routes,
    });

    int status = request_selection_load(&selection, captures, &rules, err);

    if (status == 0)
        status = fill_request_list(workload, settings, &selection, err);
    if (status == 0)
        status = complete_counts(workload, &selection, err);
    warn_about_secrets(&scrubber, &workload->warnings);
    scrubber_release(&scrubber);
    request_selection_release(&selection);
    return status;
}

int workload_load(struct workload *workload, const struct traffic_settings *settings,
                  const struct strlist *captures, const struct strlist *omitted_routes,
                  struct error *err)
{
    *workload = (struct workload){
        .driver = settings->load ? &generator_driver : &plain_command_driver,
        .http_client = http_client_options_of(settings),
        .generator = {.command = settings->load, .count_pattern = settings->load_count},
    };
    if (settings->load && captures->count > 0)
        return error_set(err, "the config has 'load' too; keep one of the two keys");
    if (settings->load_count && !settings->load)
        strlist_add(&workload->warnings, "'load_count' does nothing without a 'load' command");
    if (captures->count == 0)
        return 0;
    workload->driver = &http_driver;
    return load_captures(workload, settings, captures, omitted_routes, err);
}

int workload_check_work(const struct workload *workload, const struct response_log *base,
                        const struct response_log *candidate, struct strlist *warnings,
                        struct error *err)
{
    const struct load_driver *driver = workload->driver;

    return driver->check_work ? driver->check_work(base, candidate, warnings, err) : 0;
}

void workload_release(struct workload *workload)
{
    request_list_free(workload->request_list);
    credentials_release(&workload->http_client);
    json_decref(workload->counts);
    strlist_release(&workload->warnings);
    arena_release(&workload->arena);
    *workload = (struct workload){0};
}
