/* The half of the scrubber that works on text. All of these append to `out`. */
#pragma once

#include "replay/traffic/scrub.h"

bool scrub_is_kept(const struct scrubber *scrubber, const char *name);
bool scrub_is_secret(const struct scrubber *scrubber, const char *name, const char *value,
                     size_t size);
/* The length of the token or personal data that starts here, or 0. `place` names its kind. */
size_t scrub_match_length(const struct scrubber *scrubber, const char *text, size_t size,
                          const char **place);
bool scrub_is_remembered(const struct scrubber *scrubber, const char *start, const char *stop);
/* From now on a long value is replaced wherever it turns up. */
void scrub_remember(struct scrubber *scrubber, const char *value, size_t size);
/* The placeholder for a secret that was found under the name `place`. Empty stays empty. */
void scrub_replace(struct scrubber *scrubber, struct buffer *out, const char *place,
                   const char *value, size_t size);
/* JSON, or any other text, with the secrets inside it replaced. */
void scrub_inside(struct scrubber *scrubber, struct buffer *out, const char *text, size_t size);
