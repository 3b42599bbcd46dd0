// SPDX-License-Identifier: GPL-2.0
#include "util/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define UNESCAPED ALPHANUMERIC "_-.+:@/"
#define MAX_NAME_LENGTH 127

bool text_copy(char *to, size_t size, const char *from)
{
	size_t length = strnlen(from, size - 1);

	memcpy(to, from, length);
	to[length] = '\0';
	return !from[length];
}

const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) ? NULL : text + length;
}

/* Returns the text after the digits, or NULL. */
static const char *parse_digits(const char *text, uint64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return NULL;
	errno = 0;
	*number = strtoull(text, &end, 10);
	return errno ? NULL : end;
}

bool text_parse_number(const char *text, uint64_t *number)
{
	const char *end = parse_digits(text, number);

	return end && !*end;
}

/* Returns 0 for what is no suffix. */
static uint64_t suffix_bytes(const char *suffix)
{
	static const char letters[] = "kmgt";
	const char *letter;

	if (!*suffix || !strcasecmp(suffix, "s"))
		return 512;
	letter = strchr(letters, tolower((unsigned char)*suffix));
	if (!letter || (suffix[1] && strcasecmp(suffix + 1, "b") && strcasecmp(suffix + 1, "ib")))
		return 0;
	return 1024ull << 10 * (letter - letters);
}

bool text_parse_size(const char *text, uint64_t *bytes)
{
	uint64_t number;
	const char *suffix = parse_digits(text, &number);
	uint64_t unit = suffix ? suffix_bytes(suffix) : 0;

	return unit && !__builtin_mul_overflow(number, unit, bytes);
}

static int hex_digit(char c)
{
	if (!isxdigit((unsigned char)c))
		return -1;
	return c <= '9' ? c - '0' : tolower((unsigned char)c) - 'a' + 10;
}

bool text_parse_uuid(const char *text, uint8_t *uuid)
{
	unsigned int digits = 0;

	memset(uuid, 0, TEXT_UUID_BYTES);
	for (; *text; text++) {
		int digit = hex_digit(*text);

		if (*text == '-')
			continue;
		if (digit < 0 || digits == TEXT_UUID_BYTES * 2)
			return false;
		uuid[digits / 2] = uuid[digits / 2] << 4 | digit;
		digits++;
	}
	return digits == TEXT_UUID_BYTES * 2;
}

struct short_text text_number(uint64_t number)
{
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%" PRIu64, number);
	return out;
}

struct short_text text_size(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	struct short_text out;
	unsigned int unit = 0;
	double value = bytes;

	for (; value >= 1023.5; unit++)
		value /= 1024;
	snprintf(out.text, sizeof(out.text), "%.*f %s", unit && value < 99.95, value, units[unit]);
	return out;
}

struct short_text text_duration(double seconds)
{
	struct short_text out = { ">99h" };
	unsigned int whole;

	if (!(seconds >= 0 && seconds < 100 * 3600 - 1))
		return out;
	whole = seconds + 0.5;
	if (whole < 60)
		snprintf(out.text, sizeof(out.text), "%us", whole);
	else if (whole < 3600)
		snprintf(out.text, sizeof(out.text), "%um%02us", whole / 60, whole % 60);
	else
		snprintf(out.text, sizeof(out.text), "%uh%02um", whole / 3600, whole / 60 % 60);
	return out;
}

struct short_text text_uuid(const uint8_t *uuid)
{
	struct short_text out;

	for (unsigned int i = 0; i < TEXT_UUID_BYTES; i++)
		sprintf(out.text + 2 * i, "%02x", uuid[i]);
	return out;
}

const char *text_name_problem(const char *name)
{
	if (!*name || strlen(name) > MAX_NAME_LENGTH)
		return "a name has 1 to 127 characters";
	/* udev and libdevmapper would spell any other character differently in /dev/mapper. */
	if (name[strspn(name, ALPHANUMERIC "_-.+:=@")])
		return "a name has only letters, digits and the characters _-.+:=@";
	if (*name == '-' || *name == '.')
		return "a name does not start with - or .";
	if (!strcmp(name, "control"))
		return "device-mapper keeps that name for itself";
	return NULL;
}

bool text_is_identity(const char *text)
{
	size_t kind = strspn(text, "abcdefghijklmnopqrstuvwxyz");

	return !strcmp(text, "none") ||
	       (kind && text[kind] == ':' && !text[strspn(text, UNESCAPED "%")]);
}

/* The length of the character at @text, or 0 if it is malformed. */
static size_t utf8_length(const unsigned char *text)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = *text < 0xc0 ? 0 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
	uint32_t code = *text & 0xff >> length;

	if (!length)
		return *text < 0x80;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		return 0;
	return length;
}

void text_make_utf8(char *text)
{
	while (*text) {
		size_t length = utf8_length((const unsigned char *)text);

		if (!length)
			*text = '?';
		text += length ?: 1;
	}
}

void text_make_harmless(char *text, bool keep_lines)
{
	text_make_utf8(text);
	for (unsigned char *c = (unsigned char *)text; *c; c++) {
		/* Terminals obey U+0080 to U+009F too. */
		if (*c == 0xc2 && c[1] < 0xa0)
			c[0] = c[1] = '?';
		else if (*c == 0x7f || (*c < ' ' && !(keep_lines && *c == '\n')))
			*c = '?';
	}
}

bool text_escape(char *to, size_t size, const char *from)
{
	size_t used = 0;

	to[0] = '\0';
	for (; *from; from++) {
		bool plain = strchr(UNESCAPED, *from);

		if (used + (plain ? 1 : 3) >= size)
			return false;
		used += sprintf(to + used, plain ? "%c" : "%%%02X", (unsigned char)*from);
	}
	return true;
}

bool text_unescape(char *to, size_t size, const char *from)
{
	size_t used = 0;

	to[0] = '\0';
	for (; *from; from++) {
		int c = (unsigned char)*from;

		if (c == '%') {
			if (hex_digit(from[1]) < 0 || hex_digit(from[2]) < 0)
				return false;
			c = hex_digit(from[1]) * 16 + hex_digit(from[2]);
			from += 2;
		}
		if (!c || used + 1 >= size)
			return false;
		to[used++] = c;
		to[used] = '\0';
	}
	return true;
}
