#include <stdio.h>
#include <string.h>

#include "cli/baseline/session.h"
#include "cli/console.h"
#include "cli/history/service_links.h"
#include "cli/report_print.h"
#include "gate/history/history.h"
#include "gate/history/issue.h"
#include "gate/history/page.h"
#include "gate/history/wording.h"
#include "gate/report/renderers.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

enum history_format { HISTORY_TEXT, HISTORY_JSON, HISTORY_MARKDOWN, HISTORY_HTML };

static const char *const format_names[] = {"text", "json", "markdown", "html", NULL};
static const char *const file_names[] = {NULL, "history.json", "history.md", "history.html"};

struct history_options {
    struct store_flags store;
    const char *type;
    struct strlist where;
    int64_t since_ns;
    int64_t new_within_ns;
    double tolerance;
    double floor;
    struct service_links links;
    enum history_format format;
    const char *out;
    bool post;
};

#define FIELD(name) offsetof(struct history_options, name)

static const struct option history_rows[] = {
    {.type = OPTION_GROUP, .offset = FIELD(store), .children = store_flag_rows},
    {.name = "type",
     .type = OPTION_TEXT,
     .offset = FIELD(type),
     .placeholder = "TYPE",
     .fallback = "cpu",
     .help = "What to follow: cpu, alloc, heap, waiting, or a sample type of the profiles",
     .example = "alloc"},
    {.name = "where",
     .type = OPTION_MAP,
     .offset = FIELD(where),
     .placeholder = "LABEL=VALUE",
     .help = "Keep only samples with this label; the value may hold * and ?",
     .example = "endpoint=/search"},
    {.name = "since",
     .type = OPTION_DURATION,
     .offset = FIELD(since_ns),
     .placeholder = "TIME",
     .help = "Read only this far back, instead of all that is stored",
     .example = "30d"},
    {.name = "new-within",
     .type = OPTION_DURATION,
     .offset = FIELD(new_within_ns),
     .placeholder = "TIME",
     .help = "List a regression that began longer ago than this, but do not exit 1 for it",
     .example = "7d"},
    {.name = "tolerance",
     .type = OPTION_PERCENT,
     .offset = FIELD(tolerance),
     .placeholder = "PERCENT",
     .fallback = "3%",
     .help = "Leave out a change of less than this part of a function's own cost",
     .example = "10%"},
    {.name = "floor",
     .type = OPTION_PERCENT,
     .offset = FIELD(floor),
     .placeholder = "PERCENT",
     .fallback = "0.1%",
     .help = "Leave out a change of less than this part of the service's cost",
     .example = "1%"},
    {.type = OPTION_GROUP, .offset = FIELD(links), .children = service_link_flags},
    {.name = "format",
     .type = OPTION_CHOICE,
     .offset = FIELD(format),
     .placeholder = "FORMAT",
     .fallback = "text",
     .choices = format_names,
     .help = "What goes to stdout",
     .example = "json"},
    {.name = "out",
     .type = OPTION_TEXT,
     .offset = FIELD(out),
     .placeholder = "DIR",
     .help = "Also write history.json, history.md and history.html into this folder",
     .example = "profduel-history"},
    {.name = "post",
     .type = OPTION_FLAG,
     .offset = FIELD(post),
     .help = "In CI, keep one issue up to date with the regressions"},
    {0},
};

static void render(const json_t *history, enum history_format format, struct buffer *out)
{
    AUTO_DOCUMENT document = {0};

    document_init(&document, history);
    if (format == HISTORY_JSON) {
        json_auto_t *redacted = redact_json(history);

        escape_add_json(out, redacted);
    } else if (format == HISTORY_HTML) {
        history_page_render(&document, out);
    } else if (format == HISTORY_MARKDOWN) {
        history_add_all(&document, HISTORY_LISTED_CHANGES);
        markdown_add_rows(&document, out);
    } else {
        struct report_style style = report_style_of(&(struct report_options){0});

        history_add_all(&document, HISTORY_LISTED_CHANGES);
        terminal_add_rows(&document, &style, out);
    }
}

static int save(const json_t *history, const char *folder, struct error *err)
{
    for (enum history_format format = HISTORY_JSON; format <= HISTORY_HTML; format++) {
        AUTO_FREE char *path = path_join(folder, file_names[format]);
        AUTO_BUFFER report = {0};

        render(history, format, &report);
        if (file_write(path, report.data, report.length, err) < 0)
            return -1;
    }
    return 0;
}

static int64_t time_ago(int64_t duration_ns)
{
    return duration_ns ? MAX_OF(clock_wall_ns() - duration_ns, 1) : 0;
}

static int find(const struct history_options *options, struct store_session *session,
                json_t **history, struct error *err)
{
    struct store_settings *access = &session->config->baseline.access;
    const struct policy_settings *policy = &session->config->policy;
    struct history_query query = {
        .store = session->store,
        .repo = session->place.repo,
        .service = session->place.service,
        .config_path = options->store.config,
        .selection = {options->type, options->where, .ignore = policy->ignore,
                      .renames = policy->renames},
        .since_ns = time_ago(options->since_ns),
        .new_since_ns = time_ago(options->new_within_ns),
        .tolerance = options->tolerance,
        .floor = options->floor,
        .prometheus_url = options->links.prometheus,
        .rate_query = options->links.rate_query,
        .trace_url = options->links.trace_url,
        .wants_flames = options->out || options->format == HISTORY_HTML,
    };

    /* A baseline takes only a deploy's last hour from Pyroscope or Parca. A history takes all. */
    access->lookback_ns = options->since_ns ? options->since_ns : access->lookback_ns;
    access->span_ns = access->lookback_ns;
    return history_find(&query, history, err);
}

static int run_history(struct invocation *call, struct error *err)
{
    const struct history_options *options = call->options;
    AUTO_STORE_SESSION session = {0};
    AUTO_BUFFER report = {0};
    json_auto_t *history = NULL;

    if (!options->links.prometheus != !options->links.rate_query) {
        error_set(err, "--prometheus and --rate-query go together");
        return error_hint(err,
                          "a query is such as 'sum by (route) (rate(http_requests_total[5m]))'");
    }
    if ((options->out && folder_make(options->out, err) < 0) ||
        store_session_open(&session, &options->store, err) < 0 ||
        find(options, &session, &history, err) < 0)
        return -1;
    render(history, options->format, &report);
    console_end_progress();
    fputs(buffer_text(&report), stdout);
    if ((options->out && save(history, options->out, err) < 0) ||
        (options->post && history_issue_update(history, &session.config->forge, err) < 0))
        return -1;

    const char *verdict = json_get_text(history, "verdict");

    call->exit_code = text_equal(verdict, "regression") ? EXIT_REGRESSION
                      : text_equal(verdict, "pass")     ? EXIT_PASS
                                                        : EXIT_INCONCLUSIVE;
    return 0;
}

const struct command history_command = {
    .name = "history",
    .summary = "Find what got more expensive in production, and with which deploy",
    .description = "Follows each function through the stored baselines, and reports steps and slow "
                   "drift. Exits 1 on a new regression, and 3 with too few profiles.",
    .example = "profduel history --since 30d --new-within 7d",
    .options = history_rows,
    .options_size = sizeof(struct history_options),
    .run = run_history,
};
