/* The half of the scrubber for bytes that are not text. Both append as many bytes as they get. */
#pragma once

#include "replay/traffic/scrub.h"

/*
 * For Protocol Buffers, MessagePack and the like: overwrites the strings that look like secrets or
 * follow a secret's name, so that every stored length stays true.
 */
void scrub_binary(struct scrubber *scrubber, struct buffer *out, const char *bytes, size_t size);
/* For a file, whose contents cannot be judged. */
void scrub_blank(struct scrubber *scrubber, struct buffer *out, const char *bytes, size_t size);
