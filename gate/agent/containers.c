#include "gate/agent/containers.h"

#include <string.h>

#include "util/clock.h"
#include "util/process.h"
#include "util/text.h"

#define LISTING_TIMEOUT_NS (20 * NS_PER_SECOND)
#define LISTING_HINT "it must print what 'kubectl get pods -o json' or 'docker inspect' does"

static void add_container(json_t *containers, const char *id, const char *name,
                          const json_t *labels, const struct strlist *wanted)
{
    json_t *container = json_ensure_object(containers, id);
    json_t *kept = json_ensure_object(container, "labels");

    json_put_text(container, "name", name);
    for (size_t i = 0; i < wanted->count; i++)
        json_put_text(kept, wanted->items[i], json_get_text(labels, wanted->items[i]));
}

/* The one that `kubectl logs` would take. */
static const char *main_container_of(const json_t *pod)
{
    const json_t *annotations = json_object_get(json_object_get(pod, "metadata"), "annotations");
    const json_t *declared = json_object_get(json_object_get(pod, "spec"), "containers");
    const char *name = json_get_text(annotations, "kubectl.kubernetes.io/default-container");

    return name ? name : json_get_text(json_array_get(declared, 0), "name");
}

static void add_pod(json_t *containers, const json_t *pod, const struct strlist *wanted)
{
    const json_t *metadata = json_object_get(pod, "metadata");
    const json_t *statuses = json_object_get(json_object_get(pod, "status"), "containerStatuses");

    for (size_t i = 0; i < json_array_size(statuses); i++) {
        const json_t *status = json_array_get(statuses, i);
        const char *url = json_get_text(status, "containerID"); /* containerd://ID */
        const char *id = url ? strrchr(url, '/') : NULL;
        bool is_main = text_equal(json_get_text(status, "name"), main_container_of(pod));

        if (id)
            add_container(containers, id + 1, json_get_text(metadata, "name"),
                          is_main ? json_object_get(metadata, "labels") : NULL, wanted);
    }
}

static void add_inspected(json_t *containers, const json_t *item, const struct strlist *wanted)
{
    const char *id = json_get_text(item, "Id");
    const char *name = json_get_text(item, "Name");

    if (id)
        add_container(containers, id, name && *name == '/' ? name + 1 : name,
                      json_object_get(json_object_get(item, "Config"), "Labels"), wanted);
}

int containers_parse(json_t *containers, const char *text, size_t size,
                     const struct strlist *wanted, struct error *err)
{
    json_error_t problem;

    /* With no container running, `docker ps -q | xargs -r docker inspect` prints nothing. */
    if (strspn(text, " \t\r\n") == size)
        return 0;

    json_t *document = json_loadb(text, size, 0, &problem);
    const json_t *pods = json_object_get(document, "items");
    bool is_listing = json_is_array(document) || json_is_array(pods);

    for (size_t i = 0; i < json_array_size(pods); i++)
        add_pod(containers, json_array_get(pods, i), wanted);
    for (size_t i = 0; i < json_array_size(document); i++)
        add_inspected(containers, json_array_get(document, i), wanted);
    /* The parser's own message quotes the text, which holds the containers' secrets. */
    if (!document)
        error_record(err, ERROR_FAILED, "line %d is not JSON", problem.line);
    else if (!is_listing)
        error_record(err, ERROR_FAILED, "it is no list of pods or containers");
    json_decref(document);
    return is_listing ? 0 : error_hint(err, LISTING_HINT);
}

int containers_ask(json_t *containers, const char *script, const struct strlist *wanted,
                   struct error *err)
{
    AUTO_BUFFER output = {0};

    if (process_run(&(struct process_spec){.script = script}, LISTING_TIMEOUT_NS, &output, err) < 0)
        return error_wrap(err, "cannot list the containers");
    if (containers_parse(containers, buffer_text(&output), output.length, wanted, err) < 0)
        return error_wrap(err, "cannot read the output of --containers");
    return 0;
}
