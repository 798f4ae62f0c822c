#include "replay/load/link_state.h"

#include <stdlib.h>
#include <string.h>

#include "replay/traffic/link_source.h"
#include "util/text.h"

struct link_value {
    char *text;   /* NULL if the response had none */
    char *cookie; /* as it was set, if it is a cookie */
};

struct link_state {
    const struct request_list *list;
    const struct strlist *headers;
    const struct session *session;
    struct link_value *values; /* by slot */

    uint64_t pass;       /* rises whenever the replay goes back in the list */
    uint64_t *last_pass; /* by entry, in which it was scheduled; 0 for never */
    size_t last_index;
    size_t *missing;
    size_t missing_count;
    size_t missing_capacity;

    struct field_list fields;
    size_t absent_count;
    const struct link_slot *first_absent;
    long first_absent_status;
};

struct link_state *link_state_new(const struct request_list *list, const struct strlist *headers,
                                  const struct session *session)
{
    struct link_state *state = xcalloc(1, sizeof(*state));

    state->list = list;
    state->headers = headers;
    state->session = session;
    state->values = xcalloc(list->link_slot_count + 1, sizeof(*state->values));
    state->last_pass = xcalloc(list->count + 1, sizeof(*state->last_pass));
    state->last_index = SIZE_MAX;
    return state;
}

static void forget(struct link_value *value)
{
    free(value->text);
    free(value->cookie);
    *value = (struct link_value){0};
}

void link_state_free(struct link_state *state)
{
    if (!state)
        return;
    for (size_t i = 0; i < state->list->link_slot_count; i++)
        forget(&state->values[i]);
    free(state->values);
    free(state->last_pass);
    free(state->missing);
    field_list_release(&state->fields);
    free(state);
}

static void add_missing(struct link_state *state, size_t index)
{
    state->last_pass[index] = state->pass;
    *ARRAY_PUSH(state->missing, state->missing_count, state->missing_capacity) = index;
}

/* A credential or an id that is only read lasts. What was paid or deleted must be made anew. */
static bool is_at_hand(const struct link_state *state, const struct request_list_entry *user,
                       const struct link_use *use)
{
    uint64_t pass = state->last_pass[use->slot->source];

    return pass == state->pass ||
           (pass > 0 && (use->name || (method_only_reads(user->method) && !user->is_deleted)));
}

static void find_missing(struct link_state *state, size_t user, size_t next_index)
{
    const struct request_list_entry *entry = &state->list->entries[user];

    for (size_t i = 0; entry->links && i < entry->links->use_count; i++) {
        const struct link_use *use = &entry->links->uses[i];
        const struct entry_links *source = state->list->entries[use->slot->source].links;

        if (is_at_hand(state, entry, use))
            continue;
        add_missing(state, use->slot->source);
        for (size_t j = 0; j < source->writer_count && source->writers[j] < next_index; j++)
            if (state->last_pass[source->writers[j]] != state->pass)
                add_missing(state, source->writers[j]);
    }
}

static int compare_descending(const void *left, const void *right)
{
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;

    return (a < b) - (a > b);
}

void link_state_schedule(struct link_state *state, size_t index)
{
    size_t known = state->missing_count;

    state->pass += index <= state->last_index;
    state->last_index = index;
    state->last_pass[index] = state->pass;
    find_missing(state, index, index);
    for (size_t i = known; i < state->missing_count; i++)
        find_missing(state, state->missing[i], index);
    if (state->missing_count > known)
        qsort(state->missing, state->missing_count, sizeof(*state->missing), compare_descending);
}

bool link_state_take_missing(struct link_state *state, size_t *index)
{
    if (state->missing_count == 0)
        return false;
    *index = state->missing[--state->missing_count];
    return true;
}

/* The target or the body, with the build's values in it. */
static const char *fill_text(const struct link_state *state, const struct entry_links *links,
                             enum link_part part, const char *text, size_t *size,
                             struct arena *arena)
{
    AUTO_BUFFER out = {0};
    size_t done = 0;

    for (const struct link_use *use = links->uses; use < links->uses + links->use_count; use++) {
        const char *value = state->values[use->slot->number].text;

        if (use->part != part || !value || use->offset < done)
            continue;
        buffer_add(&out, text + done, use->offset - done);
        field_encode(&out, use->encoding, value);
        done = use->offset + use->size;
    }
    if (done == 0)
        return text;
    buffer_add(&out, text + done, *size - done);
    *size = out.length;
    return arena_strndup(arena, out.data, out.length);
}

static void add_linked_header(struct session *session, const struct link_use *use,
                              const char *value)
{
    struct buffer line = {0};

    if (header_pairs_find(&session->headers, use->name))
        return;
    buffer_add(&line, use->header, use->offset);
    field_encode(&line, use->encoding, value);
    buffer_add_text(&line, use->header + use->offset + use->size);
    strlist_add(&session->headers, use->name);
    strlist_take(&session->headers, buffer_detach(&line));
}

static bool has_named(const struct strlist *list, size_t step, const char *name, size_t length)
{
    for (size_t i = 0; i < list->count; i += step)
        if (strcspn(list->items[i], "=") == length &&
            strncasecmp(list->items[i], name, length) == 0)
            return true;
    return false;
}

/* The user's own credentials, and then those of the config's login that they leave open. */
static void fill_session(const struct link_state *state, const struct entry_links *links,
                         struct session *session)
{
    const struct session *login = state->session;

    for (const struct link_use *use = links->uses; use < links->uses + links->use_count; use++) {
        const struct link_value *value = &state->values[use->slot->number];

        if (value->text && use->part == LINK_IN_HEADER)
            add_linked_header(session, use, value->text);
        else if (value->text && use->part == LINK_IN_COOKIE)
            strlist_addf(&session->cookies, "%s=%s", use->name,
                         value->cookie ? value->cookie : value->text);
    }
    for (size_t i = 0; i < login->headers.count; i += 2) {
        if (!header_pairs_find(&session->headers, login->headers.items[i])) {
            strlist_add(&session->headers, login->headers.items[i]);
            strlist_add(&session->headers, login->headers.items[i + 1]);
        }
    }
    for (size_t i = 0; i < login->cookies.count; i++) {
        const char *cookie = login->cookies.items[i];

        if (!has_named(&session->cookies, 1, cookie, strcspn(cookie, "=")))
            strlist_add(&session->cookies, cookie);
    }
}

static struct curl_slist **append_pairs(struct curl_slist **end, const struct strlist *pairs,
                                        const char **cookies, struct arena *arena)
{
    for (size_t i = 0; i < pairs->count; i += 2) {
        if (strcasecmp(pairs->items[i], "Cookie") == 0) {
            *cookies = pairs->items[i + 1];
        } else {
            *end = header_line_new(pairs->items[i], pairs->items[i + 1], arena);
            end = &(*end)->next;
        }
    }
    return end;
}

static struct curl_slist *fill_headers(const struct link_state *state,
                                       const struct request_list_entry *entry, struct arena *arena)
{
    struct session session = {0};
    struct curl_slist *first = NULL;
    const char *cookies = entry->cookies;
    AUTO_BUFFER cookie_line = {0};

    fill_session(state, entry->links, &session);

    struct curl_slist **end = append_pairs(&first, state->headers, &cookies, arena);

    end = append_pairs(end, &session.headers, &cookies, arena);
    session_add_cookies(&session, cookies, &cookie_line);
    if (cookie_line.length > 0) {
        *end = header_line_new("Cookie", cookie_line.data, arena);
        end = &(*end)->next;
    }
    for (const struct curl_slist *line = entry->headers; line; line = line->next) {
        if (!has_named(&session.headers, 2, line->data, strcspn(line->data, ":;"))) {
            *end = arena_copy(arena, &(struct curl_slist){line->data, NULL}, sizeof(**end));
            end = &(*end)->next;
        }
    }
    session_release(&session);
    return first;
}

void link_state_start(struct link_state *state, const struct request_list_entry *entry,
                      struct exchange *exchange)
{
    struct arena *arena = &exchange->arena;
    size_t target_size = strlen(entry->target);

    exchange->target =
        fill_text(state, entry->links, LINK_IN_TARGET, entry->target, &target_size, arena);
    exchange->body =
        fill_text(state, entry->links, LINK_IN_BODY, entry->body, &exchange->body_size, arena);
    exchange->headers = fill_headers(state, entry, arena);
    exchange->keeps_headers = entry->is_link_source;
    for (const struct link_slot *slot = entry->links->slots; slot; slot = slot->next)
        exchange->keeps_body |=
            !text_starts_with(slot->from, "cookie:") && !text_starts_with(slot->from, "header:");
}

static void take_values(struct link_state *state, const struct link_slot *slot, long status)
{
    for (; slot; slot = slot->next) {
        const struct field *field =
            link_source_find(&state->fields, slot->from, slot->captured, (int)status);
        struct link_value *value = &state->values[slot->number];

        forget(value);
        /* A line break would add a header to the request that takes the value. */
        if (field && !strpbrk(field->value, "\r\n")) {
            value->text = xstrdup(field->value);
            value->cookie =
                field->kind == FIELD_COOKIE ? xstrndup(field->start, field->size) : NULL;
        } else if (state->absent_count++ == 0) {
            state->first_absent = slot;
            state->first_absent_status = status;
        }
    }
}

void link_state_finish(struct link_state *state, const struct request_list_entry *entry,
                       struct exchange *exchange)
{
    if (!entry->is_link_source)
        return;
    exchange->response.body = exchange->response_body.data;
    exchange->response.body_size = exchange->response_body.length;
    field_list_read(&state->fields, &exchange->response);
    take_values(state, entry->links->slots, exchange->status);
}

void link_state_expire_credentials(struct link_state *state, const struct request_list_entry *entry)
{
    for (size_t i = 0; entry->links && i < entry->links->use_count; i++)
        if (entry->links->uses[i].name)
            state->last_pass[entry->links->uses[i].slot->source] = 0;
}

void link_state_warn(const struct link_state *state, struct strlist *warnings)
{
    const struct link_slot *slot = state->first_absent;

    if (!slot)
        return;
    strlist_addf(warnings,
                 "%zu value%s that later requests need did not come, so the captured ones were "
                 "sent; first, %s answered %ld without its '%s'",
                 state->absent_count, text_plural(state->absent_count),
                 request_list_route_name(state->list, state->list->entries[slot->source].route),
                 state->first_absent_status, slot->from);
}
