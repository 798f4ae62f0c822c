/*
 * S3-compatible storage: s3://BUCKET/PREFIX, with keys PREFIX/SERVICE/COMMIT/FILE. libcurl before
 * 8.3 signs a URL as it is given, so queries are written sorted and fully encoded.
 */
#include <stdlib.h>
#include <string.h>

#include "gate/baseline/file_name.h"
#include "gate/baseline/http_common.h"
#include "gate/baseline/listing.h"
#include "util/digest.h"
#include "util/secret.h"
#include "util/text.h"

enum { MOST_PAGES = 10000 };

struct s3 {
    char *bucket_path; /* "/BUCKET", or "" where the host names it */
    char *prefix;      /* "PREFIX/SERVICE/" */
    char *signature;   /* for libcurl */
};

static const char *first_set(const char *configured, const char *variable, const char *other)
{
    const char *const values[] = {configured, getenv(variable), getenv(other)};

    for (size_t i = 0; i < ARRAY_LEN(values); i++)
        if (values[i] && *values[i])
            return values[i];
    return NULL;
}

static int open_s3(struct store *store, const char *location, struct error *err)
{
    struct s3 *s3 = store->state = xcalloc(1, sizeof(*s3));
    const char *path = location + strlen("s3://");
    AUTO_FREE char *bucket = xstrndup(path, strcspn(path, "/"));
    const char *prefix = path + strlen(bucket) + strspn(path + strlen(bucket), "/");
    const char *named = first_set(store->access->region, "AWS_REGION", "AWS_DEFAULT_REGION");
    const char *region = named ? named : "us-east-1";
    const char *endpoint =
        first_set(store->access->endpoint, "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
    /* AWS's wildcard certificate does not cover a bucket with a dot in the host name. */
    bool is_in_host = !endpoint && !strchr(bucket, '.');
    AUTO_FREE char *aws = xasprintf("https://%s%ss3.%s.amazonaws.com", is_in_host ? bucket : "",
                                    is_in_host ? "." : "", region);

    if (!*bucket || strpbrk(bucket, ":@?#% "))
        return error_set(err, "expected s3://BUCKET or s3://BUCKET/PREFIX");
    s3->bucket_path = is_in_host ? xstrdup("") : xasprintf("/%s", bucket);
    s3->prefix = xasprintf("%s%s%s/", prefix, !*prefix || text_ends_with(prefix, "/") ? "" : "/",
                           store->service_key);
    s3->signature = xasprintf("aws:amz:%s:s3", region);
    return store_http_set_root(store, endpoint ? endpoint : aws, err);
}

static void close_s3(struct store *store)
{
    struct s3 *s3 = store->state;

    free(s3->bucket_path);
    free(s3->prefix);
    free(s3->signature);
    free(s3);
}

static int explain_refusal(struct store *store, const struct http_reply *reply, struct error *err)
{
    const char *region = http_reply_header(reply, "x-amz-bucket-region");

    store_http_error(store, reply, err);
    if (strstr(buffer_text(&reply->body), "<Code>NoSuchKey<"))
        err->kind = ERROR_NOT_FOUND;
    if (err->kind == ERROR_DENIED)
        return error_hint(err, "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (and "
                               "AWS_SESSION_TOKEN) to a key that may list the bucket and use it");
    if (region)
        return error_hint(err, "the bucket is in '%s': set 'region' under 'store'", region);
    return -1;
}

static int call(struct store *store, const char *method, const char *url, const struct buffer *body,
                struct http_reply *reply, struct error *err)
{
    const struct s3 *s3 = store->state;
    const char *key = secret_from_environment("AWS_ACCESS_KEY_ID");
    const char *session = secret_from_environment("AWS_SESSION_TOKEN");
    AUTO_STRLIST headers = {0};
    struct http_request request = {.method = method,
                                   .url = url,
                                   .headers = &headers,
                                   .body = body ? body->data : NULL,
                                   .body_size = body ? body->length : 0,
                                   .user = key,
                                   .password = secret_from_environment("AWS_SECRET_ACCESS_KEY"),
                                   .aws_sigv4 = key ? s3->signature : NULL};

    strlist_addf(&headers, "x-amz-content-sha256: %s",
                 digest_sha256(body ? body->data : "", request.body_size).hex);
    if (session)
        strlist_addf(&headers, "x-amz-security-token: %s", session);
    if (body)
        strlist_add(&headers, "Content-Type: application/octet-stream");
    if (store_http_send(store, &request, reply, err) < 0)
        return -1;
    return http_reply_is_success(reply) ? 0 : explain_refusal(store, reply, err);
}

static int call_on_file(struct store *store, const char *method, const char *commit,
                        const char *name, const struct buffer *body, struct http_reply *reply,
                        struct error *err)
{
    const struct s3 *s3 = store->state;
    AUTO_BUFFER url = {0};

    buffer_printf(&url, "%s/", s3->bucket_path);
    text_add_url_encoded(&url, s3->prefix, "/");
    buffer_printf(&url, "%s/%s", commit, name);
    return call(store, method, url.data, body, reply, err);
}

/* Lists one level under the service's prefix and `folder`. */
static int list_keys(struct store *store, const char *folder, struct listing *listing,
                     struct error *err)
{
    const struct s3 *s3 = store->state;
    AUTO_FREE char *prefix = xasprintf("%s%s", s3->prefix, folder);

    for (int page = 0; page < MOST_PAGES; page++) {
        const char *token = listing->next_page;
        AUTO_BUFFER url = {0};
        AUTO_REPLY reply = {0};

        buffer_printf(&url, "%s?", *s3->bucket_path ? s3->bucket_path : "/");
        if (token) {
            buffer_add_text(&url, "continuation-token=");
            text_add_url_encoded(&url, token, "");
            buffer_add_char(&url, '&');
        }
        buffer_add_text(&url, "delimiter=%2F&list-type=2&max-keys=1000&prefix=");
        text_add_url_encoded(&url, prefix, "");
        if (call(store, "GET", url.data, NULL, &reply, err) < 0 ||
            listing_read_s3(listing, buffer_text(&reply.body), reply.body.length, err) < 0)
            return -1;
        if (!listing->next_page)
            return 0;
        if (text_equal(token, listing->next_page))
            break;
    }
    return error_set(err, "the server's listing does not end");
}

static int list_commits(struct store *store, struct strlist *commits, struct error *err)
{
    AUTO_LISTING listing = {0};

    if (list_keys(store, "", &listing, err) < 0)
        return -1;
    listing_add_names(&listing, commits);
    return 0;
}

static int list_files(struct store *store, const char *commit, struct stored_list *list,
                      struct error *err)
{
    AUTO_FREE char *folder = xasprintf("%s/", commit);
    AUTO_LISTING listing = {0};

    if (list_keys(store, folder, &listing, err) < 0)
        return -1;
    stored_list_add_listing(list, &listing, &store->warnings);
    return 0;
}

static int read_file(struct store *store, const char *commit, const char *name, struct buffer *out,
                     struct error *err)
{
    AUTO_REPLY reply = {0};

    if (call_on_file(store, "GET", commit, name, NULL, &reply, err) < 0)
        return -1;
    buffer_add(out, buffer_text(&reply.body), reply.body.length);
    return 0;
}

static int write_files(struct store *store, const char *commit, const struct store_file *files,
                       size_t count, struct error *err)
{
    AUTO_REPLY reply = {0};

    for (size_t i = 0; i < count; i++)
        if (call_on_file(store, "PUT", commit, files[i].name, &files[i].content, &reply, err) < 0)
            return -1;
    return 0;
}

static int remove_files(struct store *store, const char *commit, const struct strlist *names,
                        struct error *err)
{
    AUTO_REPLY reply = {0};

    for (size_t i = 0; i < names->count; i++)
        if (call_on_file(store, "DELETE", commit, names->items[i], NULL, &reply, err) < 0 &&
            err->kind != ERROR_NOT_FOUND)
            return -1;
    return 0;
}

const struct store_backend s3_backend = {
    .prefixes = (const char *const[]){"s3://", NULL},
    .open = open_s3,
    .close = close_s3,
    .files = &(const struct file_operations){.list_commits = list_commits,
                                             .list = list_files,
                                             .read = read_file,
                                             .write = write_files,
                                             .remove = remove_files},
};
