#include "record/runtime/go_endpoint.h"

#include <stdlib.h>
#include <string.h>

#include "profile/format/format.h"
#include "util/clock.h"
#include "util/http.h"
#include "util/text.h"

#define USUAL_PATH "/debug/pprof"
#define ANSWER_TIMEOUT_NS (15 * NS_PER_SECOND)
#define HTTP_OK 200
#define LONGEST_QUOTE 200

static const struct {
    long status;
    const char *words; /* in the body */
    const char *hint;
} refusals[] = {
    {500, "already in use",
     "Go allows one CPU profile at a time; if a continuous profiler holds it, read that "
     "profiler's store instead"},
    {400, "WriteTimeout", "use windows shorter than the server's WriteTimeout"},
    {404, "",
     "import _ \"net/http/pprof\" in the service, or name the port and path that serve it"},
    {401, "", "put a bearer token in PROFDUEL_PPROF_TOKEN, or a user and password in the URL"},
};

char *go_endpoint_base(const char *url, const char *path)
{
    const char *folder = path ? path : USUAL_PATH;
    const char *given = strstr(url, folder);
    size_t length = given ? (size_t)(given - url) : strlen(url);

    if (strstr(folder, "://"))
        length = 0;
    while (length && url[length - 1] == '/')
        length--;
    return xasprintf("%s%.*s%s%s%s", length && !strstr(url, "://") ? "http://" : "", (int)length,
                     url, length && *folder != '/' ? "/" : "", folder,
                     text_ends_with(folder, "/") ? "" : "/");
}

static int explain_refusal(const struct http_reply *reply, struct error *err)
{
    const char *body = buffer_text(&reply->body);

    error_set(err, "status %ld: %.*s", reply->status,
              (int)MIN_OF(strcspn(body, "\r\n"), LONGEST_QUOTE), body);
    for (size_t i = 0; i < ARRAY_LEN(refusals); i++)
        if (reply->status == refusals[i].status && strstr(body, refusals[i].words))
            return error_hint(err, "%s", refusals[i].hint);
    return -1;
}

int go_endpoint_fetch(struct profile **profile, const char *base, const char *resource,
                      int64_t wait_ns, struct error *err)
{
    AUTO_FREE char *url = xasprintf("%s%s", base, resource);
    /* A secret by its name already, and secret_from_environment() is not for threads. */
    const char *token = getenv("PROFDUEL_PPROF_TOKEN");
    AUTO_STRLIST headers = {0};
    /* A second attempt would describe another stretch of time. */
    struct http_request request = {.url = url,
                                   .headers = &headers,
                                   .timeout_ns = wait_ns + ANSWER_TIMEOUT_NS,
                                   .attempts = 1,
                                   .no_proxy = true};
    struct http_reply reply = {0};

    if (token && *token)
        strlist_addf(&headers, "Authorization: Bearer %s", token);

    int status = http_send(&request, &reply, err);

    if (status == 0) {
        status = reply.status == HTTP_OK
                     ? profile_parse(profile, buffer_text(&reply.body), reply.body.length, err)
                     : explain_refusal(&reply, err);
        if (status < 0)
            error_wrap(err, "no profile from %s", url);
    }
    http_reply_release(&reply);
    return status;
}
