// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common.h"

#define SECTOR_WORDS (SECTOR / sizeof(uint64_t))
#define GOLDEN 0x9e3779b97f4a7c15ull

static char **options;

static const char *value_of(const char *argument, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(argument, name, length) && argument[length] == '=' ? argument + length + 1 :
									     NULL;
}

void options_init(char **arguments, const char *const *known)
{
	for (options = arguments; *arguments; arguments++) {
		const char *const *name = known;

		while (*name && !value_of(*arguments, *name))
			name++;
		if (!*name)
			errx(2, "unknown option %s", *arguments);
	}
}

const char *option_text(const char *name, const char *fallback)
{
	for (char **argument = options; *argument; argument++)
		if (value_of(*argument, name))
			fallback = value_of(*argument, name);
	return fallback;
}

uint64_t option(const char *name, uint64_t fallback)
{
	static const char suffixes[] = "KMGT";
	const char *text = option_text(name, NULL), *suffix;
	uint64_t value;
	char *end;

	if (!text)
		return fallback;
	value = strtoull(text, &end, 10);
	suffix = strchr(suffixes, *end);
	if (end == text || !suffix)
		errx(2, "%s=%s is not a number", name, text);
	return *end ? value << 10 * (suffix - suffixes + 1) : value;
}

/* splitmix64 */
uint64_t next_random(uint64_t *state)
{
	uint64_t value = *state += GOLDEN;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ull;
	value = (value ^ value >> 27) * 0x94d049bb133111ebull;
	return value ^ value >> 31;
}

uint64_t random_below(uint64_t *state, uint64_t limit)
{
	return next_random(state) % limit;
}

static uint64_t word_step(uint64_t place, uint32_t version)
{
	uint64_t state = place * GOLDEN + version;

	return version ? next_random(&state) : 0;
}

void sector_fill(void *sector, uint64_t place, uint32_t version)
{
	uint64_t *words = sector, step = word_step(place, version);

	for (size_t i = 0; i < SECTOR_WORDS; i++)
		words[i] = version + i * step;
}

uint32_t sector_version(const void *sector, uint64_t place)
{
	const uint64_t *words = sector;
	uint32_t version = words[0];
	uint64_t step = word_step(place, version), difference = 0;

	for (size_t i = 0; i < SECTOR_WORDS; i++)
		difference |= words[i] ^ (version + i * step);
	return difference ? NO_VERSION : version;
}

static int power_fd;

static void open_power(void)
{
	power_fd = open("/sys/module/dm_testdisk/parameters/powered", O_RDONLY);
}

bool powered(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	char answer;

	pthread_once(&once, open_power);
	if (pread(power_fd, &answer, 1, 0) != 1)
		err(2, "cannot ask dm-testdisk about the power");
	return answer == '1';
}

void *map_state(const char *path, size_t size)
{
	int fd = open(path, O_RDWR | O_CREAT, 0600);
	struct stat file;
	void *state;

	if (fd < 0 || fstat(fd, &file) || (!file.st_size && ftruncate(fd, size)))
		err(2, "%s", path);
	state = mmap(NULL, file.st_size ? (size_t)file.st_size : size, PROT_READ | PROT_WRITE,
		     MAP_SHARED, fd, 0);
	if (state == MAP_FAILED)
		err(2, "%s", path);
	close(fd);
	return state;
}

void *allocate(size_t size)
{
	void *memory;

	if (posix_memalign(&memory, 4096, size))
		errx(2, "out of memory");
	return memory;
}

struct thread {
	pthread_t id;
	void (*work)(unsigned int number);
	unsigned int number;
};

static void *thread_main(void *argument)
{
	const struct thread *thread = argument;

	thread->work(thread->number);
	return NULL;
}

void run_threads(unsigned int count, void (*work)(unsigned int number))
{
	struct thread *threads = allocate(count * sizeof(*threads));

	for (unsigned int i = 0; i < count; i++) {
		threads[i] = (struct thread){ .work = work, .number = i };
		if (pthread_create(&threads[i].id, NULL, thread_main, &threads[i]))
			errx(2, "cannot start a thread");
	}
	for (unsigned int i = 0; i < count; i++)
		pthread_join(threads[i].id, NULL);
	free(threads);
}
