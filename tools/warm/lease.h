/* SPDX-License-Identifier: GPL-2.0 */
/* Pins that end by themselves. Nothing here prints. */
#ifndef GCACHE_WARM_LEASE_H
#define GCACHE_WARM_LEASE_H

#include "registry/pinlist.h"

/* Names a living process so that no later one is taken for it. @name has PIN_PROCESS_BYTES. */
bool lease_name_process(pid_t pid, char *name);
bool lease_has_ended(const struct pin *pin);
/* "90m", "1d12h", "2 days". False for no time, or no unit. */
bool lease_parse_duration(const char *text, uint64_t *seconds);

#endif
