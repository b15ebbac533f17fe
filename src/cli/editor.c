/* The module gpuea.editor: reading a line from the terminal with libedit. */
#include <histedit.h>
#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "base/replace.h"
#include "cli/cli.h"

enum { POLL_MS = 100, COMPLETER_ARGUMENT = 3 };

typedef struct {
    EditLine *line;
    History *history;
    locale_t locale; /* this thread's while libedit runs, so that the process keeps "C" */
    /* While a line is read: */
    lua_State *L;
    const char *prompt;
} editor;

static editor *editor_of(EditLine *line)
{
    void *self = NULL;
    el_get(line, EL_CLIENTDATA, &self);
    return self;
}

static const char *prompt_of(EditLine *line)
{
    return editor_of(line)->prompt;
}

/* After Ctrl-Z and `fg`, the terminal has the shell's modes. */
static void restore_modes(EditLine *line, const struct termios *modes)
{
    struct termios now;
    if (!tcgetattr(STDIN_FILENO, &now) && now.c_lflag != modes->c_lflag) {
        tcsetattr(STDIN_FILENO, TCSANOW, modes);
        el_set(line, EL_REFRESH);
    }
}

/* Returns false after Ctrl-C. It polls, since a signal just before a read would not end the read.
 */
static bool await_input(EditLine *line)
{
    struct termios modes = {0};
    tcgetattr(STDIN_FILENO, &modes);
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    for (int ready = 0; ready <= 0 && !ea_current->interrupted;) {
        ready = poll(&input, 1, POLL_MS);
        restore_modes(line, &modes);
    }
    return !ea_current->interrupted;
}

static int read_character(EditLine *line, wchar_t *character)
{
    mbstate_t state = {0};
    char byte = 0;
    while (await_input(line) && read(STDIN_FILENO, &byte, 1) == 1) {
        size_t length = mbrtowc(character, &byte, 1, &state);
        if (length <= 1)
            return 1;
        if (length == (size_t)-1) /* not text in this encoding */
            state = (mbstate_t){0};
    }
    return 0;
}

/* Asks Lua what to insert, and what to list. No error may unwind through libedit. */
static int ask_completer(lua_State *L)
{
    EditLine *line = lua_touserdata(L, 1);
    const LineInfo *typed = el_line(line);
    lua_pushlstring(L, typed->buffer, (size_t)(typed->cursor - typed->buffer));
    lua_call(L, 1, 2);
    if (lua_isstring(L, -2))
        el_insertstr(line, lua_tostring(L, -2));
    if (lua_isstring(L, -1))
        printf("\n%s\n", lua_tostring(L, -1));
    return 1;
}

static unsigned char complete(EditLine *line, int key)
{
    (void)key;
    lua_State *L = editor_of(line)->L;
    lua_pushvalue(L, COMPLETER_ARGUMENT + 1);
    lua_pushlightuserdata(L, line);
    lua_pushvalue(L, COMPLETER_ARGUMENT);
    bool failed = lua_pcall(L, 2, 1, 0), listed = lua_isstring(L, -1);
    lua_pop(L, 1);
    return failed ? CC_ERROR : listed ? CC_REDISPLAY : CC_REFRESH;
}

/* In the "C" locale, which is usual in containers, libedit would drop all but ASCII. */
static locale_t text_locale(void)
{
    locale_t users = newlocale(LC_CTYPE_MASK, "", NULL);
    if (users && strcmp(nl_langinfo_l(CODESET, users), "ANSI_X3.4-1968") != 0)
        return users;
    locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", users);
    return unicode ? unicode : users;
}

static void configure(editor *self)
{
    static const char *const keys[][2] = {{"^I", "complete"},
                                          {"^R", "em-inc-search-prev"},
                                          {"^W", "ed-delete-prev-word"},
                                          {"\\e[1~", "ed-move-to-beg"},
                                          {"\\e[3~", "ed-delete-next-char"},
                                          {"\\e[4~", "ed-move-to-end"},
                                          {"\\e[1;5C", "em-next-word"},
                                          {"\\e[1;5D", "ed-prev-word"}};
    el_set(self->line, EL_CLIENTDATA, self);
    el_set(self->line, EL_EDITOR, "emacs");
    el_set(self->line, EL_PROMPT, prompt_of);
    el_set(self->line, EL_GETCFN, read_character);
    el_set(self->line, EL_HIST, history, self->history);
    el_set(self->line, EL_ADDFN, "complete", "Complete a name", complete);
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        el_set(self->line, EL_BIND, keys[i][0], keys[i][1], NULL);
    el_source(self->line, NULL); /* ~/.editrc */
}

static void release(void *object)
{
    editor *self = object;
    if (self->line)
        el_end(self->line);
    if (self->history)
        history_end(self->history);
    if (self->locale)
        freelocale(self->locale);
    free(self);
}

static int open_editor(lua_State *L)
{
    int entries = (int)ea_check_integer(L, 1, "entries", 1, INT_MAX);
    editor **slot = ea_push_handle(L, EA_EDITOR_HANDLE, release);
    editor *self = *slot = calloc(1, sizeof *self);
    if (!self || !(self->history = history_init()))
        ea_raise(L, "out of memory for the line editor");
    HistEvent event;
    history(self->history, &event, H_SETSIZE, entries);
    self->locale = text_locale();
    locale_t before = uselocale(self->locale);
    self->line = el_init("gpuea", stdin, stdout, stderr);
    if (self->line)
        configure(self);
    uselocale(before);
    if (!self->line)
        ea_raise(L, "cannot start the line editor");
    return 1;
}

static int read_line(lua_State *L)
{
    editor *self = ea_check_handle(L, 1, EA_EDITOR_HANDLE);
    self->prompt = ea_check_text(L, 2, "prompt");
    self->L = L;
    luaL_checktype(L, COMPLETER_ARGUMENT, LUA_TFUNCTION);
    lua_settop(L, COMPLETER_ARGUMENT);
    lua_pushcfunction(L, ask_completer); /* now, while running out of memory may still raise */
    locale_t before = uselocale(self->locale);
    el_resize(self->line);
    int count = 0;
    const char *typed = el_gets(self->line, &count);
    uselocale(before);
    if (!typed || count <= 0 || ea_current->interrupted)
        return 0;
    size_t length = strlen(typed);
    lua_pushlstring(L, typed, length - (length && typed[length - 1] == '\n'));
    return 1;
}

static int remember(lua_State *L)
{
    editor *self = ea_check_handle(L, 1, EA_EDITOR_HANDLE);
    HistEvent event;
    history(self->history, &event, H_ENTER, ea_check_text(L, 2, "entry"));
    return 0;
}

static int make_parents(lua_State *L)
{
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s", ea_check_text(L, 1, "path"));
    if (length > 0 && length < PATH_MAX)
        ea_make_parents(path);
    return 0;
}

const luaL_Reg ea_editor_functions[] = {{"open", open_editor},
                                        {"read", read_line},
                                        {"remember", remember},
                                        {"make_parents", make_parents},
                                        {NULL, NULL}};
