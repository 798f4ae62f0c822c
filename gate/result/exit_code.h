/* What a pipeline sees. A result keeps its own, so that a later `post` can follow it. */
#pragma once

enum exit_code {
    EXIT_PASS = 0,
    EXIT_REGRESSION = 1,
    EXIT_ERROR = 2,
    EXIT_INCONCLUSIVE = 3,
};
