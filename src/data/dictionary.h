/* A set of texts, numbered from 0 as they were added. All zero is an empty one. */
#ifndef EA_DATA_DICTIONARY_H
#define EA_DATA_DICTIONARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EA_ABSENT SIZE_MAX

typedef struct {
    char *text; /* followed by a NUL; it never moves */
    size_t length;
} ea_word;

typedef struct {
    ea_word *words;
    size_t count;
    uint32_t *slots; /* a word's number plus 1, or 0 */
    size_t slot_count;
} ea_dictionary;

void ea_dictionary_clear(ea_dictionary *dictionary);

/* The text's number, old or new. EA_ABSENT when out of memory. */
size_t ea_dictionary_add(ea_dictionary *dictionary, const char *text, size_t length);

/* Numbers the words anew, in byte order. */
void ea_dictionary_sort(ea_dictionary *dictionary);

/* The slot where the text is or would go. Inline, as readers look up every nominal cell. */
static inline uint32_t *ea_dictionary_slot(const ea_dictionary *dictionary, const char *text,
                                           size_t length)
{
    uint64_t hash = length;
    for (size_t i = 0; i < length; i++)
        hash = (hash << 7 | hash >> 57) ^ (unsigned char)text[i];
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15u >> 32;
    for (;; hash++) {
        uint32_t *slot = &dictionary->slots[hash & (dictionary->slot_count - 1)];
        if (!*slot)
            return slot;
        const ea_word *word = &dictionary->words[*slot - 1];
        size_t same = 0;
        while (word->length == length && same < length && word->text[same] == text[same])
            same++;
        if (word->length == length && same == length)
            return slot;
    }
}

/* The text's number, or EA_ABSENT. */
static inline size_t ea_dictionary_find(const ea_dictionary *dictionary, const char *text,
                                        size_t length)
{
    return dictionary->count ? (size_t)*ea_dictionary_slot(dictionary, text, length) - 1
                             : EA_ABSENT;
}

#endif
