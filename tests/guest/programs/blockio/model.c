// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <inttypes.h>
#include <pthread.h>

#include "model.h"

struct sector {
	uint32_t durable, written, issued, discarded;
	bool changing;
};

static struct {
	struct range window;
	uint32_t last_version;
	uint32_t last_recovery; /* older writes that were not found then must never show up */
	struct sector sectors[];
} * model;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct range model_open(const char *path, struct range window)
{
	model = map_state(path, sizeof(*model) + window.sectors * sizeof(struct sector));
	if (!model->window.sectors)
		model->window = window;
	return model->window;
}

uint32_t model_begin_change(struct range range, bool discard)
{
	struct sector *sectors = model->sectors + range.start;
	uint32_t version = 0;
	bool busy = false;

	pthread_mutex_lock(&lock);
	for (uint64_t i = 0; i < range.sectors; i++)
		busy |= sectors[i].changing;
	if (!busy)
		version = ++model->last_version;
	for (uint64_t i = 0; version && i < range.sectors; i++) {
		sectors[i].changing = true;
		*(discard ? &sectors[i].discarded : &sectors[i].issued) = version;
	}
	pthread_mutex_unlock(&lock);
	return version;
}

void model_end_change(struct range range, enum outcome outcome)
{
	struct sector *sectors = model->sectors + range.start;

	pthread_mutex_lock(&lock);
	for (uint64_t i = 0; i < range.sectors; i++) {
		sectors[i].changing = false;
		if (outcome != UNCERTAIN)
			sectors[i].written = sectors[i].issued;
		if (outcome == DURABLE)
			sectors[i].durable = sectors[i].issued;
	}
	pthread_mutex_unlock(&lock);
}

uint32_t *model_floors(struct range range)
{
	uint32_t *floors = allocate(range.sectors * sizeof(*floors));

	pthread_mutex_lock(&lock);
	for (uint64_t i = 0; i < range.sectors; i++)
		floors[i] = model->sectors[range.start + i].written;
	pthread_mutex_unlock(&lock);
	return floors;
}

void model_flushed(const uint32_t *floors)
{
	pthread_mutex_lock(&lock);
	for (uint64_t i = 0; i < model->window.sectors; i++)
		if (model->sectors[i].durable < floors[i])
			model->sectors[i].durable = floors[i];
	pthread_mutex_unlock(&lock);
}

void model_verify(uint64_t sector, uint32_t floor, uint32_t version)
{
	struct sector known;

	if (version == floor)
		return;
	pthread_mutex_lock(&lock);
	known = model->sectors[sector];
	pthread_mutex_unlock(&lock);
	if (known.discarded > floor ||
	    (version > floor && version > model->last_recovery && version <= known.issued))
		return;
	errx(1, "wrong data: sector %" PRIu64 " holds version %d, not one from %u to %u",
	     model->window.start + sector, (int)version, floor, known.issued);
}

void model_lose_unflushed(void)
{
	for (uint64_t i = 0; i < model->window.sectors; i++) {
		model->sectors[i].written = model->sectors[i].durable;
		model->sectors[i].changing = false;
	}
}

void model_recovered(uint64_t sector, uint32_t version)
{
	struct sector *known = &model->sectors[sector];

	if (known->discarded <= known->durable)
		known->durable = known->written = known->issued = version;
}

void model_end_recovery(void)
{
	model->last_recovery = model->last_version;
}
