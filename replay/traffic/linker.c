#include "replay/traffic/linker.h"

#include <stdlib.h>
#include <string.h>

#include "replay/traffic/link_source.h"
#include "replay/traffic/route.h"
#include "replay/traffic/sensitive.h"
#include "replay/traffic/value_key.h"
#include "util/intern.h"
#include "util/text.h"

enum { GENERATION_SIZE = 1 << 18, MOST_UNCLAIMED = 256, CREATED = 201, FIRST_ERROR = 400 };

/* What is known under a key: of a value, of a request's id, or of a collection of ids. */
struct record {
    uint64_t source; /* 0 for a value that a request had first */
    const char *from;
    uint64_t session;
    uint64_t chain;
    bool is_write;
    int64_t highest_id;
};

struct generation {
    struct intern_table keys;
    struct record *records;
    size_t capacity;
};

/* A request whose response gave a value that the capture does not show. */
struct unclaimed {
    uint64_t kind; /* a key for a rule, for logins, or for a collection's path and its user */
    uint64_t id;
    uint64_t credential;
    int status;
};

struct linker {
    const struct link_rule *rules;
    size_t rule_count;
    bool is_active; /* an access log has nothing to link, and is read faster without looking */
    uint64_t request_count;
    struct generation recent;
    struct generation older;
    struct unclaimed unclaimed[MOST_UNCLAIMED]; /* a ring */
    size_t unclaimed_count;
    struct unclaimed *claimed_login; /* by the present request, which may have several cookies */
    uint64_t credential;             /* of the present request; 0 if it has none */
    struct field_list fields;
    struct field_list response_fields;
    struct arena arena;
};

struct linker *linker_new(const struct link_rule *rules, size_t rule_count)
{
    struct linker *linker = xcalloc(1, sizeof(*linker));

    linker->rules = rules;
    linker->rule_count = rule_count;
    linker->is_active = rule_count > 0;
    return linker;
}

static void release_generation(struct generation *generation)
{
    intern_release(&generation->keys);
    free(generation->records);
}

void linker_free(struct linker *linker)
{
    if (!linker)
        return;
    release_generation(&linker->recent);
    release_generation(&linker->older);
    field_list_release(&linker->fields);
    field_list_release(&linker->response_fields);
    arena_release(&linker->arena);
    free(linker);
}

static struct record store(struct linker *linker, uint64_t key, struct record record)
{
    struct generation *recent = &linker->recent;
    size_t count = recent->keys.count;
    uint32_t number = intern_add(&recent->keys, &key, sizeof(key));

    record.from = arena_strdup(&recent->keys.arena, record.from);
    if (number == count)
        *ARRAY_PUSH(recent->records, count, recent->capacity) = record;
    else
        recent->records[number] = record;
    return record;
}

static bool find(struct linker *linker, uint64_t key, struct record *record)
{
    uint32_t number = intern_find(&linker->recent.keys, &key, sizeof(key));

    if (number != INTERN_ABSENT) {
        *record = linker->recent.records[number];
        return true;
    }
    number = intern_find(&linker->older.keys, &key, sizeof(key));
    if (number != INTERN_ABSENT)
        *record = store(linker, key, linker->older.records[number]);
    return number != INTERN_ABSENT;
}

static void forget_oldest(struct linker *linker)
{
    if (linker->recent.keys.count < GENERATION_SIZE)
        return;
    release_generation(&linker->older);
    linker->older = linker->recent;
    linker->recent = (struct generation){0};
}

static void add_unclaimed(struct linker *linker, uint64_t kind, const struct request *request)
{
    linker->unclaimed[linker->unclaimed_count++ % MOST_UNCLAIMED] =
        (struct unclaimed){kind, request->id, linker->credential, request->status};
}

/* The latest of that kind, by the same user if there is one. */
static struct unclaimed *find_unclaimed(struct linker *linker, uint64_t kind)
{
    struct unclaimed *latest = NULL;

    for (size_t age = 1; age <= MIN_OF(linker->unclaimed_count, MOST_UNCLAIMED); age++) {
        struct unclaimed *each =
            &linker->unclaimed[(linker->unclaimed_count - age) % MOST_UNCLAIMED];

        if (each->kind == kind && each->credential == linker->credential)
            return each;
        if (each->kind == kind && !latest)
            latest = each;
    }
    return latest;
}

static struct record claim(struct unclaimed *unclaimed, const char *from)
{
    if (!unclaimed)
        return (struct record){0};
    unclaimed->kind = 0;
    return (struct record){.source = unclaimed->id, .from = from};
}

static bool is_credential(const struct field *field)
{
    return (field->kind == FIELD_HEADER || field->kind == FIELD_COOKIE) &&
           name_is_sensitive(field->name, "", 0) && !strcasestr(field->name, "srf");
}

static uint64_t collection_key(const char *path, size_t length)
{
    while (length > 0 && path[length - 1] == '/')
        length--;
    return hash_bytes(path, length) | 1;
}

static uint64_t login_kind(void)
{
    return value_key("login", "");
}

/* A serial id is new only if it is the highest so far. */
static struct record infer_new_id(struct linker *linker, const struct field *field,
                                  const struct request *request)
{
    uint64_t collection = collection_key(request->target, (size_t)(field->start - request->target));
    struct unclaimed *creation = find_unclaimed(linker, collection);
    int64_t serial = http_parse_size(field->value);
    struct record ids = {0};

    if (serial >= 0) {
        if (find(linker, collection, &ids) && serial <= ids.highest_id)
            return (struct record){0};
        store(linker, collection, (struct record){.highest_id = serial});
    }
    if (!creation || creation->credential != linker->credential ||
        (serial >= 0 ? creation->status != CREATED : !value_is_distinctive(field->value)))
        return (struct record){0};
    return claim(creation, LINK_FROM_NEW_ID);
}

/* For a value that is seen for the first time, and so was in no response that the capture has. */
static struct record infer_source(struct linker *linker, const struct field *field,
                                  const struct request *request)
{
    if (text_starts_with(field->place, "path:"))
        return infer_new_id(linker, field, request);
    if (!is_credential(field))
        return (struct record){0};
    if (!linker->claimed_login)
        linker->claimed_login = find_unclaimed(linker, login_kind());
    return claim(linker->claimed_login,
                 field->kind == FIELD_COOKIE ? field->place : LINK_FROM_TOKEN);
}

static void add_link(struct linker *linker, struct request *request, const struct field *field,
                     const struct record *record)
{
    if (record->source && field->start)
        request_add_link(request, (struct link){field->place, record->from, record->source},
                         &linker->arena);
}

static void link_field(struct linker *linker, struct request *request, const struct field *field)
{
    uint64_t keys[MOST_KEYS];
    size_t key_count = value_keys_of_use(keys, field, request);
    struct record record = {0};
    bool is_known = false;

    for (size_t i = 0; i < key_count && !record.source; i++)
        is_known |= find(linker, keys[i], &record);
    if (key_count > 0 && !is_known)
        record = store(linker, keys[0], infer_source(linker, field, request));
    add_link(linker, request, field, &record);
}

static uint64_t rule_kind(const struct link_rule *rule)
{
    return hash_bytes(rule, sizeof(*rule)) | 1;
}

/* Each new value takes the latest response of the route that no other value has taken. */
static void apply_rule(struct linker *linker, struct request *request, const struct link_rule *rule)
{
    const struct field *field = field_list_find(&linker->fields, rule->to);
    struct record record = {0};

    if (field && (!rule->to_route || route_matches(rule->to_route, request->target))) {
        uint64_t key = value_key("", field->value) ^ rule_kind(rule);

        if (!find(linker, key, &record))
            record = store(linker, key, claim(find_unclaimed(linker, rule_kind(rule)), rule->from));
        add_link(linker, request, field, &record);
    }
    if (strcasecmp(request->method, rule->source_method) == 0 && request->status < FIRST_ERROR &&
        route_matches(rule->source_route, request->target))
        add_unclaimed(linker, rule_kind(rule), request);
}

static bool has_response(const struct request *request)
{
    return request->response.header_count > 0 || request->response.body_size > 0;
}

static void learn_response(struct linker *linker, const struct request *request)
{
    struct request response = response_as_message(&request->response);

    field_list_read(&linker->response_fields, &response);
    for (size_t i = 0; i < linker->response_fields.count; i++) {
        const struct field *field = &linker->response_fields.items[i];
        uint64_t key = value_key_of_source(field, request);
        struct record known = {0};
        bool is_known = key && find(linker, key, &known);

        /* A client takes every cookie that is set, even one that it had from before the capture. */
        if (key && (!is_known || (field->kind == FIELD_COOKIE &&
                                  (!known.source || !value_is_distinctive(field->value)))))
            store(linker, key, (struct record){.source = request->id, .from = field->place});
    }
}

static bool is_login(const struct field_list *fields)
{
    for (size_t i = 0; i < fields->count; i++)
        if (field_is_password(&fields->items[i]))
            return true;
    return false;
}

static bool is_whole_post(const struct request *request)
{
    return strcmp(request->method, "POST") == 0 && !request->body_is_lost;
}

static void note_unseen_response(struct linker *linker, const struct request *request)
{
    if (!is_whole_post(request) || request->status >= FIRST_ERROR)
        return;
    add_unclaimed(linker, collection_key(request->target, strcspn(request->target, "?")), request);
    if (is_login(&linker->fields))
        add_unclaimed(linker, login_kind(), request);
}

static uint64_t find_credential(const struct field_list *fields)
{
    for (size_t i = 0; i < fields->count; i++)
        if (is_credential(&fields->items[i]))
            return value_key("", fields->items[i].value);
    return 0;
}

/* How surely a link says that both requests are one user's; 0 if it says nothing. */
static int link_strength(const struct linker *linker, const struct link *link,
                         const struct record *source)
{
    const struct field *field = field_list_find(&linker->fields, link->to);

    if (field && is_credential(field))
        return 3;
    if (field_place_is_secret(link->from))
        return 2;
    return source->is_write;
}

static void join_session(struct linker *linker, struct request *request)
{
    int strongest = 0;

    request->chain = request->id;
    request->session = linker->credential ? linker->credential : request->id;
    for (size_t i = 0; i < request->link_count; i++) {
        struct record source = {0};
        int strength = find(linker, request->links[i].source, &source)
                           ? link_strength(linker, &request->links[i], &source)
                           : 0;

        if (strength <= strongest)
            continue;
        strongest = strength;
        request->chain = source.chain;
        if (strength > 1 || !linker->credential)
            request->session = source.session;
    }
    store(linker, request->id,
          (struct record){.session = request->session,
                          .chain = request->chain,
                          .is_write = request_is_write(request)});
}

static bool may_be_linked(const struct request *request)
{
    return request->id || has_response(request) || is_whole_post(request) ||
           request_header(request, "Authorization") || request_header(request, "Cookie");
}

void linker_add(struct linker *linker, struct request *request)
{
    /* The links of a capture that we wrote were found when its responses were still there. */
    bool was_linked = request->id != 0;
    /* Nothing secret goes into an id, since it is written down. */
    uint64_t id_parts[] = {(uint64_t)request->time_ns, linker->request_count++};

    linker->is_active = linker->is_active || may_be_linked(request);
    if (!linker->is_active)
        return;
    arena_release(&linker->arena);
    forget_oldest(linker);
    field_list_read(&linker->fields, request);
    linker->credential = find_credential(&linker->fields);
    linker->claimed_login = NULL;
    if (!was_linked)
        request->id = hash_bytes(id_parts, sizeof(id_parts)) | 1;
    for (size_t i = 0; !was_linked && i < linker->fields.count; i++)
        link_field(linker, request, &linker->fields.items[i]);
    for (size_t i = 0; i < linker->rule_count; i++)
        apply_rule(linker, request, &linker->rules[i]);
    join_session(linker, request);
    if (!was_linked && has_response(request))
        learn_response(linker, request);
    if (!was_linked && request->response.body_size == 0 &&
        (!has_response(request) || request->response.body_is_lost))
        note_unseen_response(linker, request);
}
