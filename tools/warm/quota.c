// SPDX-License-Identifier: GPL-2.0
#include "quota.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <sys/param.h>
#include <unistd.h>

#include "blockdev/origin_lock.h"
#include "pinlock.h"
#include "registry/pinlist.h"
#include "ranges.h"
#include "util/atomic_file.h"

#define DEFAULT_PERCENT 25
#define PERIOD_SECONDS 3600
/* The cache keeps some room free, and evicts ahead of need: less than this share, or these bytes. */
#define LEAD_SHARE 32
#define MIN_LEAD_BYTES (4 << 20)

uid_t quota_account(uid_t user)
{
	FILE *ranges = user ? fopen("/etc/subuid", "re") : NULL;
	char line[512], name[256];
	unsigned long first, count;
	uid_t account = 0;

	while (ranges && !account && fgets(line, sizeof(line), ranges)) {
		const struct passwd *owner;

		if (sscanf(line, "%255[^:]:%lu:%lu", name, &first, &count) != 3 ||
		    user - first >= count)
			continue;
		owner = getpwnam(name);
		account = owner ? owner->pw_uid : strtoul(name, NULL, 10);
	}
	if (ranges)
		fclose(ranges);
	return account ?: user;
}

static struct pinlist_name quota_name(uid_t user)
{
	struct pinlist_name name;

	snprintf(name.text, sizeof(name.text), "%s/quota-%s", pinlist_root,
		 user == QUOTA_DEFAULT_USER ? "default" : text_number(user).text);
	return name;
}

static bool read_percent(uid_t user, uint64_t *percent)
{
	char text[32];

	return sysfs_read_file(quota_name(user).text, text, sizeof(text)) &&
	       text_parse_number(text, percent) && *percent <= 100;
}

uint64_t quota_bytes(uid_t user, const struct volume *volume)
{
	uint64_t percent;

	if (!user)
		return UINT64_MAX;
	if (!read_percent(quota_account(user), &percent) &&
	    !read_percent(QUOTA_DEFAULT_USER, &percent))
		percent = DEFAULT_PERCENT;
	return volume->status.stat[GC_CACHE_BYTES] * percent / 100;
}

int quota_set(uid_t user, uint64_t percent)
{
	struct pinlist_name name = quota_name(user);
	struct atomic_file file;

	if (percent == QUOTA_UNSET)
		return unlink(name.text) && errno != ENOENT ?
			       cli_fail("cannot remove %s: %m", name.text) :
			       0;
	if (atomic_file_make_directory(name.text) || atomic_file_begin(&file, name.text))
		return cli_fail("cannot write %s: %m", name.text);
	fprintf(file.stream, "%" PRIu64 "\n", percent);
	return atomic_file_commit(&file) ? cli_fail("cannot write %s: %m", name.text) : 0;
}

int quota_take_place(uid_t user)
{
	char path[80];

	snprintf(path, sizeof(path), GC_RUN_DIRECTORY "/warm-%u.lock", quota_account(user));
	return pinlock_await_file(path, "waiting for another gcache_warm of yours") < 0 ? -1 : 0;
}

static struct device_path ledger_name(const struct displacement *displacement)
{
	struct device_path name;

	snprintf(name.text, sizeof(name.text), GC_RUN_DIRECTORY "/displaced-%s-%u",
		 text_uuid(displacement->volume->status.uuid).text,
		 quota_account(displacement->user));
	return name;
}

void displacement_begin(struct displacement *displacement, struct volume *volume, uid_t user)
{
	uint64_t now = cli_seconds(), since, earlier;
	char text[64];

	*displacement = (struct displacement){ .volume = volume, .user = user, .since = now };
	if (sysfs_read_file(ledger_name(displacement).text, text, sizeof(text)) &&
	    sscanf(text, "%" SCNu64 " %" SCNu64, &since, &earlier) == 2 &&
	    now - since < PERIOD_SECONDS) {
		displacement->since = since;
		displacement->earlier = earlier;
	}
}

int displacement_resume(struct displacement *displacement)
{
	displacement->counter = UINT64_MAX;
	return displacement_update(displacement);
}

/* After each batch, since the user can end the warm at any time. */
static int write_ledger(const struct displacement *displacement)
{
	struct device_path name = ledger_name(displacement);
	int fd = open(name.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0)
		return cli_fail("cannot write %s: %m", name.text);
	dprintf(fd, "%20" PRIu64 " %20" PRIu64 "\n", displacement->since,
		displacement->earlier + displacement->bytes);
	close(fd);
	return 0;
}

int displacement_update(struct displacement *displacement)
{
	uint64_t counter;

	if (volume_refresh(displacement->volume))
		return -1;
	counter = displacement->volume->status.stat[GC_DISPLACED_BYTES];
	/* The counters may have been reset. */
	displacement->bytes += counter - MIN(counter, displacement->counter);
	displacement->counter = counter;
	return displacement->user && displacement->bytes ? write_ledger(displacement) : 0;
}

/* At worst, each byte that finds no free space displaces one that is in use. */
static uint64_t bytes_allowed(const struct displacement *displacement)
{
	const u64 *stat = displacement->volume->status.stat;
	uint64_t left = quota_bytes(displacement->user, displacement->volume);
	uint64_t lead = MAX(stat[GC_CACHE_BYTES] / LEAD_SHARE, MIN_LEAD_BYTES);

	left -= MIN(left, displacement->earlier + displacement->bytes);
	left += stat[GC_CACHE_BYTES] - MIN(stat[GC_CACHE_BYTES], stat[GC_USED_BYTES]);
	return left - MIN(left, stat[GC_FILLING_BYTES] + lead);
}

int displacement_allow(struct displacement *displacement, uint64_t *blocks)
{
	if (!displacement->user)
		return 0;
	if (displacement_update(displacement))
		return -1;
	/* What is on its way may yet turn out to displace nothing. */
	if (bytes_allowed(displacement) < *blocks * GC_BLOCK_SIZE &&
	    (ranges_commit(displacement->volume) || displacement_update(displacement)))
		return -1;
	*blocks = MIN(*blocks,
		      round_down(bytes_allowed(displacement) / GC_BLOCK_SIZE, GC_REGION_BLOCKS));
	displacement->at_limit = !*blocks;
	return 0;
}
