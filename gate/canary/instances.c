#include "gate/canary/instances.h"

#include <limits.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/process.h"
#include "util/text.h"
#include "util/url.h"

#define LISTING_TIMEOUT_NS (30 * NS_PER_SECOND)

static bool is_digits(const char *text)
{
    return *text && text[strspn(text, "0123456789")] == '\0';
}

static int parse_pid(struct arena *arena, const char *digits, struct instance *instance,
                     struct error *err)
{
    char host[HOST_NAME_MAX + 1] = "";
    long long pid = is_digits(digits) ? strtoll(digits, NULL, 10) : 0;

    if (pid < 1 || pid > INT_MAX)
        return error_set(err, "'%s' is not a pid", digits);
    gethostname(host, sizeof(host) - 1);
    instance->pid = (pid_t)pid;
    instance->name = arena_printf(arena, "%s-%lld", host, pid);
    return 0;
}

static int parse_url(struct arena *arena, const char *text, struct instance *instance,
                     struct error *err)
{
    bool has_scheme = text_starts_with(text, "http://") || text_starts_with(text, "https://");
    const char *url = arena_printf(arena, "%s%s", has_scheme ? "" : "http://", text);
    struct url_parts parts = url_split(url);
    const char *port = arena_strndup(arena, url + parts.port, (size_t)(parts.path - parts.port));

    if (parts.host == parts.port || (*port ? !is_digits(port + 1) : !has_scheme))
        return error_set(err, "'%s' is neither a URL nor a pid", text);
    instance->url = url;
    instance->name = arena_strdup(arena, url + parts.host);
    return 0;
}

static int parse_instance(struct arena *arena, const char *target, struct instance *instance,
                          struct error *err)
{
    char *rest = arena_strdup(arena, target);
    const char *place = strsep(&rest, ",");
    const char *pid = is_digits(place) ? place : text_after(place, "pid:");

    *instance = (struct instance){0};
    if ((pid ? parse_pid(arena, pid, instance, err) : parse_url(arena, place, instance, err)) < 0)
        return error_hint(err, INSTANCE_TARGET_HELP);
    while (rest) {
        const char *detail = strsep(&rest, ",");

        if (text_matches("name=?*", detail)) {
            instance->name = text_after(detail, "name=");
        } else if (text_matches("metrics=http*://?*", detail)) {
            instance->metrics = text_after(detail, "metrics=");
        } else if (text_starts_with(detail, "commit=")) {
            instance->commit = text_after(detail, "commit=");
        } else {
            error_set(err, "'%s' is not name=NAME, metrics=URL or commit=ID", detail);
            return error_hint(err, "give each instance as a target of its own");
        }
    }
    return 0;
}

static int add_instance(struct instance_list *list, const char *target, struct error *err)
{
    struct instance instance;

    if (parse_instance(&list->arena, target, &instance, err) < 0)
        return -1;

    const struct instance *known = instance_list_find(list, instance.name);

    if (!known)
        *ARRAY_PUSH(list->items, list->count, list->capacity) = instance;
    else if (known->pid != instance.pid || !text_equal(known->url, instance.url))
        return error_set(err, "two instances are named '%s'", instance.name);
    return 0;
}

static int add_addresses(struct instance_list *list, const char *target, struct error *err)
{
    struct instance service;
    struct addrinfo *found;

    if (parse_url(&list->arena, target, &service, err) < 0)
        return error_hint(err, INSTANCE_TARGET_HELP);

    struct url_parts parts = url_split(service.url);
    AUTO_FREE char *host = xstrndup(service.url + parts.host, (size_t)(parts.port - parts.host));
    int code = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    bool has_ipv4 = false;
    int status = 0;

    if (code != 0)
        return error_set_kind(err, ERROR_UNREACHABLE, "cannot look up '%s': %s", host,
                              gai_strerror(code));
    /* A dual-stack instance has an address of each kind, and must count once. */
    for (const struct addrinfo *entry = found; entry; entry = entry->ai_next)
        has_ipv4 |= entry->ai_family == AF_INET;
    for (const struct addrinfo *entry = found; entry && status == 0; entry = entry->ai_next) {
        char address[NI_MAXHOST];

        if ((entry->ai_family == AF_INET) != has_ipv4 ||
            getnameinfo(entry->ai_addr, entry->ai_addrlen, address, sizeof(address), NULL, 0,
                        NI_NUMERICHOST) != 0)
            continue;

        AUTO_FREE char *url = xasprintf(has_ipv4 ? "%.*s%s%s" : "%.*s[%s]%s", parts.host,
                                        service.url, address, service.url + parts.port);

        status = add_instance(list, url, err);
    }
    freeaddrinfo(found);
    return status;
}

static int add_listed(struct instance_list *list, const char *script, struct error *err)
{
    AUTO_BUFFER output = {0};

    if (process_run(&(struct process_spec){.script = script}, LISTING_TIMEOUT_NS, &output, err) <
        0) {
        if (err->kind != ERROR_INTERRUPTED)
            err->kind = ERROR_UNREACHABLE;
        return error_wrap(err, "cannot list the instances");
    }
    for (char *rest = output.data; rest;) {
        const char *target = strsep(&rest, " \t\r\n");

        /* systemd gives the pid 0 for a service that is not running. */
        if (*target && !text_equal(target, "0") && add_instance(list, target, err) < 0)
            return error_wrap(err, "in the output of '%s'", script);
    }
    return 0;
}

int instance_list_resolve(struct instance_list *list, const struct strlist *targets,
                          struct error *err)
{
    for (size_t i = 0; i < targets->count; i++) {
        const char *script = text_after(targets->items[i], "exec:");
        const char *service = text_after(targets->items[i], "dns+");
        int status;

        if (script)
            status = add_listed(list, script, err);
        else if (service)
            status = add_addresses(list, service, err);
        else
            status = add_instance(list, targets->items[i], err);
        if (status < 0)
            return -1;
    }
    return 0;
}

void instance_list_add(struct instance_list *list, const struct instance *instance)
{
    *ARRAY_PUSH(list->items, list->count, list->capacity) =
        (struct instance){.name = arena_strdup(&list->arena, instance->name),
                          .url = arena_strdup(&list->arena, instance->url),
                          .pid = instance->pid,
                          .metrics = arena_strdup(&list->arena, instance->metrics),
                          .commit = arena_strdup(&list->arena, instance->commit),
                          .members = instance->members};
}

const struct instance *instance_list_find(const struct instance_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(list->items[i].name, name))
            return &list->items[i];
    return NULL;
}

void instance_list_release(struct instance_list *list)
{
    free(list->items);
    arena_release(&list->arena);
    *list = (struct instance_list){0};
}

char *instance_metrics_url(const struct instance *instance, const char *place)
{
    if (instance->metrics)
        return xstrdup(instance->metrics);
    if (!instance->url)
        return NULL;

    struct url_parts parts = url_split(instance->url);

    return xasprintf("%.*s%s", *place == ':' ? parts.port : parts.path, instance->url, place);
}
