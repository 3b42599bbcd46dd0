/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TESTS_TOOLS_UNIT_H
#define TESTS_TOOLS_UNIT_H

/* cmocka.h wants these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#endif
