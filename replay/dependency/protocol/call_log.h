/*
 * The calls that one process made to one dependency, each under the period in which it began. A
 * period is one replayed request, or a pause between them. The functions may be called from any
 * thread; the fields may be read once no connection writes to the log.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/intern.h"
#include "util/strlist.h"

enum { CALL_LOG_MOST_CALLS = 2000000, CALL_LOG_MOST_STATEMENTS = 20000 };

/* Calls in this period are dropped. A new log is in it. */
#define PERIOD_NONE UINT32_MAX
#define CALL_NONE SIZE_MAX

/* Statements that stand for something other than a command. */
#define STATEMENT_CONNECT "(new connection)"
#define STATEMENT_ROUND_TRIP "(round trip)"
#define STATEMENT_PING "(ping)"

struct call {
    uint32_t period;
    uint32_t statement;
    uint64_t rows;
    uint64_t bytes;      /* in both directions */
    int64_t duration_ns; /* 0 while there is no answer */
};

struct call_log {
    pthread_mutex_t lock;
    uint32_t period;
    struct call *calls;
    size_t count;
    size_t capacity;
    struct intern_table statements;
    /* By statement: one text as it was sent, or "". It holds values, so it is never written out. */
    struct strlist examples;
    struct strlist warnings; /* each continues "the dependency ..." */
};

struct call_log *call_log_new(void);
void call_log_free(struct call_log *log);

void call_log_set_period(struct call_log *log, uint32_t period);
/* Gives the call's number, or CALL_NONE if it is not kept. `example` may be NULL. */
size_t call_log_begin(struct call_log *log, const char *statement, const char *example);
void call_log_end(struct call_log *log, size_t number, uint64_t rows, uint64_t bytes,
                  int64_t duration_ns);
void call_log_warn(struct call_log *log, const char *warning);
