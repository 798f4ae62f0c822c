#include "gate/traffic/workload.h"

#include <string.h>

#include "gate/traffic/injection.h"
#include "gate/traffic/shortlist.h"
#include "replay/traffic/scrub.h"
#include "util/text.h"

enum { MOST_NAMED_HOSTS = 4 };

#define LARGEST_PLAYLIST ((size_t)96 << 20)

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

static int fill_playlist(struct workload *workload, const struct traffic_settings *settings,
                         struct shortlist *shortlist, struct error *err)
{
    AUTO_STRLIST hosts = {0};
    struct request request;

    for (size_t i = 0; i < shortlist->count; i++) {
        if (sample_get(shortlist->sample, i, &request, err) < 0)
            return -1;
        note_host(&hosts, request.host);
        playlist_add(workload->playlist, &request);
    }
    playlist_close(workload->playlist);
    if (settings->filter.hosts.count == 0)
        warn_about_hosts(&hosts, &workload->warnings);
    return 0;
}

static int settle_counts(struct workload *workload, const struct shortlist *shortlist,
                         struct error *err)
{
    size_t sent = playlist_length(workload->playlist);

    workload->counts = json_incref(shortlist->counts);
    counts_add(workload->counts, "filtered", "accepted route", shortlist->count - sent);
    if (sent == 0)
        return shortlist_refuse_empty(workload->counts, err);
    json_put_number(workload->counts, "sent", (double)sent);
    strlist_add_all(&workload->warnings, &shortlist->warnings);
    /* Filters are the user's choice, but a gate that sends a minority may miss what matters. */
    if (json_get_number(workload->counts, "skipped") > 0 ||
        json_get_number(workload->counts, "filtered") > (double)sent) {
        AUTO_FREE char *account = counts_describe(workload->counts);

        strlist_addf(&workload->warnings, "part of the capture is not replayed: %s", account);
    }
    return 0;
}

static struct player_options player_options_of(const struct traffic_settings *settings)
{
    bool is_paced = text_equal(settings->pace, PACE_AS_CAPTURED);

    return (struct player_options){
        .connections = settings->connections,
        .speed = settings->speed > 0 ? settings->speed : is_paced,
        .target.http_version = text_equal(settings->http, "2") ? HTTP_VERSION_2 : HTTP_VERSION_1_1,
        .target.timeout_ns = settings->timeout_ns,
    };
}

int workload_load(struct workload *workload, const struct traffic_settings *settings,
                  const struct strlist *captures, const struct strlist *omitted_routes,
                  struct error *err)
{
    AUTO_STRLIST replaced_headers = {0};
    struct shortlist shortlist = {0};
    struct scrubber scrubber = {0};
    const struct shortlist_rules rules = {
        .filter = &settings->filter,
        .route_patterns = &settings->routes,
        .most_requests = (size_t)settings->max_requests,
        .most_bytes = LARGEST_PLAYLIST,
        .inspector = &scrubber,
        .only_replayable = true,
        .only_reads = !settings->writes,
    };

    *workload = (struct workload){.player = player_options_of(settings)};
    if (injection_prepare(&workload->player, settings, &replaced_headers, &workload->arena, err) <
        0)
        return -1;
    workload->playlist = playlist_new(&(struct playlist_options){
        .keeps_host = text_equal(settings->host, HOST_AS_CAPTURED),
        .keeps_conditions = settings->conditional_requests,
        .overlaps_writes = settings->overlap_writes,
        .replaced_headers = &replaced_headers,
        .route_patterns = &settings->routes,
        .omitted_routes = omitted_routes,
    });

    int status = shortlist_load(&shortlist, captures, &rules, err);

    if (status == 0)
        status = fill_playlist(workload, settings, &shortlist, err);
    if (status == 0)
        status = settle_counts(workload, &shortlist, err);
    warn_about_secrets(&scrubber, &workload->warnings);
    scrubber_release(&scrubber);
    shortlist_release(&shortlist);
    return status;
}

void workload_release(struct workload *workload)
{
    playlist_free(workload->playlist);
    injection_release(&workload->player);
    json_decref(workload->counts);
    strlist_release(&workload->warnings);
    arena_release(&workload->arena);
    *workload = (struct workload){0};
}
