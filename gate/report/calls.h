/* The words for findings on calls to dependencies. Arguments are as in format.h. */
#pragma once

#include "gate/report/document.h"

bool finding_is_on_calls(const json_t *finding);
/* "`GET /orders` runs `SELECT … FROM items WHERE id = ?` on `db` 10 times per request" */
const char *format_calls_summary(struct document *document, const json_t *finding);
/* Adds the statement, its calls before and after, their cost, and the query plans. */
void document_add_calls_evidence(struct document *document, const json_t *finding);
/* Adds the fold with each dependency's CPU and calls. */
void document_add_dependencies(struct document *document);
