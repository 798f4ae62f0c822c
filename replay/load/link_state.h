/*
 * The values that one running build has given for a request list's links. Where it gave none, the
 * captured value is sent.
 */
#pragma once

#include "replay/load/exchange.h"
#include "replay/load/link_plan.h"
#include "replay/load/login.h"

struct link_state;

/* Borrows all three. `headers` go with every request, and `session` is that of the login. */
struct link_state *link_state_new(const struct request_list *list, const struct strlist *headers,
                                  const struct session *session);
void link_state_free(struct link_state *state);

/* Says that this entry is the next to be sent. */
void link_state_schedule(struct link_state *state, size_t index);
/*
 * A replay may start in the middle of a session. This gives, in order, the entries that the
 * scheduled ones depend on and that were passed over; false once there are no more.
 */
bool link_state_take_missing(struct link_state *state, size_t *index);

/* Puts the values into the exchange of an entry that has `links`, and sets its headers. */
void link_state_start(struct link_state *state, const struct request_list_entry *entry,
                      struct exchange *exchange);
/* Takes the values from the response. */
void link_state_finish(struct link_state *state, const struct request_list_entry *entry,
                       struct exchange *exchange);
/* The responses that gave the entry its credentials count as missing again. */
void link_state_expire_credentials(struct link_state *state,
                                   const struct request_list_entry *entry);
/* Adds a warning if responses lacked their values. */
void link_state_warn(const struct link_state *state, struct strlist *warnings);
