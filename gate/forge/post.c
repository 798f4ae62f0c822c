/* The order in which a result is published, and what happens when a part of that fails. */
#include <stdio.h>
#include <string.h>

#include "gate/forge/annotations.h"
#include "gate/forge/comment.h"
#include "gate/forge/driver.h"
#include "gate/forge/forge.h"
#include "gate/forge/step.h"
#include "gate/report/report.h"
#include "gate/result/exit_code.h"
#include "util/clock.h"
#include "util/escape.h"
#include "util/log.h"
#include "util/text.h"

/* In bytes, which meets GitHub's limits in characters too. */
enum { DESCRIPTION_LIMIT = 140, SERVICE_LIMIT = 100 };

/* What is to be said, whether the run ended in a verdict or in an error. */
struct message {
    const json_t *result; /* NULL after an error */
    struct comment comment;
    enum commit_state state;
    const char *headline;
};

static void warn_of(const char *what, const struct error *problem)
{
    log_warn("cannot %s: %s", what, problem->message);
}

/* One line of at most `limit` bytes, without secrets, and cut between characters. */
static const char *shorten(struct ci_run *run, const char *text, size_t limit)
{
    static const char ellipsis[] = "...";
    AUTO_BUFFER line = {0};

    escape_add_line(&line, text);
    if (line.length > limit) {
        size_t length = limit - strlen(ellipsis);
        uint32_t code;

        while (!text_decode_utf8(line.data + length, line.length - length, &code))
            length--;
        buffer_set_length(&line, length);
        buffer_add_text(&line, ellipsis);
    }
    return arena_strdup(&run->arena, buffer_text(&line));
}

static bool is_from_this_run(const struct ci_run *run, const json_t *pull)
{
    const json_t *head = json_object_get(pull, "head");

    return text_equal(json_get_text(pull, "state"), "open") &&
           text_equal(json_get_text(head, "sha"), run->head) &&
           text_equal(json_get_text(json_object_get(head, "repo"), "full_name"),
                      run->head_repository) &&
           (!run->head_branch || text_equal(json_get_text(head, "ref"), run->head_branch));
}

/* By what the event says alone: a number in a fork's result could name anyone's pull request. */
static int find_pull_request(struct api *api, struct error *err)
{
    struct ci_run *run = api->run;
    json_auto_t *pulls = json_array();

    if (run->pull_request || !run->head || !run->head_repository || !run->forge->list_pull_requests)
        return 0;
    if (run->forge->list_pull_requests(api, pulls, err) < 0)
        return -1;
    for (size_t i = 0; i < json_array_size(pulls) && !run->pull_request; i++) {
        const json_t *pull = json_array_get(pulls, i);

        if (is_from_this_run(run, pull))
            run->pull_request = json_integer_value(json_object_get(pull, "number"));
    }
    return 0;
}

static int post_comment(struct api *api, const struct comment *comment,
                        enum comment_outcome *outcome, struct error *err)
{
    static const char *const notes[] = {
        [COMMENT_LEFT_OUT] = "Posted no comment",
        [COMMENT_CREATED] = "Posted a comment",
        [COMMENT_UPDATED] = "Updated the comment",
        [COMMENT_OUTDATED] = "Kept a newer run's comment",
        [COMMENT_OVERRULED] = "Kept a newer run's comment and status",
    };

    if (!api->run->pull_request) {
        log_note("No open pull request ends in this commit, so there is no comment");
        return 0;
    }
    if (comment_publish(api, comment, outcome, err) < 0)
        return error_wrap(err, "cannot comment on pull request %lld",
                          (long long)api->run->pull_request);
    log_note("%s on pull request %lld", notes[*outcome], (long long)api->run->pull_request);
    return 0;
}

static void post_status(struct api *api, const struct message *message)
{
    struct ci_run *run = api->run;
    AUTO_FREE char *name = xasprintf("profduel/%s", message->comment.service);
    struct commit_status status = {message->state, name,
                                   shorten(run, message->headline, DESCRIPTION_LIMIT)};
    struct error problem;

    if (run->status_url && run->forge->set_status(api, &status, &problem) < 0)
        warn_of("set the commit status", &problem);
}

/* The log of a job that publishes for another belongs to the default branch, not to the change. */
static enum annotation_mode annotation_mode(const struct ci_run *run,
                                            const struct forge_settings *settings)
{
    if (settings->annotations != ANNOTATIONS_AUTO)
        return settings->annotations;
    return run->forge->shows_log_annotations && run->base_rule != BASE_PRIVILEGED
               ? ANNOTATIONS_LOG
               : ANNOTATIONS_REVIEW;
}

static int post_by_api(struct ci_run *run, const struct message *message,
                       const struct forge_settings *settings, struct error *err)
{
    bool wants_notes = message->result && annotation_mode(run, settings) == ANNOTATIONS_REVIEW;
    enum comment_outcome outcome = COMMENT_LEFT_OUT;
    AUTO_API api = {0};
    struct error problem;

    if (!settings->comment && !settings->commit_status && !wants_notes)
        return 0;
    if (api_init(&api, run, settings->rate_limit_wait_ns, err) < 0)
        return -1;

    int status = settings->comment || wants_notes ? find_pull_request(&api, err) : 0;

    if (status == 0 && settings->comment)
        status = post_comment(&api, &message->comment, &outcome, err);
    if (settings->commit_status && outcome != COMMENT_OVERRULED)
        post_status(&api, message);
    if (status == 0 && wants_notes && run->pull_request && outcome != COMMENT_OUTDATED &&
        outcome != COMMENT_OVERRULED &&
        annotations_post_line_notes(&api, message->result, &problem) < 0)
        warn_of("comment on a line", &problem);
    return status;
}

static int render(const json_t *result, size_t size_limit, struct buffer *out, struct error *err)
{
    return report_render(result, "markdown", &(struct report_style){.size_limit = size_limit}, out,
                         err);
}

static void set_outputs(const char *verdict, const char *headline)
{
    struct error problem;

    if (step_set_output("verdict", verdict, &problem) < 0 ||
        step_set_output("headline", headline, &problem) < 0)
        warn_of("set the step's outputs", &problem);
}

static void post_to_job(const struct ci_run *run, const json_t *result,
                        const struct forge_settings *settings)
{
    size_t room = step_summary_room();
    AUTO_BUFFER summary = {0};
    AUTO_BUFFER commands = {0};
    struct error problem;

    if (room && (render(result, room, &summary, &problem) < 0 ||
                 step_add_summary(buffer_text(&summary), &problem) < 0))
        warn_of("write the job summary", &problem);
    if (annotation_mode(run, settings) == ANNOTATIONS_LOG)
        annotations_add_workflow_commands(&commands, result);
    log_message(LOG_CI_COMMANDS, "%s", buffer_text(&commands));
}

/* As the exit code has it, so that warn-only and --inconclusive hold for the status too. */
static enum commit_state state_of(const json_t *result)
{
    const json_t *code = json_object_get(result, "exit_code");
    bool fails = json_is_integer(code) ? json_integer_value(code) == EXIT_REGRESSION
                                       : text_equal(json_get_text(result, "verdict"), "regression");

    return fails ? STATE_FAILURE : STATE_SUCCESS;
}

int forge_post(const json_t *result, const struct forge_settings *settings, struct error *err)
{
    const char *service = json_get_text(result, "service");
    const char *verdict = json_get_text(result, "verdict");
    int64_t started = json_integer_value(json_object_get(result, "started"));
    AUTO_CI_RUN run = {0};
    AUTO_BUFFER markdown = {0};
    AUTO_FREE char *headline = report_headline(result);

    if (ci_run_detect(&run, err) < 0 ||
        render(result, run.forge->comment_size_limit - COMMENT_MARKER_ROOM, &markdown, err) < 0)
        return -1;
    post_to_job(&run, result, settings);
    set_outputs(verdict, headline);

    bool is_quiet = json_get_text(result, "skipped") ||
                    (settings->quiet_on_pass && text_equal(verdict, "pass"));
    struct message message = {
        .result = result,
        .comment = {.service = shorten(&run, service ? service : "default", SERVICE_LIMIT),
                    .markdown = buffer_text(&markdown),
                    .started = started > 0 ? started : clock_wall_ns() / NS_PER_SECOND,
                    .only_update = is_quiet},
        .state = state_of(result),
        .headline = headline,
    };

    return post_by_api(&run, &message, settings, err);
}

void forge_post_error(const char *service, const struct forge_settings *settings,
                      const struct error *cause)
{
    static const char notice[] =
        "**profduel could not judge the latest commit.** The job's log has the cause.\n";
    AUTO_FREE char *headline = xasprintf("No verdict: %s", cause->message);
    AUTO_CI_RUN run = {0};
    struct error problem;

    /* A cancelled job has usually been replaced by a newer one. */
    if (cause->kind == ERROR_INTERRUPTED || ci_run_detect(&run, &problem) < 0)
        return;

    struct message message = {
        .comment = {.service = shorten(&run, service, SERVICE_LIMIT),
                    .markdown = notice,
                    .started = clock_wall_ns() / NS_PER_SECOND,
                    .only_update = true},
        .state = STATE_ERROR,
        .headline = shorten(&run, headline, sizeof(cause->message)),
    };

    set_outputs("error", message.headline);
    if (step_add_summary(notice, &problem) < 0)
        warn_of("write the job summary", &problem);
    if (post_by_api(&run, &message, settings, &problem) < 0)
        warn_of("report the error", &problem);
}
