#include "replay/load/route_requests.h"

#include <stdlib.h>
#include <string.h>

#include "replay/load/link_plan.h"

static size_t path_length(const struct request_list_entry *entry)
{
    return strcspn(entry->target, "?");
}

static bool stores(const struct request_list_entry *entry)
{
    return !method_only_reads(entry->method) && strcmp(entry->method, "DELETE") != 0;
}

static bool needs_own_route(const struct request_list *list, const struct request_list_entry *entry)
{
    for (size_t i = 0; entry->links && i < entry->links->use_count; i++)
        if (list->entries[entry->links->uses[i].slot->source].route == entry->route)
            return true;
    return false;
}

/* Writes go one at a time, since those that the capture kept apart are now neighbours. */
static void mark_phases(struct route_requests *requests, const struct request_list *list)
{
    for (size_t i = 0; i < requests->count; i++) {
        const struct request_list_entry *entry = &list->entries[requests->items[i].entry];
        const struct request_list_entry *before =
            &list->entries[requests->items[(i ? i : requests->count) - 1].entry];

        requests->items[i].starts_phase = !method_only_reads(entry->method) ||
                                          !method_only_reads(before->method) ||
                                          needs_own_route(list, entry);
    }
}

void route_requests_init(struct route_requests *requests, const struct request_list *list,
                         uint32_t route)
{
    const struct request_list_entry *end = list->entries + list->count;
    struct intern_table deleted = {0};

    *requests = (struct route_requests){route};
    for (const struct request_list_entry *entry = list->entries; entry < end; entry++)
        if (entry->route == route && entry->is_deleted)
            intern_add(&deleted, entry->target, path_length(entry));
    for (const struct request_list_entry *entry = list->entries; entry < end; entry++)
        if (entry->route == route ||
            (entry->is_deleted && stores(entry) &&
             intern_find(&deleted, entry->target, path_length(entry)) != INTERN_ABSENT))
            *ARRAY_PUSH(requests->items, requests->count, requests->capacity) =
                (struct route_request){(uint32_t)(entry - list->entries)};
    intern_release(&deleted);
    mark_phases(requests, list);
}

void route_requests_release(struct route_requests *requests)
{
    free(requests->items);
    *requests = (struct route_requests){0};
}
