/* The program. Only this folder touches the process: its signals, environment and exit status. */
#ifndef EA_CLI_CLI_H
#define EA_CLI_CLI_H

#include "bind/bind.h"
#include "cluster/cluster.h"

enum { EA_EXIT_FAILED = 1 };

extern const luaL_Reg ea_editor_functions[]; /* the module gpuea.editor */

/* Makes Ctrl-C interrupt this context, and a second one end the process. */
void ea_catch_signals(ea_context *context);
void ea_stop_catching_signals(void);
int ea_attempt(lua_State *L); /* process.attempt, for the REPL */

/* Joins the MPI job, if a launcher has started this process as one of several. It returns NULL,
 * having printed why, if that fails. */
ea_job *ea_join_ranks(void);
/* Returns the exit status. `whole` says that the script ran to its end. */
int ea_leave_ranks(int status, bool whole);

#endif
