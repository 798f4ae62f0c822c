/*
 * SQL statements without their values, so that the calls of one place in the code count together
 * and no data reaches a report. This is a lexer only, and takes any bytes.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/buffer.h"

enum sql_dialect { SQL_POSTGRES, SQL_MYSQL };

/* A longer normalised statement is cut, and ends in "…". */
enum { SQL_LONGEST_STATEMENT = 8192 };

/*
 * Appends the statement with "?" for each literal and parameter, and one item for a list of like
 * ones. Comments go, and white space becomes one space. The result is valid UTF-8.
 */
void sql_normalize(struct buffer *out, const char *sql, size_t size, enum sql_dialect dialect);

/* These take a normalised statement. */

/* Whether it is one statement that reads or writes rows, and so has a query plan. */
bool sql_has_plan(const char *statement);
/* Whether it only manages the session, a transaction or a cursor. */
bool sql_is_control(const char *statement);
/* Appends its verb and first table in lower case, such as "select items". */
void sql_add_subject(struct buffer *out, const char *statement);

/* The highest $N in a PostgreSQL statement as it was sent. */
size_t sql_count_parameters(const char *sql, size_t size);
