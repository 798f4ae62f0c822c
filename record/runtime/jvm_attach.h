/* HotSpot's attach protocol: what jcmd does, without needing a JDK or the second JVM's start. */
#pragma once

#include <sys/types.h>

#include "util/buffer.h"
#include "util/error.h"

/* Runs a diagnostic command, such as "JFR.start", and appends what it printed. */
int jvm_command(pid_t pid, const char *command, struct buffer *output, struct error *err);
/* Our path to the JVM's attach socket, which outlasts a JVM that is killed. The caller frees it. */
char *jvm_socket_path(pid_t pid);
