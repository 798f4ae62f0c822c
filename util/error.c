#include "util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_cause(struct error *err, const char *cause)
{
    size_t used = strlen(err->message);

    snprintf(err->message + used, sizeof(err->message) - used, ": %.1900s", cause);
}

PRINTF_LIKE(3, 0)
static void start_error(struct error *err, enum error_kind kind, const char *format,
                        va_list arguments)
{
    struct error fresh = {.kind = kind};

    /* An argument may point into the error that is being replaced. */
    vsnprintf(fresh.message, sizeof(fresh.message), format, arguments);
    *err = fresh;
}

static enum error_kind kind_of_errno(int number)
{
    switch (number) {
    case ENOENT:
    case ESRCH:
        return ERROR_NOT_FOUND;
    case EACCES:
    case EPERM:
        return ERROR_DENIED;
    default:
        return ERROR_FAILED;
    }
}

void error_record(struct error *err, enum error_kind kind, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    start_error(err, kind, format, arguments);
    va_end(arguments);
}

void error_record_errno(struct error *err, const char *format, ...)
{
    int number = errno;
    va_list arguments;

    va_start(arguments, format);
    start_error(err, kind_of_errno(number), format, arguments);
    va_end(arguments);
    append_cause(err, strerror(number));
    if (number == ENOSPC || number == EDQUOT)
        error_record_hint(err, "free some space on that disk, or choose a folder on another");
}

void error_record_attempt(struct error *err, const char *format, ...)
{
    char cause[sizeof(err->message)];
    va_list arguments;

    memcpy(cause, err->message, sizeof(cause));
    va_start(arguments, format);
    vsnprintf(err->message, sizeof(err->message), format, arguments);
    va_end(arguments);
    append_cause(err, cause);
}

void error_record_hint(struct error *err, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(err->hint, sizeof(err->hint), format, arguments);
    va_end(arguments);
}
