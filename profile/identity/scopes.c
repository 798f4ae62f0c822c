#include "profile/identity/scopes.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

/* The functions whose names end in one word. */
struct same_last_word {
    bool has_bare_name[SIDE_COUNT];
    const char *scoped_name[SIDE_COUNT];
    bool is_ambiguous;
};

/* "a::Map<b::C>::get<int>" gives "get". */
static uint32_t add_last_word(struct intern_table *words, const char *name, bool *has_scope)
{
    const char *word = name;
    int depth = 0;

    for (const char *at = name; *at; at++) {
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
        if (depth == 0 && at[0] == ':' && at[1] == ':')
            word = at + strlen("::");
    }
    *has_scope = word > name;
    return intern_add(words, word, strcspn(word, "<"));
}

void scopes_complete(const struct symbol_table *symbols, struct parsed_name *names)
{
    AUTO_FREE struct same_last_word *groups = xcalloc(symbols->count, sizeof(*groups));
    struct intern_table words = {0};
    bool has_scope = false;

    for (size_t s = 0; s < symbols->count; s++) {
        struct same_last_word *group = &groups[add_last_word(&words, names[s].name, &has_scope)];
        const char **scoped = &group->scoped_name[symbols->items[s].side];

        group->has_bare_name[symbols->items[s].side] |= !has_scope;
        if (has_scope) {
            group->is_ambiguous |= *scoped && !text_equal(*scoped, names[s].name);
            *scoped = names[s].name;
        }
    }
    for (size_t s = 0; s < symbols->count; s++) {
        const struct same_last_word *group =
            &groups[add_last_word(&words, names[s].name, &has_scope)];
        enum side other = symbols->items[s].side == SIDE_BASELINE ? SIDE_CANDIDATE : SIDE_BASELINE;

        /* Only inlined frames lack a module; a C function of that name would have one. */
        if (!has_scope && !*symbols->items[s].raw.module && !group->is_ambiguous &&
            !group->has_bare_name[other] && group->scoped_name[other])
            names[s] = (struct parsed_name){.name = group->scoped_name[other], .file = ""};
    }
    intern_release(&words);
}
