/* One strict parser for each kind of quantity that users type, and the way back to words. */
#pragma once

#include <stdint.h>

#include "util/error.h"

/* A whole number from 0 up. */
int units_parse_count(const char *text, int64_t *count, struct error *err);
/* A finite decimal number. */
int units_parse_number(const char *text, double *number, struct error *err);
/* "250ms", "1.5s", "1m30s", "12h", "30d". Only 0 may go without a unit. */
int units_parse_duration(const char *text, int64_t *duration_ns, struct error *err);
/* "512", "64kB", "1.5MiB", "2G" (a bare letter is binary). */
int units_parse_size(const char *text, int64_t *bytes, struct error *err);
/* "3%" or "+25%", as a fraction. The sign is required: "3" could mean either. */
int units_parse_percent(const char *text, double *fraction, struct error *err);

/* Returned by value, so that `units_duration(ns).text` can be a printf argument. */
struct short_text {
    char text[32];
};

/* "830 ns", "4.1 ms", "12 s", "3 days" */
struct short_text units_duration(double duration_ns);
/* "512 B", "1.5 MiB" */
struct short_text units_size(double bytes);
/* "0.42%", "3.1%", "20%" */
struct short_text units_percent(double fraction);
/* "2,400" */
struct short_text units_count(double count);
