/* Gives libyaml's events as a Lua list. Typing the values and checking the keys is left to Lua. */
#include <stdlib.h>
#include <yaml.h>

#include "bind/bind.h"

enum { MAX_DEPTH = 16 }; /* libyaml takes quadratic time on deep nesting */

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
} document;

static void release_document(void *object)
{
    document *doc = object;
    yaml_event_delete(&doc->event);
    yaml_parser_delete(&doc->parser);
    free(doc);
}

static void push_event(lua_State *L, const yaml_event_t *event, const char *type)
{
    lua_newtable(L);
    ea_set_text(L, "type", type);
    ea_set_number(L, "line", (double)event->start_mark.line + 1);
    if (event->type != YAML_SCALAR_EVENT)
        return;
    lua_pushlstring(L, (const char *)event->data.scalar.value, event->data.scalar.length);
    lua_setfield(L, -2, "text");
    ea_set_flag(L, "plain", event->data.scalar.plain_implicit);
}

/* For a bad character, libyaml gives an offset in place of a line. */
static size_t problem_line(const yaml_parser_t *parser, const char *text, size_t size)
{
    if (parser->error != YAML_READER_ERROR)
        return parser->problem_mark.line + 1;
    size_t line = 1;
    for (size_t i = 0; i < parser->problem_offset && i < size; i++)
        line += text[i] == '\n';
    return line;
}

static int parse(lua_State *L)
{
    static const char *const types[] = {
        [YAML_ALIAS_EVENT] = "alias",         [YAML_SCALAR_EVENT] = "scalar",
        [YAML_SEQUENCE_START_EVENT] = "list", [YAML_SEQUENCE_END_EVENT] = "end",
        [YAML_MAPPING_START_EVENT] = "map",   [YAML_MAPPING_END_EVENT] = "end"};
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size), *path = ea_check_text(L, 2, "path");
    document **slot = ea_push_handle(L, EA_DOCUMENT_HANDLE, release_document);
    document *doc = *slot = calloc(1, sizeof *doc);
    if (!doc || !yaml_parser_initialize(&doc->parser))
        ea_raise(L, "out of host memory for %s", path);
    yaml_parser_set_input_string(&doc->parser, (const unsigned char *)text, size);
    lua_newtable(L);
    for (int count = 0, depth = 0; doc->event.type != YAML_STREAM_END_EVENT;) {
        yaml_event_delete(&doc->event);
        if (!yaml_parser_parse(&doc->parser, &doc->event))
            ea_raise(L, "%s:%zu: %s", path, problem_line(&doc->parser, text, size),
                     doc->parser.problem ? doc->parser.problem : "out of memory");
        yaml_event_type_t type = doc->event.type;
        depth += type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
        depth -= type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT;
        if (depth > MAX_DEPTH)
            ea_raise(L, "%s:%zu: nested too deeply", path, doc->event.start_mark.line + 1);
        if (types[type]) {
            push_event(L, &doc->event, types[type]);
            lua_rawseti(L, -2, ++count);
        }
    }
    return 1;
}

const luaL_Reg ea_yaml_functions[] = {{"parse_yaml", parse}, {NULL, NULL}};
