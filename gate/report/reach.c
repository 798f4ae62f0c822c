#include "gate/report/reach.h"

#include "gate/report/format.h"
#include "util/text.h"

enum { MOST_NAMED = 3 };

const char *format_unmeasured(struct document *document, const char *what)
{
    const char *names = "";
    json_t *entry = NULL;
    size_t index = 0, count = 0;

    json_array_foreach (json_object_get(document->result, "unmeasured"), index, entry) {
        const char *name = json_get_text(entry, "name");

        if (name && text_equal(json_get_text(entry, "what"), what) && count++ < MOST_NAMED)
            names = document_printf(document, "%s%s%s", names, *names ? ", " : "",
                                    format_name(document, name));
    }
    return count > MOST_NAMED
               ? document_printf(document, "%s and %zu more", names, count - MOST_NAMED)
               : names;
}

static const char *replayed_share(struct document *document)
{
    const json_t *traffic = json_object_get(json_object_get(document->result, "run"), "traffic");
    double read = json_get_number(traffic, "read");
    double measured = json_get_number(traffic, "measured");

    if (!(read > 0 && measured >= 0))
        return "";
    return document_printf(document, "Replayed %s of the capture's %s request%s%s.",
                           measured >= read ? "all" : units_percent(measured / read).text,
                           units_count(read).text, text_plural((size_t)read),
                           *format_unmeasured(document, "writes") ? ", without its writes" : "");
}

static const char *add_names(struct document *document, const char *text, const char *what,
                             const char *words)
{
    const char *names = format_unmeasured(document, what);

    return *names ? document_printf(document, "%s%s%s: %s.", text, *text ? " " : "", words, names)
                  : text;
}

static const char *add_idle_time(struct document *document, const char *text)
{
    const json_t *run = json_object_get(document->result, "run");
    double seconds = json_get_number(run, "idle_seconds");
    const char *gap = *text ? " " : "";

    if (seconds > 0)
        return document_printf(document, "%s%sIdle CPU was watched for %.0f s.", text, gap,
                               MAX_OF(seconds, 1));
    return json_get_text(run, "idle_obstacle")
               ? document_printf(document, "%s%sIdle CPU was not compared.", text, gap)
               : text;
}

const char *format_reach(struct document *document)
{
    const char *text =
        add_names(document, replayed_share(document), "function", "Edited, but never seen running");

    text = add_names(document, text, "route", "Not reached, or only failing");
    text = add_names(document, text, "route_alone", "Judged only as part of the service");
    return add_idle_time(document, text);
}
