#include "data/dictionary.h"

#include <stdlib.h>
#include <string.h>

enum { SLOTS_PER_WORD = 4, FIRST_SLOT_COUNT = 16 };

void ea_dictionary_clear(ea_dictionary *dictionary)
{
    for (size_t i = 0; i < dictionary->count; i++)
        free(dictionary->words[i].text);
    free(dictionary->words);
    free(dictionary->slots);
    *dictionary = (ea_dictionary){0};
}

static void fill_slots(ea_dictionary *dictionary)
{
    memset(dictionary->slots, 0, dictionary->slot_count * sizeof *dictionary->slots);
    for (size_t i = 0; i < dictionary->count; i++) {
        ea_word word = dictionary->words[i];
        *ea_dictionary_slot(dictionary, word.text, word.length, word.head) = (uint32_t)i + 1;
    }
}

static bool grow(ea_dictionary *dictionary)
{
    size_t slot_count = dictionary->slot_count ? 2 * dictionary->slot_count : FIRST_SLOT_COUNT;
    ea_word *words = realloc(dictionary->words, slot_count / SLOTS_PER_WORD * sizeof *words);
    if (!words)
        return false;
    dictionary->words = words;
    uint32_t *slots = realloc(dictionary->slots, slot_count * sizeof *slots);
    if (!slots)
        return false;
    dictionary->slots = slots;
    dictionary->slot_count = slot_count;
    fill_slots(dictionary);
    return true;
}

size_t ea_dictionary_find(const ea_dictionary *dictionary, const char *text, size_t length)
{
    return ea_dictionary_find_by_head(dictionary, text, length, ea_text_head(text, length));
}

size_t ea_dictionary_add(ea_dictionary *dictionary, const char *text, size_t length)
{
    size_t known = ea_dictionary_find(dictionary, text, length);
    if (known != EA_ABSENT)
        return known;
    if (dictionary->count == dictionary->slot_count / SLOTS_PER_WORD && !grow(dictionary))
        return EA_ABSENT;
    char *copy = malloc(length + 1);
    if (!copy)
        return EA_ABSENT;
    memcpy(copy, text, length);
    copy[length] = '\0';
    uint64_t head = ea_text_head(text, length);
    *ea_dictionary_slot(dictionary, text, length, head) = (uint32_t)dictionary->count + 1;
    dictionary->words[dictionary->count] = (ea_word){copy, length, head};
    return dictionary->count++;
}

static int by_bytes(const void *left, const void *right)
{
    const ea_word *a = left, *b = right;
    int order = memcmp(a->text, b->text, a->length < b->length ? a->length : b->length);
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

void ea_dictionary_sort(ea_dictionary *dictionary)
{
    if (!dictionary->count)
        return;
    qsort(dictionary->words, dictionary->count, sizeof(ea_word), by_bytes);
    fill_slots(dictionary);
}
