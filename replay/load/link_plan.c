#include "replay/load/link_plan.h"

#include <stdlib.h>
#include <string.h>

static bool lies_in(const struct field *field, const char *text, size_t size)
{
    return (uintptr_t)field->start - (uintptr_t)text < size;
}

static struct link_use locate(const struct field *field, const struct request *request,
                              struct arena *arena)
{
    struct link_use use = {.captured = arena_strdup(arena, field->value),
                           .size = field->size,
                           .encoding = field->encoding};
    const char *text = request->target;

    if (field->kind == FIELD_COOKIE) {
        use.part = LINK_IN_COOKIE;
        use.name = arena_strdup(arena, field->name);
        return use;
    }
    if (lies_in(field, request->body, request->body_size)) {
        use.part = LINK_IN_BODY;
        text = request->body;
    }
    for (size_t i = 0; i < request->header_count; i++) {
        const struct header *header = &request->headers[i];

        if (lies_in(field, header->value, strlen(header->value))) {
            use.part = LINK_IN_HEADER;
            use.name = arena_strdup(arena, header->name);
            use.header = arena_strdup(arena, header->value);
            text = header->value;
        }
    }
    use.offset = (size_t)(field->start - text);
    return use;
}

struct entry_links *link_plan_locate(const struct request *request, struct arena *arena)
{
    if (request->link_count == 0)
        return NULL;

    struct entry_links *links = arena_alloc(arena, 1, sizeof(*links));
    struct field_list fields = {0};

    links->uses = arena_alloc(arena, request->link_count, sizeof(*links->uses));
    field_list_read(&fields, request);
    for (size_t i = 0; i < fields.count && links->use_count < request->link_count; i++) {
        for (size_t j = 0; j < request->link_count; j++) {
            const struct link *link = &request->links[j];

            if (!fields.items[i].start || strcmp(link->to, fields.items[i].place) != 0)
                continue;

            struct link_use *use = &links->uses[links->use_count++];

            *use = locate(&fields.items[i], request, arena);
            use->link =
                (struct link){.from = arena_strdup(arena, link->from), .source = link->source};
            break;
        }
    }
    field_list_release(&fields);
    return links;
}

static bool is_fixed(const struct link_use *use, const struct strlist *fixed_headers)
{
    return use->name &&
           header_pairs_find(fixed_headers, use->part == LINK_IN_COOKIE ? "Cookie" : use->name);
}

static void connect_use(struct request_list *list, struct link_use *use, size_t user, size_t source)
{
    struct request_list_entry *entry = &list->entries[source];

    if (!entry->links)
        entry->links = arena_alloc(&list->arena, 1, sizeof(*entry->links));

    struct entry_links *links = entry->links;
    struct link_slot *slot = links->slots;

    while (slot && strcmp(slot->from, use->link.from) != 0)
        slot = slot->next;
    if (!slot) {
        slot = arena_alloc(&list->arena, 1, sizeof(*slot));
        *slot = (struct link_slot){list->link_slot_count++, source, use->link.from, use->captured,
                                   links->slots};
        links->slots = slot;
    }
    use->slot = slot;
    entry->is_link_source = true;
    if (!method_only_reads(list->entries[user].method) && links->writer_count < MOST_WRITERS &&
        (links->writer_count == 0 || links->writers[links->writer_count - 1] != user))
        links->writers[links->writer_count++] = (uint32_t)user;
}

struct resolver {
    struct request_list *list;
    const struct strlist *fixed_headers;
    struct intern_table ids;
    size_t *latest; /* by number in `ids`, the entry that last had it */
    size_t phase_start;
};

/* False if a source is missing. */
static bool resolve(struct resolver *resolver, size_t index)
{
    struct request_list_entry *entry = &resolver->list->entries[index];
    struct entry_links *links = entry->links;
    size_t count = links->use_count;
    bool is_whole = true;

    links->use_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct link_use use = links->uses[i];
        uint32_t number = intern_find(&resolver->ids, &use.link.source, sizeof(use.link.source));

        if (is_fixed(&use, resolver->fixed_headers))
            continue;
        if (number == INTERN_ABSENT) {
            /* The config's login stands in for a credential. */
            is_whole &= use.name != NULL;
            continue;
        }
        connect_use(resolver->list, &use, index, resolver->latest[number]);
        links->uses[links->use_count++] = use;
        entry->starts_phase |= resolver->latest[number] >= resolver->phase_start;
    }
    return is_whole;
}

size_t link_plan_close(struct request_list *list, const struct strlist *fixed_headers)
{
    AUTO_FREE size_t *latest = xcalloc(list->count + 1, sizeof(*latest));
    struct resolver resolver = {.list = list, .fixed_headers = fixed_headers, .latest = latest};
    size_t broken = 0;

    for (size_t i = 0; i < list->count; i++) {
        const struct request_list_entry *entry = &list->entries[i];

        if (entry->links)
            broken += !resolve(&resolver, i);
        if (entry->starts_phase)
            resolver.phase_start = i;
        if (entry->id)
            latest[intern_add(&resolver.ids, &entry->id, sizeof(entry->id))] = i;
    }
    intern_release(&resolver.ids);
    return broken;
}
