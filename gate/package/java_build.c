#include "gate/package/java_build.h"

#include <expat.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

enum coordinate { GROUP_TAG, ARTIFACT_TAG, VERSION_TAG, COORDINATE_COUNT };

static const char *const coordinate_tags[COORDINATE_COUNT] = {"groupId", "artifactId", "version"};

struct pom {
    struct strlist open_tags;
    struct buffer text; /* since the last tag */
    struct buffer coordinates[COORDINATE_COUNT];
    struct package_list properties;
    struct package_list declared; /* whose versions may be "${property}" */
};

/* Adds the declared packages, with each "${name}" replaced by that variable's value. */
static void add_resolved(const struct package_list *declared, const struct package_list *variables,
                         struct package_list *packages)
{
    for (size_t i = 0; i < declared->names.count; i++) {
        const char *version = declared->versions[i].items[0];
        const char *inside = text_after(version, "${");
        AUTO_FREE char *name = inside ? xstrndup(inside, strcspn(inside, "}")) : NULL;
        const struct strlist *values = name ? package_list_find(variables, name) : NULL;

        package_list_add(packages, declared->names.keys[i].bytes,
                         values ? values->items[0] : version);
    }
}

static bool is_declaration(const char *tag)
{
    return text_equal(tag, "dependency") || text_equal(tag, "parent");
}

static void start_element(void *state, const char *tag, UNUSED const char **attributes)
{
    struct pom *pom = state;

    strlist_add(&pom->open_tags, tag);
    buffer_set_length(&pom->text, 0);
    for (int i = 0; is_declaration(tag) && i < COORDINATE_COUNT; i++)
        buffer_set_length(&pom->coordinates[i], 0);
}

static void add_text(void *state, const char *text, int length)
{
    buffer_add(&((struct pom *)state)->text, text, (size_t)length);
}

static void end_element(void *state, const char *tag)
{
    struct pom *pom = state;
    struct strlist *tags = &pom->open_tags;
    const char *parent = tags->count > 1 ? tags->items[tags->count - 2] : "";
    AUTO_FREE char *text = xstrdup(buffer_text(&pom->text));

    if (text_equal(parent, "properties"))
        package_list_add(&pom->properties, tag, text_trim(text));
    for (int i = 0; is_declaration(parent) && i < COORDINATE_COUNT; i++)
        if (text_equal(tag, coordinate_tags[i]))
            buffer_add_text(&pom->coordinates[i], text_trim(text));
    if (is_declaration(tag)) {
        AUTO_FREE char *name = xasprintf("%s:%s", buffer_text(&pom->coordinates[GROUP_TAG]),
                                         buffer_text(&pom->coordinates[ARTIFACT_TAG]));

        package_list_add(&pom->declared, name, buffer_text(&pom->coordinates[VERSION_TAG]));
    }
    free(tags->items[--tags->count]);
    tags->items[tags->count] = NULL;
}

void java_build_read_pom(const char *text, struct package_list *packages)
{
    XML_Parser parser = XML_ParserCreate("UTF-8");
    struct pom pom = {0};

    if (!parser)
        return;
    XML_SetUserData(parser, &pom);
    XML_SetElementHandler(parser, start_element, end_element);
    XML_SetCharacterDataHandler(parser, add_text);
    XML_Parse(parser, text, (int)strlen(text), XML_TRUE);
    XML_ParserFree(parser);
    add_resolved(&pom.declared, &pom.properties, packages);
    for (int i = 0; i < COORDINATE_COUNT; i++)
        buffer_release(&pom.coordinates[i]);
    package_list_release(&pom.declared);
    package_list_release(&pom.properties);
    buffer_release(&pom.text);
    strlist_release(&pom.open_tags);
}

/* The text of `key = "text"` in an inline table, or NULL. The caller frees it. */
static char *find_member(const char *table, const char *key)
{
    for (const char *at = table; (at = strstr(at + 1, key));) {
        const char *value = at + strlen(key) + strspn(at + strlen(key), " =");

        if (strchr("{, ", at[-1]) && *value == '"')
            return xstrndup(value + 1, strcspn(value + 1, "\""));
    }
    return NULL;
}

static void add_library(const char *table, struct package_list *declared)
{
    AUTO_FREE char *module = find_member(table, "module");
    AUTO_FREE char *group = find_member(table, "group");
    AUTO_FREE char *artifact = find_member(table, "name");
    AUTO_FREE char *reference = find_member(table, "version.ref");
    AUTO_FREE char *version =
        reference ? xasprintf("${%s}", reference) : find_member(table, "version");

    if (!module && group && artifact)
        module = xasprintf("%s:%s", group, artifact);
    package_list_add(declared, module, version);
}

void java_build_read_catalog(const char *text, struct package_list *packages)
{
    AUTO_PACKAGE_LIST versions = {0};
    AUTO_PACKAGE_LIST declared = {0};
    AUTO_FREE char *copy = xstrdup(text);

    for (char *rest = copy, *value; (value = strsep(&rest, "\n"));) {
        const char *key = text_trim(strsep(&value, "="));

        if (!value || *key == '#')
            continue;
        value = text_trim(value);
        if (*value == '{')
            add_library(value, &declared);
        if (*value++ != '"')
            continue;
        value[strcspn(value, "\"")] = '\0';

        char *colon = strrchr(value, ':');

        if (colon)
            *colon = '\0';
        package_list_add(colon ? &declared : &versions, colon ? value : key,
                         colon ? colon + 1 : value);
    }
    add_resolved(&declared, &versions, packages);
}
