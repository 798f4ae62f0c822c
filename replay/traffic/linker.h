/*
 * Finds the links in a stream of requests, and the session that each request belongs to.
 *
 * A value is linked to the response in which it first appears; one that a request had first is the
 * client's own. Where the capture has no responses, an id that turns up just after its collection
 * got a POST, and a credential that turns up just after a login, are taken to come from those.
 * Memory is bounded: a value is forgotten after a quarter of a million others, unless it is in use.
 */
#pragma once

#include "replay/traffic/link_rule.h"

struct linker;

/* Borrows the rules, which take precedence over what is found. */
struct linker *linker_new(const struct link_rule *rules, size_t rule_count);
void linker_free(struct linker *linker);
/* Sets the id, links, session and chain. The links stay valid until the next call. */
void linker_add(struct linker *linker, struct request *request);
