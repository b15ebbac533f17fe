/* A dictionary numbers its texts from 0, in the order added. One that is all zero is empty. */
#ifndef EA_DATA_DICTIONARY_H
#define EA_DATA_DICTIONARY_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define EA_ABSENT SIZE_MAX

typedef struct {
    char *text; /* followed by a NUL; it never moves */
    size_t length;
    uint64_t head; /* see ea_text_head */
} ea_word;

typedef struct {
    ea_word *words;
    size_t count;
    uint32_t *slots; /* a word's number plus 1, or 0 */
    size_t slot_count;
} ea_dictionary;

void ea_dictionary_clear(ea_dictionary *dictionary);

/* Returns the text's number, whether it is old or new, or EA_ABSENT when out of memory. */
size_t ea_dictionary_add(ea_dictionary *dictionary, const char *text, size_t length);

/* Returns the text's number, or EA_ABSENT. */
size_t ea_dictionary_find(const ea_dictionary *dictionary, const char *text, size_t length);

/* Numbers the words anew, in byte order. */
void ea_dictionary_sort(ea_dictionary *dictionary);

/* A text's head is its first eight bytes, with the first lowest, padded with zeros. */
static inline uint64_t ea_text_head(const char *text, size_t length)
{
    uint64_t head = 0;
    memcpy(&head, text, length < sizeof head ? length : sizeof head);
    return le64toh(head);
}

/* Finds the slot where the text is or would go. It is inline, as readers look up every nominal
 * cell. Most texts are so short that comparing their heads is enough, and no loop runs. */
static inline uint32_t *ea_dictionary_slot(const ea_dictionary *dictionary, const char *text,
                                           size_t length, uint64_t head)
{
    const uint64_t odd = 0x9e3779b97f4a7c15u;
    uint64_t hash = head * odd;
    for (size_t at = sizeof head; at < length; at += sizeof head) {
        const char *next = text + (length - at < sizeof head ? length - sizeof head : at);
        hash = (hash ^ hash >> 32 ^ ea_text_head(next, sizeof head)) * odd;
    }
    for (hash = (hash ^ hash >> 32) * odd >> 32;; hash++) {
        uint32_t *slot = &dictionary->slots[hash & (dictionary->slot_count - 1)];
        if (!*slot)
            return slot;
        const ea_word *word = &dictionary->words[*slot - 1];
        if (word->head == head && word->length == length &&
            (length <= sizeof head || !memcmp(word->text, text, length)))
            return slot;
    }
}

/* Does what ea_dictionary_find does, for a caller that already has the text's head. */
static inline size_t ea_dictionary_find_by_head(const ea_dictionary *dictionary, const char *text,
                                                size_t length, uint64_t head)
{
    return dictionary->count ? (size_t)*ea_dictionary_slot(dictionary, text, length, head) - 1
                             : EA_ABSENT;
}

#endif
