#include "data/header.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "data/table.h"

enum { MAX_COMPARED_BYTES = 100, MAX_EDITS = 2 };

ea_status ea_header_add(ea_header *header, const ea_cursor *cursor, ea_field name, ea_error *err)
{
    size_t count = header->names.count;
    if (count > EA_MAX_ATTRIBUTES)
        return ea_cursor_fail(cursor, err, "more than %d attributes", EA_MAX_ATTRIBUTES);
    if (!(count & (count + 1))) { /* full at 0, 1, 3, 7... */
        ea_file_column *columns = realloc(header->columns, (2 * count + 1) * sizeof *columns);
        if (!columns)
            return ea_no_memory(err, cursor->path);
        header->columns = columns;
    }
    size_t number = ea_dictionary_add(&header->names, name.text, name.length);
    if (number == EA_ABSENT)
        return ea_no_memory(err, cursor->path);
    if (number != count)
        return ea_cursor_fail(cursor, err, "columns %zu and %zu are both named \"%.*s\"%s",
                              number + 1, count + 1, EA_FIELD(name),
                              cursor->arff ? "" : EA_HEADER_HINT);
    header->columns[count] = (ea_file_column){.line = cursor->line, .column = EA_ABSENT};
    return EA_OK;
}

/* Insertions, deletions and replacements, with letter case ignored. */
static size_t count_edits(const char *typed, size_t length, const char *name)
{
    size_t row[MAX_COMPARED_BYTES + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < length; j++) {
            bool differs = tolower((unsigned char)*name) != tolower((unsigned char)typed[j]);
            size_t replaced = diagonal + differs;
            diagonal = row[j + 1];
            row[j + 1] = ea_min(replaced, ea_min(row[j], diagonal) + 1);
        }
    }
    return row[length];
}

const char *ea_header_near_name(const ea_header *header, const char *typed)
{
    size_t length = strlen(typed), least = ea_min(MAX_EDITS, length / 2) + 1;
    const char *nearest = NULL;
    for (size_t c = 0; c < header->names.count && length <= MAX_COMPARED_BYTES; c++) {
        size_t edits = count_edits(typed, length, header->names.words[c].text);
        if (edits < least) {
            nearest = header->names.words[c].text;
            least = edits;
        }
    }
    return nearest;
}

void ea_header_clear(ea_header *header)
{
    for (size_t i = 0; i < header->names.count; i++)
        ea_dictionary_clear(&header->columns[i].allowed);
    ea_dictionary_clear(&header->names);
    free(header->columns);
    *header = (ea_header){0};
}
