#include "gate/check/alignment_hint.h"

#include "util/text.h"

void alignment_hint_add(struct result *result)
{
    if (result->verdict == VERDICT_PASS || !result->measures[0].evidence.wants_counts ||
        !text_equal(result->run.runtime, "native"))
        return;
    strlist_add(&result->warnings,
                "the rise lands in code that this change does not edit. If it does no more work "
                "than before, it may just lie at another address. Counting instructions with "
                "valgrind would tell; or build with '-falign-functions=64', or in Rust with "
                "'-C llvm-args=-align-all-functions=6'");
}
