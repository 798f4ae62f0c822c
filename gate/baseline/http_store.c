/*
 * Any server that takes PUT, GET and DELETE at URL/SERVICE/COMMIT/FILE. Files are found through its
 * own folder listing or WebDAV. One that has neither gets an index of ours, SERVICE/index.v1, which
 * stays right under concurrent puts only if the server honours If-Match.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gate/baseline/file_name.h"
#include "gate/baseline/http_common.h"
#include "util/clock.h"
#include "util/random.h"
#include "util/text.h"

#define INDEX_NAME "index.v1"
#define INDEX_PAUSE_NS (50 * NS_PER_MS)
enum { INDEX_ATTEMPTS = 40 };

/* Lines of "COMMIT/FILE". */
struct file_index {
    struct strlist paths;
    char *condition; /* the header under which it may be replaced, or NULL */
};

static void file_index_release(struct file_index *index)
{
    strlist_release(&index->paths);
    free(index->condition);
}

#define AUTO_FILE_INDEX __attribute__((cleanup(file_index_release))) struct file_index

static int open_http(struct store *store, const char *location, struct error *err)
{
    return store_http_set_root(store, location, err);
}

/* `path` counts from the service's folder. `header` and `body` may be NULL. */
static int ask(struct store *store, const char *method, const char *path, const char *header,
               const struct buffer *body, struct http_reply *reply, struct error *err)
{
    AUTO_FREE char *url = xasprintf("/%s/%s", store->service_key, path);
    AUTO_STRLIST headers = {0};
    struct http_request request = {.method = method, .url = url, .headers = &headers};

    if (header)
        strlist_add(&headers, header);
    if (body) {
        strlist_add(&headers, "Content-Type: application/octet-stream");
        request.body = buffer_text(body);
        request.body_size = body->length;
    }
    return store_http_send(store, &request, reply, err);
}

static int read_index(struct store *store, struct file_index *index, struct error *err)
{
    AUTO_REPLY reply = {0};

    if (ask(store, "GET", INDEX_NAME, "Cache-Control: no-cache", NULL, &reply, err) < 0)
        return -1;
    if (reply.status == STATUS_NOT_FOUND) {
        index->condition = xstrdup("If-None-Match: *");
        return 0;
    }
    if (!http_reply_is_success(&reply))
        return store_http_error(store, &reply, err);
    if (*buffer_text(&reply.body) == '<') {
        error_set(err, "the server answered with a web page in place of '" INDEX_NAME "'");
        return error_hint(err, "it may be a login page: check the URL and the credentials");
    }

    const char *version = http_reply_header(&reply, "ETag");

    if (version && !text_starts_with(version, "W/"))
        index->condition = xasprintf("If-Match: %s", version);
    for (char *rest = reply.body.data, *line; (line = strsep(&rest, "\r\n"));)
        if (strchr(line, '/'))
            strlist_add(&index->paths, line);
    return 0;
}

/* Whether the index must change, and its text if so. */
static bool edit_index(const struct file_index *index, const struct strlist *paths, bool are_added,
                       struct buffer *text)
{
    size_t present = 0;

    for (size_t i = 0; i < index->paths.count; i++) {
        if (strlist_has(paths, index->paths.items[i]))
            present++;
        else
            buffer_printf(text, "%s\n", index->paths.items[i]);
    }
    for (size_t i = 0; are_added && i < paths->count; i++)
        buffer_printf(text, "%s\n", paths->items[i]);
    return are_added ? present < paths->count : present > 0;
}

/* It reads the index back, which also catches most races on a server that ignores conditions. */
static int update_index(struct store *store, const struct strlist *paths, bool are_added,
                        struct error *err)
{
    struct random jitter = {(uint64_t)(clock_now_ns() ^ getpid())};

    for (uint64_t attempt = 1; attempt <= INDEX_ATTEMPTS; attempt++) {
        AUTO_FILE_INDEX index = {0};
        AUTO_BUFFER text = {0};
        AUTO_REPLY reply = {0};

        if (read_index(store, &index, err) < 0)
            return -1;
        if (!edit_index(&index, paths, are_added, &text))
            return 0;
        if (ask(store, "PUT", INDEX_NAME, index.condition, &text, &reply, err) < 0)
            return -1;
        if (!http_reply_is_success(&reply) && reply.status != STATUS_PRECONDITION_FAILED)
            return store_http_error(store, &reply, err);
        if (clock_sleep(INDEX_PAUSE_NS + (int64_t)random_below(&jitter, attempt * INDEX_PAUSE_NS),
                        err) < 0)
            return -1;
    }
    return error_set(err, "the server does not keep what is written to '" INDEX_NAME "'");
}

/* A server that will not list a folder leaves the listing empty. */
static int list_folder(struct store *store, const char *folder, struct listing *listing,
                       struct error *err)
{
    AUTO_REPLY reply = {0};

    if (ask(store, "GET", folder, "Cache-Control: no-cache", NULL, &reply, err) < 0)
        return -1;
    if (reply.status == STATUS_TOO_MANY_REQUESTS || reply.status >= STATUS_SERVER_ERROR)
        return store_http_error(store, &reply, err);
    if (!http_reply_is_success(&reply) &&
        ask(store, "PROPFIND", folder, "Depth: 1", NULL, &reply, err) < 0)
        return -1;
    if (http_reply_is_success(&reply))
        listing_read_index(listing, buffer_text(&reply.body), reply.body.length);
    return 0;
}

static int list_commits(struct store *store, struct strlist *commits, struct error *err)
{
    AUTO_LISTING listing = {0};
    AUTO_FILE_INDEX index = {0};

    if (list_folder(store, "", &listing, err) < 0 || read_index(store, &index, err) < 0)
        return -1;
    listing_add_names(&listing, commits);
    for (size_t i = 0; i < index.paths.count; i++)
        strlist_take(commits, xstrndup(index.paths.items[i], strcspn(index.paths.items[i], "/")));
    return 0;
}

static int list_files(struct store *store, const char *commit, struct stored_list *list,
                      struct error *err)
{
    AUTO_FREE char *folder = xasprintf("%s/", commit);
    AUTO_LISTING listing = {0};
    AUTO_FILE_INDEX index = {0};

    if (list_folder(store, folder, &listing, err) < 0)
        return -1;
    stored_list_add_listing(list, &listing, &store->warnings);
    if (list->count == 0 && read_index(store, &index, err) < 0)
        return -1;
    for (size_t i = 0; i < index.paths.count; i++)
        if (text_starts_with(index.paths.items[i], folder))
            stored_list_add_file(list, text_after(index.paths.items[i], folder), -1,
                                 &store->warnings);
    return 0;
}

static int read_file(struct store *store, const char *commit, const char *name, struct buffer *out,
                     struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", commit, name);
    AUTO_REPLY reply = {0};

    if (ask(store, "GET", path, NULL, NULL, &reply, err) < 0)
        return -1;
    if (reply.status == STATUS_NOT_FOUND)
        return error_set_kind(err, ERROR_NOT_FOUND, "'%s' is gone", name);
    if (!http_reply_is_success(&reply))
        return store_http_error(store, &reply, err);
    buffer_add(out, buffer_text(&reply.body), reply.body.length);
    return 0;
}

/* WebDAV makes no folder on its own, and says so with 409 or, in Apache's case, 403. */
static int put_file(struct store *store, const char *folder, const char *path,
                    const struct buffer *content, struct error *err)
{
    AUTO_REPLY reply = {0};

    if (ask(store, "PUT", path, NULL, content, &reply, err) < 0)
        return -1;
    if ((reply.status == STATUS_CONFLICT || reply.status == STATUS_FORBIDDEN ||
         reply.status == STATUS_NOT_FOUND) &&
        (ask(store, "MKCOL", "", NULL, NULL, &reply, err) < 0 ||
         ask(store, "MKCOL", folder, NULL, NULL, &reply, err) < 0 ||
         ask(store, "PUT", path, NULL, content, &reply, err) < 0))
        return -1;
    if (http_reply_is_success(&reply))
        return 0;
    store_http_error(store, &reply, err);
    if (reply.status == STATUS_METHOD_NOT_ALLOWED || reply.status == STATUS_NOT_IMPLEMENTED)
        return error_hint(err, "the server must take PUT; in nginx: 'dav_methods PUT DELETE; "
                               "create_full_put_path on; autoindex on;'");
    return -1;
}

static int write_files(struct store *store, const char *commit, const struct store_file *files,
                       size_t count, struct error *err)
{
    AUTO_FREE char *folder = xasprintf("%s/", commit);
    AUTO_STRLIST paths = {0};
    AUTO_STRLIST listed = {0};
    AUTO_LISTING listing = {0};

    for (size_t i = 0; i < count; i++) {
        strlist_addf(&paths, "%s%s", folder, files[i].name);
        if (put_file(store, folder, paths.items[i], &files[i].content, err) < 0)
            return -1;
    }
    if (list_folder(store, folder, &listing, err) < 0)
        return -1;
    listing_add_names(&listing, &listed);
    return strlist_has(&listed, files[0].name) ? 0 : update_index(store, &paths, true, err);
}

static int remove_files(struct store *store, const char *commit, const struct strlist *names,
                        struct error *err)
{
    AUTO_STRLIST paths = {0};
    AUTO_REPLY reply = {0};

    for (size_t i = 0; i < names->count; i++) {
        strlist_addf(&paths, "%s/%s", commit, names->items[i]);
        if (ask(store, "DELETE", paths.items[i], NULL, NULL, &reply, err) < 0)
            return -1;
        if (!http_reply_is_success(&reply) && reply.status != STATUS_NOT_FOUND)
            return store_http_error(store, &reply, err);
    }
    return update_index(store, &paths, false, err);
}

const struct store_backend http_backend = {
    .prefixes = (const char *const[]){"https://", "http://", NULL},
    .open = open_http,
    .files = &(const struct file_operations){.list_commits = list_commits,
                                             .list = list_files,
                                             .read = read_file,
                                             .write = write_files,
                                             .remove = remove_files},
};
