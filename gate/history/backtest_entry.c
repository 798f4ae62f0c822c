#include "gate/history/backtest_entry.h"

#include <math.h>

#include "util/file.h"
#include "util/text.h"

#define ENTRY_FILE "backtest.json"
#define FORMAT_KEY "profduel_backtest"
enum { FORMAT = 1 };

const char *const backtest_outcome_names[BACKTEST_OUTCOMES] = {"pass", "regression", "inconclusive",
                                                               "unbuilt", "error"};

void backtest_entry_fill(struct backtest_entry *entry, const struct result *result,
                         struct arena *arena)
{
    entry->outcome = (enum backtest_outcome)result->verdict;
    entry->reason = arena_strdup(arena, result->skipped ? result->skipped : result->reason);
    entry->measuring_seconds = result->run.seconds;
    if (result->measure_count && result->measures[0].has_total) {
        entry->change = result->measures[0].total.change;
        entry->low = result->measures[0].total.low;
        entry->high = result->measures[0].total.high;
    }
    if (result->finding_count && result->findings[0].kind == FINDING_REGRESSION) {
        entry->function = arena_strdup(arena, result->findings[0].location.function);
        entry->route = arena_strdup(arena, result->findings[0].route);
        entry->type = arena_strdup(arena, result->findings[0].type);
    }
}

json_t *backtest_entry_to_json(const struct backtest_entry *entry)
{
    json_t *object = json_object();

    json_put_text(object, "commit", entry->commit->id.hex);
    json_put_text(object, "subject", entry->commit->subject);
    json_put_text(object, "against", entry->against.hex);
    json_put_text(object, "verdict", backtest_outcome_names[entry->outcome]);
    json_put_text(object, "reason", entry->reason);
    json_put_text(object, "function", entry->function);
    json_put_text(object, "route", entry->route);
    json_put_text(object, "type", entry->type);
    json_put_number(object, "change", entry->change);
    json_put_number(object, "low", entry->low);
    json_put_number(object, "high", entry->high);
    json_put_number(object, "measuring_seconds", entry->measuring_seconds);
    json_put_number(object, "seconds", entry->seconds);
    json_put_flag(object, "resumed", entry->is_resumed);
    json_put_text(object, "folder", entry->folder);
    return object;
}

int backtest_entry_save(const struct backtest_entry *entry, const char *settings, struct error *err)
{
    AUTO_FREE char *path = path_join(entry->folder, ENTRY_FILE);
    json_auto_t *document = backtest_entry_to_json(entry);

    json_put_number(document, FORMAT_KEY, FORMAT);
    json_put_text(document, "settings", settings);
    return json_write_file(path, document, err);
}

static void read_details(struct backtest_entry *entry, const json_t *document, struct arena *arena)
{
    entry->reason = arena_strdup(arena, json_get_text(document, "reason"));
    entry->function = arena_strdup(arena, json_get_text(document, "function"));
    entry->route = arena_strdup(arena, json_get_text(document, "route"));
    entry->type = arena_strdup(arena, json_get_text(document, "type"));
    entry->change = json_get_number(document, "change");
    entry->low = json_get_number(document, "low");
    entry->high = json_get_number(document, "high");
    entry->measuring_seconds = json_get_number(document, "measuring_seconds");
    entry->seconds = fmax(json_get_number(document, "seconds"), 0);
}

/* An error or a failed build is tried again, since its cause may have been the machine. */
bool backtest_entry_resume(struct backtest_entry *entry, const char *settings, struct arena *arena)
{
    AUTO_FREE char *path = path_join(entry->folder, ENTRY_FILE);
    json_auto_t *document = NULL;
    struct error ignored;

    if (json_read_file(path, &document, &ignored) < 0 ||
        json_get_number(document, FORMAT_KEY) != FORMAT ||
        !text_equal(json_get_text(document, "settings"), settings) ||
        !text_equal(json_get_text(document, "commit"), entry->commit->id.hex) ||
        !text_equal(json_get_text(document, "against"), entry->against.hex))
        return false;
    for (enum backtest_outcome outcome = 0; outcome <= BACKTEST_INCONCLUSIVE; outcome++) {
        if (text_equal(json_get_text(document, "verdict"), backtest_outcome_names[outcome])) {
            entry->outcome = outcome;
            entry->is_resumed = true;
            read_details(entry, document, arena);
        }
    }
    return entry->is_resumed;
}
