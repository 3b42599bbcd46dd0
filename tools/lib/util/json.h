/* SPDX-License-Identifier: GPL-2.0 */
/* Building and printing JSON with json-c. */
#ifndef GCACHE_JSON_H
#define GCACHE_JSON_H

#include <json.h>

#include "format/settings.h"

/* Bytes that are not UTF-8 become '?', and NULL becomes null. */
struct json_object *json_new_text(const char *text);
void json_add_text(struct json_object *object, const char *key, const char *text);
void json_add_number(struct json_object *object, const char *key, uint64_t number);
/* NAN becomes null. */
void json_add_real(struct json_object *object, const char *key, double number, int decimals);
void json_add_flag(struct json_object *object, const char *key, bool flag);
/* All but the mode. */
void json_add_settings(struct json_object *object, const struct gc_settings *settings);
/* Prints @root and frees it. */
void json_write(FILE *out, struct json_object *root, bool one_line);

#endif
