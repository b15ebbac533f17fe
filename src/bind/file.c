/* Binds data files to Lua, which reads their text, their header and their rows in turn. */
#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "bind/bind.h"
#include "data/frame.h"

static const char *const kinds[] = {"undeclared",
                                    "numeric",
                                    "nominal",
                                    "string",
                                    "date",
                                    "numeric or date",
                                    "numeric or boolean",
                                    "numeric or missing",
                                    "date or missing",
                                    NULL};

EA_DEFINE_RELEASE(release_file, ea_file_free)

ea_file **ea_push_file_handle(lua_State *L)
{
    return ea_push_handle(L, EA_FILE_HANDLE, release_file);
}

static int open_file(lua_State *L)
{
    const char *path = ea_check_text(L, 1, "path");
    const char *encoding = lua_isnoneornil(L, 2) ? NULL : ea_check_text(L, 2, "encoding");
    int threads = (int)ea_check_integer(L, 3, "threads", 1, EA_MAX_THREADS);
    bool together = lua_toboolean(L, 4);
    ea_file **slot = ea_push_file_handle(L);
    ea_error err; /* no second try, as a pipe can be read only once */
    ea_raise_if_failed(L, ea_file_open(path, encoding, threads, together, slot, &err), &err);
    lua_newtable(L);
    ea_set_text(L, "name", (*slot)->name);
    ea_set_number(L, "bytes", (double)(*slot)->text.size);
    ea_set_flag(L, "arff", (*slot)->rows.arff);
    if ((*slot)->text.encoding)
        ea_set_text(L, "encoding", (*slot)->text.encoding);
    (*slot)->text.encoding = NULL;
    ea_note_memory(L, (*slot)->text.size);
    return 2;
}

/* The text belongs to a handle on the stack, so that an error cannot leak it. */
static ea_text *push_empty_text(lua_State *L, const char *name)
{
    ea_file **slot = ea_push_file_handle(L);
    *slot = calloc(1, sizeof **slot);
    if (!*slot)
        ea_raise(L, "out of host memory for %s", name);
    return &(*slot)->text;
}

static int push_decoded(lua_State *L, ea_text *text, const char *name)
{
    EA_CALL(L, ea_text_decode(text, name, NULL, 1, err));
    lua_pushlstring(L, text->bytes, text->size);
    return 1;
}

static int decode_text(lua_State *L)
{
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size), *name = ea_check_text(L, 2, "path");
    ea_text *text = push_empty_text(L, name);
    EA_CALL(L, ea_text_copy(bytes, size, text, err));
    return push_decoded(L, text, name);
}

static int read_text(lua_State *L)
{
    const char *path = ea_check_text(L, 1, "path");
    ea_text *text = push_empty_text(L, path);
    ea_error err; /* no second try, as a pipe can be read only once */
    ea_raise_if_failed(L, ea_text_read(path, path, 1, text, &err), &err);
    return push_decoded(L, text, path);
}

static void fill_words(lua_State *L, const char *key, ea_dictionary *words)
{
    ea_push_field(L, 2, key);
    size_t count = ea_check_length(L, -1);
    ea_dictionary_clear(words);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, -1, (int)i + 1);
        const char *text = ea_check_text(L, -1, key);
        if (ea_dictionary_add(words, text, strlen(text)) == EA_ABSENT)
            ea_raise(L, "out of host memory for a list of words");
        lua_pop(L, 1);
    }
}

static int set_missing(lua_State *L)
{
    ea_file *file = ea_check_handle(L, 1, EA_FILE_HANDLE);
    fill_words(L, "anywhere", &file->missing.anywhere);
    fill_words(L, "among_numbers", &file->missing.among_numbers);
    file->missing.given = ea_flag_field(L, 2, "given");
    return 0;
}

/* Returns one of the characters in `allowed`, or 0 if the field is not set. */
static char mark_field(lua_State *L, const char *key, const char *allowed)
{
    const char *text = ea_push_field(L, 2, key) ? ea_check_text(L, -1, key) : "";
    if (strlen(text) > 1 || !strchr(allowed, *text))
        ea_raise(L, "%s: expected one of the characters \"%s\"", key, allowed);
    return *text;
}

static void push_file_column(lua_State *L, const ea_header *header, size_t c)
{
    const ea_file_column *column = &header->columns[c];
    lua_createtable(L, 0, 4);
    ea_set_text(L, "name", header->names.words[c].text);
    ea_set_text(L, "declared", kinds[column->declared]);
    if (column->unnamed)
        ea_set_flag(L, "unnamed", true);
    if (column->input || column->output)
        ea_set_text(L, "role", column->output ? "output" : "input");
}

static int read_header(lua_State *L)
{
    ea_file *file = ea_check_handle(L, 1, EA_FILE_HANDLE);
    ea_text_format given = {.delimiter = mark_field(L, "delimiter", ",;\t |:~^"),
                            .decimal = mark_field(L, "decimal", ".,"),
                            .likely_decimal = mark_field(L, "likely_decimal", ".,"),
                            .skip_given = ea_push_field(L, 2, "skip")};
    if (given.skip_given)
        given.skip = ea_integer_field(L, 2, "skip", 0, EA_MAX_ROWS);
    if (ea_push_field(L, 2, "header"))
        given.header = lua_toboolean(L, -1) ? EA_YES : EA_NO;
    EA_CALL(L, ea_file_read_header(file, &given, err));
    const ea_header *header = &file->header;
    lua_createtable(L, (int)header->names.count, 6);
    for (size_t c = 0; c < header->names.count; c++) {
        push_file_column(L, header, c);
        if (file->frame)
            ea_set_flag(L, "numbers", ea_frame_has_numbers(file->frame, c));
        lua_rawseti(L, -2, (int)c + 1);
    }
    ea_set_text(L, "delimiter", (char[]){file->rows.delimiter, '\0'});
    ea_set_text(L, "decimal", (char[]){file->rows.decimal, '\0'});
    ea_set_flag(L, "grouped", header->grouped);
    ea_set_flag(L, "point_unsure", header->point_unsure);
    ea_set_flag(L, "headerless", header->headerless);
    ea_set_flag(L, "header_unsure", header->header_unsure);
    ea_set_number(L, "skipped", (double)header->skipped);
    return 1;
}

static int declared_values(lua_State *L)
{
    const ea_file *file = ea_check_handle(L, 1, EA_FILE_HANDLE);
    size_t c = ea_check_integer(L, 2, "column", 1, (double)file->header.names.count) - 1;
    ea_push_words(L, &file->header.columns[c].allowed, SIZE_MAX);
    return 1;
}

static size_t source_field(lua_State *L, int table, const char *key)
{
    bool set = ea_push_field(L, table, key);
    lua_pop(L, 1);
    return set ? ea_integer_field(L, table, key, 1, EA_MAX_ATTRIBUTES + 1) - 1 : EA_ABSENT;
}

static int read_rows(lua_State *L)
{
    ea_file *file = ea_check_handle(L, 1, EA_FILE_HANDLE);
    ea_plan plan = {.row_weights = ea_flag_field(L, 2, "row_weights"),
                    .share = ea_flag_field(L, 2, "share"),
                    .glance = ea_flag_field(L, 2, "glance"),
                    .numeric_target = ea_flag_field(L, 2, "numeric_target"),
                    .attributes = lua_objlen(L, 2)};
    file->threads = (int)ea_integer_field(L, 2, "threads", 1, EA_MAX_THREADS);
    size_t *sources = ea_push_scratch(L, plan.attributes + 2, sizeof *sources);
    ea_kind *read_as = ea_push_scratch(L, plan.attributes + 1, sizeof *read_as);
    const char **names = ea_push_scratch(L, plan.attributes + 1, sizeof *names);
    for (size_t a = 0; a <= plan.attributes; a++) {
        if (a < plan.attributes)
            lua_rawgeti(L, 2, (int)a + 1);
        else
            ea_push_field(L, 2, "target");
        sources[a] = source_field(L, -1, "source");
        if (a < plan.attributes)
            read_as[a] = (ea_kind)ea_choice_field(L, -1, "kind", kinds);
        ea_push_field(L, -1, "name");
        names[a] = ea_check_text(L, -1, "name");
        lua_pop(L, 2);
    }
    sources[plan.attributes + 1] = source_field(L, 2, "weights");
    plan.sources = sources;
    plan.kinds = read_as;
    plan.names = names;
    ea_table **slot = ea_push_table_handle(L);
    EA_CALL(L, ea_file_read_rows(file, &plan, slot, err));
    ea_note_table(L, *slot);
    return 1;
}

const luaL_Reg ea_file_functions[] = {
    {"open_file", open_file},     {"decode_text", decode_text},
    {"read_text", read_text},     {"set_missing", set_missing},
    {"read_header", read_header}, {"declared_values", declared_values},
    {"read_rows", read_rows},     {NULL, NULL}};
