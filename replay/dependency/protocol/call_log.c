#include "replay/dependency/protocol/call_log.h"

#include <stdlib.h>

struct call_log *call_log_new(void)
{
    struct call_log *log = xcalloc(1, sizeof(*log));

    pthread_mutex_init(&log->lock, NULL);
    log->period = PERIOD_NONE;
    return log;
}

void call_log_free(struct call_log *log)
{
    if (!log)
        return;
    pthread_mutex_destroy(&log->lock);
    free(log->calls);
    intern_release(&log->statements);
    strlist_release(&log->examples);
    strlist_release(&log->warnings);
    free(log);
}

void call_log_set_period(struct call_log *log, uint32_t period)
{
    pthread_mutex_lock(&log->lock);
    log->period = period;
    pthread_mutex_unlock(&log->lock);
}

static size_t add_call(struct call_log *log, const char *statement, const char *example)
{
    uint32_t number = intern_find_text(&log->statements, statement);

    if (log->count >= CALL_LOG_MOST_CALLS ||
        (number == INTERN_ABSENT && log->statements.count >= CALL_LOG_MOST_STATEMENTS)) {
        strlist_addf_once(&log->warnings,
                          "got over %d calls or %d different statements, and the rest are not "
                          "counted",
                          CALL_LOG_MOST_CALLS, CALL_LOG_MOST_STATEMENTS);
        return CALL_NONE;
    }
    if (number == INTERN_ABSENT) {
        number = intern_add_text(&log->statements, statement);
        strlist_add(&log->examples, example ? example : "");
    }
    *ARRAY_PUSH(log->calls, log->count, log->capacity) =
        (struct call){.period = log->period, .statement = number};
    return log->count - 1;
}

size_t call_log_begin(struct call_log *log, const char *statement, const char *example)
{
    pthread_mutex_lock(&log->lock);

    size_t number = log->period == PERIOD_NONE ? CALL_NONE : add_call(log, statement, example);

    pthread_mutex_unlock(&log->lock);
    return number;
}

void call_log_end(struct call_log *log, size_t number, uint64_t rows, uint64_t bytes,
                  int64_t duration_ns)
{
    if (number == CALL_NONE)
        return;
    pthread_mutex_lock(&log->lock);
    log->calls[number].rows = rows;
    log->calls[number].bytes = bytes;
    log->calls[number].duration_ns = duration_ns;
    pthread_mutex_unlock(&log->lock);
}

void call_log_warn(struct call_log *log, const char *warning)
{
    pthread_mutex_lock(&log->lock);
    strlist_addf_once(&log->warnings, "%s", warning);
    pthread_mutex_unlock(&log->lock);
}
