/* Maven's and Gradle's files that set versions through variables. Packages are "group:artifact". */
#pragma once

#include "gate/package/package_list.h"

void java_build_read_pom(const char *text, struct package_list *packages);
/* A Gradle version catalog, such as libs.versions.toml. */
void java_build_read_catalog(const char *text, struct package_list *packages);
