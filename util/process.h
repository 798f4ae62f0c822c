/*
 * Child processes that cannot outlive us. Each runs under a small supervisor process, which adopts
 * whatever it forks or daemonizes and kills all of it when the handle is freed or we die, even by
 * SIGKILL. Children get our environment without its secrets.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/buffer.h"
#include "util/error.h"
#include "util/proctree.h"
#include "util/strlist.h"
#include "util/units.h"

struct process_spec {
    const char *const *argv;           /* looked up on PATH; ends in NULL */
    const char *script;                /* instead of argv: for /bin/sh -c */
    const char *folder;                /* NULL: ours */
    const struct strlist *environment; /* "NAME=value" sets, a bare "NAME" removes; may be NULL */
    const char *log_path; /* stdout and stderr are appended here; NULL: they are ours */
    bool keep_stdin;      /* else /dev/null */
    bool held;            /* waits before exec until process_resume() */
};

struct process;

int process_start(struct process **process, const struct process_spec *spec, struct error *err);
/* Lets a held process exec, and reports if that fails. */
int process_resume(struct process *process, struct error *err);
/* Kills whatever is left of the process tree, and waits for it. */
void process_free(struct process *process);

pid_t process_pid(const struct process *process);
/* Adds the processes that are in its tree now. */
void process_list_tree(const struct process *process, struct pid_list *list);
/* CPU time of the whole process tree so far, including the processes that have ended. */
int64_t process_tree_cpu_ns(struct process *process);

/* Whether the first process has ended, after waiting up to `timeout_ns` for it. */
bool process_has_ended(struct process *process, int64_t timeout_ns);
/* The same for the whole process tree. */
bool process_tree_has_ended(struct process *process, int64_t timeout_ns);
/* Waits for the first process. Fails on a stop signal, or after `timeout_ns` unless that is 0. */
int process_wait(struct process *process, int64_t timeout_ns, struct error *err);
/* Once it has ended: its exit code, or 128 plus the signal. */
int process_exit_code(const struct process *process);
/* Once it has ended: "exited with code 1", "was killed by signal 11". */
struct short_text process_describe_end(const struct process *process);
/* Signals the whole process tree and waits up to `grace_ns` for it to end. */
void process_stop(struct process *process, int signal_number, int64_t grace_ns);
/* Puts the end of the process's log into an error that is already set. Returns -1. */
int process_attach_log(const struct process *process, struct error *err);

/*
 * Runs it to its end, which must be exit code 0 within `timeout_ns` (0: any time). Its stdout goes
 * to `output` unless that is NULL; the rest goes to the log, and its end into the error.
 */
int process_run(const struct process_spec *spec, int64_t timeout_ns, struct buffer *output,
                struct error *err);
/* The same, but what the command leaves running lives until `*process` is freed. */
int process_run_and_keep(struct process **process, const struct process_spec *spec,
                         int64_t timeout_ns, struct error *err);
