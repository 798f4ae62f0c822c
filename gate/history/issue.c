#include "gate/history/issue.h"

#include "gate/forge/comment.h"
#include "gate/forge/driver.h"
#include "gate/history/wording.h"
#include "gate/report/renderers.h"
#include "util/log.h"
#include "util/text.h"

enum { MOST_PAGES = 40 };

static const struct issue_api {
    const char *forge;
    const char *open_query;
    const char *body_key, *number_key;
    const char *extra_members; /* of a new issue, as JSON */
    const char *closing_members;
} issue_apis[] = {
    {"github", "state=open&labels=profduel&per_page=100", "body", "number",
     "{\"labels\": [\"profduel\"]}", "{\"state\": \"closed\"}"},
    {"gitlab", "state=opened&labels=profduel&per_page=100", "description", "iid",
     "{\"labels\": \"profduel\"}", "{\"state_event\": \"close\"}"},
    /* Gitea takes labels only by their numbers. */
    {"gitea", "state=open&type=issues&limit=50", "body", "number", "{}", "{\"state\": \"closed\"}"},
};

/* Leaves `*number` 0 if there is none. */
static int find_open(struct api *api, const struct issue_api *issues, const char *marker,
                     json_int_t *number, struct error *err)
{
    for (int page = 1; page <= MOST_PAGES; page++) {
        AUTO_FREE char *url =
            xasprintf("%s?%s&page=%d", api_url(api, "/issues"), issues->open_query, page);
        json_auto_t *list = NULL;
        json_t *issue = NULL;
        size_t index = 0;

        if (api_call(api, "GET", url, NULL, &list, err) < 0)
            return -1;
        json_array_foreach (list, index, issue) {
            const char *body = json_get_text(issue, issues->body_key);

            if (body && text_starts_with(body, marker) && api_is_own(api, issue)) {
                *number = json_integer_value(json_object_get(issue, issues->number_key));
                return 0;
            }
        }
        if (json_array_size(list) == 0)
            return 0;
    }
    return error_set(err, "the list of open issues has over %d pages", MOST_PAGES);
}

static bool has_regression(const json_t *history)
{
    json_t *change = NULL;
    size_t index = 0;

    json_array_foreach (json_object_get(history, "changes"), index, change)
        if (json_get_flag(change, "regression"))
            return true;
    return false;
}

static void add_marker(struct buffer *body, const json_t *history)
{
    static const char *const keys[] = {"service", "type", "where"};

    buffer_add_text(body, "<!-- profduel history");
    for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
        if (json_get_text(history, keys[i])) {
            buffer_printf(body, " %s=", keys[i]);
            text_add_url_encoded(body, json_get_text(history, keys[i]), "");
        }
    }
    buffer_add_text(body, " -->");
}

/* Lists as many of the largest changes as the forge takes. */
static void add_report(struct buffer *body, const json_t *history, size_t size_limit)
{
    size_t start = body->length;

    for (size_t most = HISTORY_LISTED_CHANGES;; most = most * 2 / 3) {
        AUTO_DOCUMENT document = {0};
        AUTO_BUFFER markdown = {0};

        document_init(&document, history);
        history_add_all(&document, most);
        markdown_add_rows(&document, &markdown);
        buffer_set_length(body, start);
        buffer_add_text(body, "\n\n");
        comment_add_text(body, markdown.data);
        if (body->length <= size_limit || most == 0)
            return;
    }
}

static void put_title(json_t *payload, const json_t *history)
{
    json_auto_t *clean = sanitize_json(history);
    const char *where = json_get_text(clean, "where");
    AUTO_FREE char *title =
        xasprintf("Production regressions in %.80s (%.40s%s%.80s)", json_get_text(clean, "service"),
                  json_get_text(clean, "type"), where ? ", " : "", where ? where : "");

    json_put_text(payload, "title", title);
}

static int update(struct api *api, const struct issue_api *issues, const json_t *history,
                  struct error *err)
{
    AUTO_BUFFER body = {0};
    json_int_t number = 0;

    add_marker(&body, history);
    if (api_identify(api, err) < 0 || find_open(api, issues, body.data, &number, err) < 0)
        return -1;
    if (number == 0 && !text_equal(json_get_text(history, "verdict"), "regression"))
        return 0;

    bool stays_open = has_regression(history);
    json_auto_t *payload = json_loads(number == 0  ? issues->extra_members
                                      : stays_open ? "{}"
                                                   : issues->closing_members,
                                      0, NULL);

    add_report(&body, history, api->run->forge->comment_size_limit);
    json_put_text(payload, issues->body_key, body.data);
    if (number == 0) {
        put_title(payload, history);
        log_note("Opening an issue");
        return api_call(api, "POST", api_url(api, "/issues"), payload, NULL, err);
    }
    log_note("%s issue %lld", stays_open ? "Updating" : "Closing", (long long)number);

    AUTO_FREE char *url = xasprintf("%s/%lld", api_url(api, "/issues"), (long long)number);

    return api_call(api, api->run->forge->edit_method, url, payload, NULL, err);
}

int history_issue_update(const json_t *history, const struct forge_settings *settings,
                         struct error *err)
{
    AUTO_CI_RUN run = {0};
    AUTO_API api = {0};

    /* Too little data says nothing of the regressions that the issue lists. */
    if (text_equal(json_get_text(history, "verdict"), "inconclusive"))
        return 0;
    if (ci_run_detect(&run, err) == 0 &&
        api_init(&api, &run, settings->rate_limit_wait_ns, err) == 0) {
        const struct issue_api *issues = issue_apis;

        while (issues + 1 < issue_apis + ARRAY_LEN(issue_apis) &&
               !text_equal(issues->forge, run.forge->name))
            issues++;
        if (update(&api, issues, history, err) == 0)
            return 0;
    }
    if (err->kind == ERROR_DENIED)
        error_record_hint(err, "the token must write issues: 'issues: write' on GitHub, and the "
                               "'api' scope on GitLab");
    return error_wrap(err, "cannot keep the history's issue up to date");
}
