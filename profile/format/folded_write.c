#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "profile/format/format.h"

/* A `;` stays only where the reader can tell that it ends no frame: "[u8; 2]". */
static void add_name(struct buffer *line, const char *name)
{
    int open = 0;

    for (const char *at = *name ? name : "[unknown]"; *at; at++) {
        open += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        if (*at == ';' && (open <= 0 || at[1] != ' '))
            buffer_add_char(line, ':');
        else if (*at == '\n' || *at == '\r')
            buffer_add_char(line, ' ');
        else
            buffer_add_char(line, *at);
    }
}

static uint32_t add_stack(struct intern_table *lines, const struct profile *profile,
                          const struct profile_sample *sample)
{
    AUTO_BUFFER line = {0};

    for (uint32_t i = 0; i < sample->depth; i++) {
        if (i > 0)
            buffer_add_char(&line, ';');
        add_name(&line, profile->functions[profile->frames[sample->frames[i]].function].name);
    }
    return intern_add_text(lines, buffer_text(&line));
}

void profile_encode_folded(const struct profile *profile, const struct measure *measure,
                           struct buffer *out)
{
    AUTO_FREE double *sums = xcalloc(profile->sample_count, sizeof(*sums));
    struct intern_table lines = {0};

    for (size_t s = 0; s < profile->sample_count; s++) {
        double value = measure_value(measure, profile, s);

        if (value != 0)
            sums[add_stack(&lines, profile, &profile->samples[s])] += value;
    }
    /* Never with an exponent, which flame graph tools do not read. */
    for (size_t i = 0; i < lines.count; i++)
        buffer_printf(out, "%s %.*f\n", lines.keys[i].bytes, sums[i] == floor(sums[i]) ? 0 : 9,
                      sums[i]);
    intern_release(&lines);
}
