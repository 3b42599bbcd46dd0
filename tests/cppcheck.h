/* SPDX-License-Identifier: GPL-2.0 */
/* Macros from headers that cppcheck does not read. It gives up on a file at an unknown loop. */
#define list_for_each_entry(entry, head, member)                                                   \
	for (entry = first(head); entry; entry = next(entry))
#define list_for_each_entry_safe(entry, later, head, member)                                       \
	for (entry = first(head); entry && (later = next(entry)); entry = later)
#define xa_for_each(array, index, entry) for (index = 0; (entry = find(array, &index));)
#define xa_for_each_range(array, index, entry, start, last) xa_for_each(array, index, entry)
#define bio_for_each_segment(vector, bio, iterator) while (step(bio, &vector, &iterator))
#define bio_for_each_bvec bio_for_each_segment
#define __bio_for_each_segment(vector, bio, iterator, start)                                       \
	bio_for_each_segment(vector, bio, iterator)
#define for_each_possible_cpu(cpu) for ((cpu) = 0; (cpu) < 2; (cpu)++)
