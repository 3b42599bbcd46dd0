/* SPDX-License-Identifier: GPL-2.0 */
/* Sizes, times, names and UUIDs, to and from text. Nothing here prints. */
#ifndef GCACHE_TEXT_H
#define GCACHE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TEXT_UUID_BYTES 16

/* Returned by value, so that text_size(n).text can be an argument of printf(). */
struct short_text {
	char text[40];
};

#define TEXT_COPY(array, from) text_copy(array, sizeof(array), from)
/* False if @from had to be cut. */
bool text_copy(char *to, size_t size, const char *from);
/* What follows @prefix in @text, or NULL if it does not start that way. */
const char *text_after(const char *text, const char *prefix);

/* Decimal digits and nothing else. */
bool text_parse_number(const char *text, uint64_t *number);
/* Flashcache's sizes: a bare number counts sectors, and k, m, g, t are powers of 1024. */
bool text_parse_size(const char *text, uint64_t *bytes);
#define TEXT_SIZE_HINT "a whole number of 512-byte sectors, or one with the suffix k, m, g or t"
/* 32 hex digits; dashes are ignored. */
bool text_parse_uuid(const char *text, uint8_t *uuid);

struct short_text text_number(uint64_t number);
struct short_text text_size(uint64_t bytes); /* "1.5 GiB" */
struct short_text text_duration(double seconds); /* "3m07s" */
struct short_text text_uuid(const uint8_t *uuid);

/* NULL if @name can name a cache, or else the rule that it breaks. */
const char *text_name_problem(const char *name);
/* Whether it has the form that identity_of() gives. */
bool text_is_identity(const char *text);

/* Replaces each byte that is not part of valid UTF-8 with '?'. */
void text_make_utf8(char *text);
/* Does the same to control characters too. */
void text_make_harmless(char *text, bool keep_lines);
/* Makes one word without commas or quotes, with %XX for other bytes. False if it does not fit. */
bool text_escape(char *to, size_t size, const char *from);
/* False if it does not fit, or if a % is not followed by the code of a character. */
bool text_unescape(char *to, size_t size, const char *from);

#endif
