#include "gate/check/alignment_hint.h"

#include "stats/model/comparison.h"
#include "util/text.h"

static const double LARGEST_LAYOUT_CHANGE = 0.25, MOST_OF_RISE = 0.7;

/* An edited callee with so much of the rise would have been named itself. */
static bool lands_in_one_callee(const json_t *finding)
{
    const json_t *callee = json_array_get(json_object_get(finding, "callees"), 0);

    return callee &&
           !text_equal(json_get_text(callee, "function"), json_get_text(finding, "function")) &&
           json_get_number(callee, "share") >= MOST_OF_RISE * json_get_number(finding, "share");
}

static bool could_be_layout(const json_t *finding)
{
    return text_equal(json_get_text(finding, "type"), "cpu") &&
           (json_is_false(json_object_get(finding, "touched")) || lands_in_one_callee(finding)) &&
           json_get_number(finding, "change") < LARGEST_LAYOUT_CHANGE;
}

void layout_add_advice(json_t *result)
{
    const json_t *findings = json_object_get(result, "findings");
    bool has_regression = false;

    if (!text_equal(json_get_text(json_object_get(result, "run"), "runtime"), "native"))
        return;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);

        if (!text_equal(json_get_text(finding, "kind"), finding_kind_names[FINDING_REGRESSION]))
            continue;
        if (!could_be_layout(finding))
            return;
        has_regression = true;
    }
    if (has_regression)
        json_array_append_new(
            json_ensure_array(result, "warnings"),
            json_string("the rise lands in code that this change does not edit. If it does no more "
                        "work than before, it may just lie at another address: to rule that out, "
                        "build with '-falign-functions=64', or in Rust with "
                        "'-C llvm-args=-align-all-functions=6'"));
}
