/* SPDX-License-Identifier: GPL-2.0 */
/* What attach, detach and grow share. */
#ifndef GCACHE_CTL_SWAP_H
#define GCACHE_CTL_SWAP_H

#include "ctl.h"
#include "registry/origins.h"

/*
 * Drops the table that a killed command left waiting, and resumes the volume if that command had
 * suspended it. Fails if it is suspended for another reason.
 */
int ctl_recover(struct volume *volume);
/* The settings wait in the record for the next attach. */
void ctl_note_settings(struct origin_record *record, const struct gc_settings *settings,
		       u64 block_bytes);

#endif
