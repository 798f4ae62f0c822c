/* Makes one instance's profile of those of its groups of processes. Their first type is samples. */
#pragma once

#include "profile/profile.h"
#include "util/error.h"

/* Takes `part` over. `*sum` may be NULL. The larger of the two gives the warnings and the origin.
 */
void instance_profile_join(struct profile **sum, struct profile *part);
/* Fails if most samples are of an interpreter, whose own frames say nothing of the program. */
int instance_profile_check_native(const struct profile *profile, struct error *err);
/* Scales CPU time to the cgroup's charge, unless the samples show that it is also another's. */
void instance_profile_set_total(struct profile *profile, double charged_ns);
