#include "replay/dependency/protocol/sql.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (enum sql_dialect dialect = SQL_POSTGRES; dialect <= SQL_MYSQL; dialect++) {
        AUTO_BUFFER statement = {0};
        AUTO_BUFFER subject = {0};

        sql_normalize(&statement, (const char *)data, size, dialect);
        sql_add_subject(&subject, buffer_text(&statement));
        sql_has_plan(buffer_text(&statement));
    }
    sql_count_parameters((const char *)data, size);
    return 0;
}
