/*
 * The readers behind capture.c's table. A sniffer sees the start of the file, which a NUL follows.
 * A reader gets the file from its first byte.
 */
#pragma once

#include "replay/traffic/sink.h"
#include "util/input.h"

bool har_sniff(const char *start, size_t size);
int har_read(struct input *input, struct sink *sink, struct error *err);

bool gor_sniff(const char *start, size_t size);
int gor_read(struct input *input, struct sink *sink, struct error *err);

bool packets_sniff(const char *start, size_t size);
int packets_read(struct input *input, struct sink *sink, struct error *err);

bool postman_sniff(const char *start, size_t size);
int postman_read(struct input *input, struct sink *sink, struct error *err);

bool url_list_sniff(const char *start, size_t size);
int url_list_read(struct input *input, struct sink *sink, struct error *err);

bool access_log_sniff(const char *start, size_t size);
int access_log_read(struct input *input, struct sink *sink, struct error *err);
