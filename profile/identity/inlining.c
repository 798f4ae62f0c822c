#include "profile/identity/inlining.h"

enum { FEWEST_INLINED_FUNCTIONS = 3, ONE_IN = 4 };

struct function_uses {
    bool is_inlined;
    bool is_called[SIDE_COUNT];
};

/* Folded stacks may show inlined functions unmarked, so the names must be absent too. */
bool inlining_is_one_sided(const struct symbol_table *symbols, const struct matching *matching)
{
    AUTO_FREE struct function_uses *functions =
        xcalloc(matching->function_count, sizeof(*functions));
    bool has_frames[SIDE_COUNT] = {false};
    bool marks_inlining[SIDE_COUNT] = {false};
    size_t always_inlined = 0;
    size_t known_to_both = 0;

    for (size_t s = 0; s < symbols->count; s++) {
        const struct profile_symbol *symbol = &symbols->items[s];
        struct function_uses *function = &functions[matching->function_of_symbol[s]];

        has_frames[symbol->side] = true;
        marks_inlining[symbol->side] |= symbol->is_inlined;
        function->is_inlined |= symbol->is_inlined;
        function->is_called[symbol->side] |= !symbol->is_inlined;
    }

    enum side rich = marks_inlining[SIDE_BASELINE] ? SIDE_BASELINE : SIDE_CANDIDATE;
    enum side poor = marks_inlining[SIDE_BASELINE] ? SIDE_CANDIDATE : SIDE_BASELINE;

    for (size_t f = 0; f < matching->function_count; f++) {
        if (functions[f].is_inlined && !functions[f].is_called[rich]) {
            always_inlined++;
            known_to_both += functions[f].is_called[poor];
        }
    }
    return has_frames[poor] && !marks_inlining[poor] &&
           always_inlined >= FEWEST_INLINED_FUNCTIONS && known_to_both * ONE_IN < always_inlined;
}
