/*
 * The words for a result's numbers, findings and verdict. Arguments are parts of the document's
 * cleaned result. Each function gives inline text that lives as long as the document, "" where the
 * result lacks the data.
 */
#pragma once

#include "gate/report/document.h"
#include "util/units.h"

/* The words for one type of cost: SUBJECT `verb` 20% `more`. */
struct cost_words {
    const char *types[4];
    const char *noun;
    const char *verb;
    const char *more;
    const char *less;
    enum { COST_FLOW, COST_LEVEL, COST_GROWTH } kind; /* a rate, a level, or a trend */
    const char *meaning;                              /* NULL where it is plain */
    const char *counted;                              /* follows a bare count; may be NULL */
};

struct finding_style {
    const char *name;
    const char *title;
    enum tone tone;
};

/* A finding's own member, else the result's; NULL if neither has it. */
const char *inherited_text(const struct document *document, const json_t *measured,
                           const char *key);
/* Of anything with a `type`: a finding, a measure, a series, the result. Never NULL. */
const struct cost_words *cost_words_of(struct document *document, const json_t *measured);
/* NULL for an unknown kind. */
const struct finding_style *finding_style_of(const json_t *finding);
bool finding_is(const json_t *finding, const char *kind);
bool finding_has_exemption(const json_t *finding, const char *name);
/* Whether a finding's or a callee's function is known not to be the repository's. */
bool is_library_code(const json_t *located);
bool is_plain_command(const struct document *document);
/* "service", or "command" for a plain command. */
const char *format_workload(const struct document *document);
/* "request", or the "run" or "operation" of a command or a load generator. */
const char *format_work_unit(const struct document *document);
/* 0 if the member is no line number. */
unsigned finding_line_number(const json_t *object, const char *key);
unsigned hunk_first_changed_line(const json_t *hunk);
/* Whether a path, which may be NULL, is relative and never leaves its folder. */
bool path_is_inside(const char *file);

/* "+20%", "×400" for a huge rise, or "?" for NaN. */
struct short_text format_change(double fraction);
/* "2.5%", or for a huge rise "×900". */
struct short_text format_size(double rise);
/* Whether a percentage says nothing: for a leak, and for a cost that the baseline hardly has. */
bool estimate_is_absolute(struct document *document, const json_t *estimate);
/* "+17% to +23%", or in amounts for an absolute estimate. */
const char *format_interval(struct document *document, const json_t *estimate);
/* Whether the result knows only shares of the total, and no cost for a fixed amount of work. */
bool is_measured_in_shares(const struct document *document, const json_t *measured);
/*
 * A candidate's cost as it is shown. A result has both sides' shares against the baseline's total,
 * so that they compare; this gives the share of the candidate's own total, which is at most 1.
 */
double candidate_amount(struct document *document, const json_t *measured, double value);
/* The larger of the `baseline` and `candidate` members; NaN without them. */
double largest_amount(const json_t *costs);
/* A cost of the type of `measured`, in the unit that suits `largest`, or else the cost itself. */
const char *format_amount_beside(struct document *document, const json_t *measured, double value,
                                 double largest);
/* The same, in the unit that suits the costs of `measured`. */
const char *format_amount(struct document *document, const json_t *measured, double value);
/* " samples" or " goroutines", where amounts are bare counts. */
const char *format_counted(struct document *document, const json_t *measured);
/* " per request", or " per run" of a plain command, where costs are known in those terms. */
const char *format_per_request(struct document *document, const json_t *measured);
/* The same, or " per round" or " of the service", to follow amounts. */
const char *format_per(struct document *document, const json_t *measured);
/* A name as code, shortened if it is long. */
const char *format_name(struct document *document, const char *name);
/* "src/report.c:41", a permalink if the file is in the repository and the forge is known. */
const char *format_place(struct document *document, const char *file, unsigned line,
                         bool in_repository);
/* The same for anything with a `file` and a `line`. */
const char *format_location(struct document *document, const json_t *located);
const char *format_commit(struct document *document, const char *id);
/* The URL with nothing in it that could end a link; NULL unless it is http or https. */
const char *format_url(struct document *document, const char *url);

/* What a finding is about: a function, a route or the service. */
const char *format_subject(struct document *document, const json_t *finding);
/* "`run_report` costs 20% more CPU per request" */
const char *format_summary(struct document *document, const json_t *finding);
/* "+2.5% on the service's CPU" */
const char *format_service_cost(struct document *document, const json_t *finding);
/* "about 3 cores" */
const char *format_cores(struct document *document, double cores);
/* The summary, its interval and its cost in production, with a full stop. */
const char *format_sentence(struct document *document, const json_t *finding);
/* The trailer that would accept a regression. */
const char *format_trailer(struct document *document, const json_t *finding);

/* "Regression", "Pass" and so on. */
const char *format_verdict(const struct document *document, enum tone *tone);
/* The verdict and the cost in one line. */
const char *format_headline(struct document *document);
/* Which baseline was used: its commit, age and distance. */
const char *format_baseline(struct document *document);
