/*
 * The words for a result's numbers, findings and verdict. Arguments are parts of the document's
 * cleaned result. Each function gives inline text that lives as long as the document, "" where the
 * result lacks the data.
 */
#pragma once

#include "gate/report/document.h"
#include "util/units.h"

#define OF_THE_SERVICE " of the service"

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
/* 0 if the member is no line number. */
unsigned finding_line_number(const json_t *object, const char *key);
unsigned hunk_first_changed_line(const json_t *hunk);
/* Whether a path, which may be NULL, is relative and never leaves its folder. */
bool path_is_inside(const char *file);

/* "+20%", "×40" for a huge rise, or "?" for NaN. */
struct short_text format_change(double fraction);
/* "2.5%", or for a huge rise "×900". */
struct short_text format_size(double rise);
/* "+17% to +23%", or in amounts where a percentage says nothing. */
const char *format_interval(struct document *document, const json_t *estimate);
/* A cost in the unit of `measured`, or as a share where that is all the result knows. */
const char *format_amount(struct document *document, const json_t *measured, double value);
/* " samples" or " goroutines", where amounts are bare counts. */
const char *format_counted(struct document *document, const json_t *measured);
/* " per request" or OF_THE_SERVICE, to follow amounts. */
const char *format_per(struct document *document, const json_t *measured);
/* A name as code, shortened in the middle if it is very long. */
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
