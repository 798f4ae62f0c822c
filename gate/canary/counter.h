/* The number of requests that an instance has served, from a page in Prometheus's text format. */
#pragma once

#include <stddef.h>

#include "util/error.h"

/*
 * Sums the series that `selector` picks: a metric's name, with matchers like {code="200",
 * path!="/health"} or without. NULL takes the first of the usual request counters that the page
 * has. ERROR_NOT_FOUND if the page has no such metric.
 */
int counter_parse(const char *page, size_t size, const char *selector, double *count,
                  struct error *err);
int counter_fetch(const char *url, const char *selector, double *count, struct error *err);
/* Refuses a selector that counter_parse() would not understand. */
int counter_check_selector(const char *selector, struct error *err);
