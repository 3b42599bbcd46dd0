// SPDX-License-Identifier: GPL-2.0
#include "base/text.h"

struct gc_text gc_text_in(char *buffer, size_t size)
{
	if (size)
		*buffer = '\0';
	return (struct gc_text){ buffer, size };
}

void gc_print(struct gc_text *text, const char *format, ...)
{
	va_list arguments;
	size_t length;

	if (!text->left)
		return;
	va_start(arguments, format);
	length = vsnprintf(text->at, text->left, format, arguments);
	va_end(arguments);
	length = min_t(size_t, length, text->left - 1);
	text->at += length;
	text->left -= length;
}
