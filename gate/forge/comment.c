#include "gate/forge/comment.h"

#include <string.h>

#include "gate/forge/driver.h"
#include "util/text.h"

/* One for each of: a lost reply, an author found out late, and the write that succeeds. */
enum { MOST_TRIES = 3 };

struct thread {
    struct api *api;
    const struct comment *comment;
    const char *marker_start;
    const json_t *payload;
    bool must_look_again;
};

const char *comment_last_line(const json_t *comment)
{
    const char *body = json_get_text(comment, "body");
    size_t length = body ? strlen(body) : 0;

    while (length && strchr(" \r\n", body[length - 1]))
        length--;
    while (length && body[length - 1] != '\n')
        length--;
    return body ? body + length : "";
}

void comment_add_text(struct buffer *out, const char *markdown)
{
    for (const char *at = markdown; *at; at++) {
        if (*at == '/' && (!out->length || out->data[out->length - 1] == '\n'))
            buffer_add_char(out, ' ');
        if (*at != '\r')
            buffer_add_char(out, *at);
    }
}

static const json_t *find_own(const struct thread *thread, const json_t *comments)
{
    for (size_t i = 0; i < json_array_size(comments); i++) {
        const json_t *comment = json_array_get(comments, i);

        if (text_starts_with(comment_last_line(comment), thread->marker_start) &&
            api_is_own(thread->api, comment))
            return comment;
    }
    return NULL;
}

static const char *marker_field(const json_t *comment, const char *name)
{
    const char *at = strstr(comment_last_line(comment), name);

    return at ? at + strlen(name) : "";
}

static bool is_from_newer_run(const struct thread *thread, const json_t *existing)
{
    int64_t their_run = ci_parse_number(marker_field(existing, " run="));
    int64_t our_run = thread->api->run->id;

    if (their_run && our_run && their_run != our_run)
        return their_run > our_run;
    return ci_parse_number(marker_field(existing, " started=")) > thread->comment->started;
}

static char *comment_url(struct api *api, const json_t *comment)
{
    return xasprintf("%s%lld", api_url(api, api->run->forge->comment_path),
                     (long long)json_integer_value(json_object_get(comment, "id")));
}

static int update(struct thread *thread, const json_t *existing, enum comment_outcome *outcome,
                  struct error *err)
{
    struct api *api = thread->api;
    AUTO_FREE char *url = comment_url(api, existing);

    if (is_from_newer_run(thread, existing)) {
        bool is_same_commit =
            api->run->head && text_starts_with(marker_field(existing, " head="), api->run->head);

        *outcome = is_same_commit ? COMMENT_OVERRULED : COMMENT_OUTDATED;
        return 0;
    }
    if (api_call(api, api->run->forge->edit_method, url, thread->payload, NULL, err) < 0) {
        thread->must_look_again = err->kind == ERROR_NOT_FOUND; /* Someone has just deleted it. */
        return -1;
    }
    *outcome = COMMENT_UPDATED;
    return 0;
}

static int create(struct thread *thread, const json_t *comments, enum comment_outcome *outcome,
                  struct error *err)
{
    struct api *api = thread->api;
    const char *url = api_url(api, api->run->forge->comments_path);
    json_auto_t *created = NULL;

    if (api_call(api, "POST", url, thread->payload, &created, err) < 0) {
        thread->must_look_again = err->kind == ERROR_UNREACHABLE; /* It may be there even so. */
        return -1;
    }
    *outcome = COMMENT_CREATED;

    /* A token that may not ask who it is learns that only now, and may have an older comment. */
    api->user_id = api_author_id(api, created);
    thread->must_look_again = find_own(thread, comments) != NULL;
    if (!thread->must_look_again)
        return 0;

    AUTO_FREE char *duplicate = comment_url(api, created);

    return api_call(api, "DELETE", duplicate, NULL, NULL, err);
}

static int try_once(struct thread *thread, enum comment_outcome *outcome, struct error *err)
{
    struct api *api = thread->api;
    json_auto_t *comments = json_array();

    thread->must_look_again = false;
    if (api_list(api, api->run->forge->comments_path, comments, err) < 0)
        return -1;

    const json_t *existing = find_own(thread, comments);

    if (existing)
        return update(thread, existing, outcome, err);
    return thread->comment->only_update ? 0 : create(thread, comments, outcome, err);
}

int comment_publish(struct api *api, const struct comment *comment, enum comment_outcome *outcome,
                    struct error *err)
{
    AUTO_BUFFER marker_start = {0};
    AUTO_BUFFER body = {0};
    json_auto_t *payload = json_object();
    int status = api_identify(api, err);

    buffer_add_text(&marker_start, "<!-- profduel service=");
    text_add_url_encoded(&marker_start, comment->service, "");
    buffer_add_char(&marker_start, ' ');
    comment_add_text(&body, comment->markdown);
    buffer_printf(&body, "\n%srun=%lld started=%lld head=%s -->", buffer_text(&marker_start),
                  (long long)api->run->id, (long long)comment->started,
                  api->run->head ? api->run->head : "");
    json_put_text(payload, "body", buffer_text(&body));

    struct thread thread = {api, comment, buffer_text(&marker_start), payload, status == 0};

    *outcome = COMMENT_LEFT_OUT;
    for (int tries = 0; thread.must_look_again && tries < MOST_TRIES; tries++)
        status = try_once(&thread, outcome, err);
    return status;
}
