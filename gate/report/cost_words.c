/* The words for each type of cost, from the table of measures. */
#include "gate/report/format.h"
#include "profile/measure_type.h"

const struct cost_words *cost_words_of(struct document *document, const json_t *measured)
{
    const char *given = inherited_text(document, measured, "type");
    const char *name = given ? given : "cpu";
    const struct measure_type *type =
        measure_type_find(name, inherited_text(document, measured, "unit"));

    if (!type->name)
        type = measure_type_find(name, NULL);

    struct measure_words known = type->words;
    struct cost_words words = {{type->name}, known.noun, known.verb,    known.more,
                               known.less,   COST_FLOW,  known.meaning, known.counted};

    if (type->is_growth)
        words.kind = COST_GROWTH;
    if (type->is_level || type->statistics)
        words.kind = COST_LEVEL;
    if (!type->name) {
        const char *noun = format_name(document, name);

        words = (struct cost_words){{name},
                                    noun,
                                    "has",
                                    document_printf(document, "more %s", noun),
                                    document_printf(document, "less %s", noun)};
    }
    return arena_copy(&document->arena, &words, sizeof(words));
}
