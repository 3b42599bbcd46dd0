// SPDX-License-Identifier: GPL-2.0
#include "util/json.h"

#include <math.h>

#include "util/cli.h"
#include "util/text.h"

struct json_object *json_new_text(const char *text)
{
	struct json_object *string;
	char *copy;

	if (!text)
		return NULL;
	copy = cli_allocated(strdup(text));
	text_make_utf8(copy);
	string = cli_allocated(json_object_new_string(copy));
	free(copy);
	return string;
}

void json_add_text(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, json_new_text(text));
}

void json_add_number(struct json_object *object, const char *key, uint64_t number)
{
	json_object_object_add(object, key, json_object_new_uint64(number));
}

void json_add_real(struct json_object *object, const char *key, double number, int decimals)
{
	char text[64];

	snprintf(text, sizeof(text), "%.*f", decimals, number);
	json_object_object_add(object, key,
			       isfinite(number) ? json_object_new_double_s(number, text) : NULL);
}

void json_add_flag(struct json_object *object, const char *key, bool flag)
{
	json_object_object_add(object, key, json_object_new_boolean(flag));
}

void json_add_settings(struct json_object *object, const struct gc_settings *settings)
{
	for (int i = GC_SET_MODE + 1; i < GC_SETTING_COUNT; i++)
		json_add_number(object, gc_setting_info[i].name, settings->value[i]);
}

void json_write(FILE *out, struct json_object *root, bool one_line)
{
	int flags = one_line ? 0 : JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;

	fprintf(out, "%s\n",
		json_object_to_json_string_ext(root, flags | JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(root);
}
