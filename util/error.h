/*
 * The one error convention: a function that can fail returns 0 or -1 and fills its last argument.
 * The failing site states the fact, callers add what they were attempting, and gate/ prints it
 * once. An error owns no memory; text that does not fit is cut.
 */
#pragma once

#include "util/macros.h"

/* A failure has a kind of its own only where a caller acts on it. */
enum error_kind {
    ERROR_FAILED,
    ERROR_NOT_FOUND,
    ERROR_DENIED,
    ERROR_CONFLICT,
    ERROR_UNREACHABLE,
    ERROR_INTERRUPTED,
    ERROR_PROFILER_CRASHED,
};

struct error {
    enum error_kind kind;
    char message[2048]; /* "outermost attempt: ...: root cause" */
    char hint[1024];    /* the way out, or "" */
    char output[2048];  /* the end of a child process's output, or "" */
};

void error_record(struct error *err, enum error_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
void error_record_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_record_attempt(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_record_hint(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Visible to the static analyser, which cannot follow a variadic function. */
static inline int error_result(void)
{
    return -1;
}

/* Each of these gives -1, for `return error_set(err, ...);`. */
#define error_set(err, ...) (error_record(err, ERROR_FAILED, __VA_ARGS__), error_result())
#define error_set_kind(err, kind, ...) (error_record(err, kind, __VA_ARGS__), error_result())
/* Appends errno's text, and takes the kind from it. */
#define error_errno(err, ...) (error_record_errno(err, __VA_ARGS__), error_result())
/* Puts what the caller was attempting in front, and keeps the kind, hint and output. */
#define error_wrap(err, ...) (error_record_attempt(err, __VA_ARGS__), error_result())
/* Adds the way out to an error that is already set. */
#define error_hint(err, ...) (error_record_hint(err, __VA_ARGS__), error_result())
