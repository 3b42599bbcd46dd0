#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
/usr/lib/gpucache/early-done || cat /run/gpucache/early.log
