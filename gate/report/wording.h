/*
 * The words for a result's numbers, findings and verdict. Arguments are parts of the story's
 * cleaned result. Each function gives a phrase that lives as long as the story, "" where the
 * result does not tell.
 */
#pragma once

#include "gate/report/story.h"
#include "util/units.h"

#define OF_THE_SERVICE " of the service"

/* How one type of cost is spoken of: SUBJECT `verb` 20% `more`. */
struct cost_words {
    const char *types[4];
    const char *noun;
    const char *verb;
    const char *more;
    const char *less;
    enum { COST_FLOW, COST_LEVEL, COST_GROWTH } nature; /* spent, reached, or piling up */
    const char *meaning;                                /* NULL where it is plain */
    const char *counted;                                /* follows a bare count; may be NULL */
};

struct finding_kind {
    const char *name;
    const char *title;
    enum tone tone;
};

/* Of anything with a `type`: a finding, a measure, a series, the result. Never NULL. */
const struct cost_words *wording_cost(struct story *story, const json_t *measured);
/* NULL for an unknown kind. */
const struct finding_kind *wording_kind(const json_t *finding);
bool finding_is(const json_t *finding, const char *kind);
/* 0 if the member is no line number. */
unsigned wording_line_number(const json_t *object, const char *key);
unsigned hunk_first_changed_line(const json_t *hunk);
/* Whether a path, which may be NULL, is relative and never leaves its folder. */
bool path_is_inside(const char *file);

/* "+20%", "×40" for a huge rise, or "?" for NaN. */
struct short_text wording_change(double fraction);
/* "2.5%", or for a huge rise "×900". */
struct short_text wording_size(double rise);
/* "+17% to +23%", or in amounts where a percentage says nothing. */
const char *wording_interval(struct story *story, const json_t *estimate);
/* A cost in the unit of `measured`, or as a share where that is all the result knows. */
const char *wording_amount(struct story *story, const json_t *measured, double value);
/* " samples" or " goroutines", where amounts are bare counts. */
const char *wording_counted(struct story *story, const json_t *measured);
/* " per request" or OF_THE_SERVICE, to follow amounts. */
const char *wording_per(struct story *story, const json_t *measured);
/* A name as code, shortened in the middle if it is very long. */
const char *wording_name(struct story *story, const char *name);
/* "src/report.c:41", a permalink if the file is in the repository and the forge is known. */
const char *wording_place(struct story *story, const char *file, unsigned line, bool in_repository);
/* The same for anything with a `file` and a `line`. */
const char *wording_location(struct story *story, const json_t *located);
const char *wording_commit(struct story *story, const char *id);
/* The URL with nothing in it that could end a link; NULL unless it is http or https. */
const char *wording_url(struct story *story, const char *url);

/* Whom a finding is about: a function, a route or the service. */
const char *wording_subject(struct story *story, const json_t *finding);
/* "`run_report` costs 20% more CPU per request" */
const char *wording_claim(struct story *story, const json_t *finding);
/* "+2.5% on the service's CPU" */
const char *wording_service_cost(struct story *story, const json_t *finding);
/* "about 3 cores" */
const char *wording_cores(struct story *story, double cores);
/* The claim, its interval and its cost in production, with a full stop. */
const char *wording_sentence(struct story *story, const json_t *finding);
/* The trailer that would accept a regression. */
const char *wording_trailer(struct story *story, const json_t *finding);

/* "Regression", "Pass" and so on. */
const char *wording_verdict(const struct story *story, enum tone *tone);
/* The verdict and the cost in one line. */
const char *wording_headline(struct story *story);
/* Which baseline was used: its commit, age and distance. */
const char *wording_baseline(struct story *story);
