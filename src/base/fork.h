/* A forked process has only the thread that forked. But libgomp still counts on the team that this
 * thread had, and would wait for it for ever. It has no way to forget a team, which the host may
 * have made before the engine was even loaded. So that thread works alone. */
#ifndef EA_BASE_FORK_H
#define EA_BASE_FORK_H

typedef struct {
    int threads, levels; /* the host's settings, or no threads if they were left as they are */
} ea_team;

/* Until ea_team_restore, parallel regions run on this thread alone if its team may be lost. */
ea_team ea_team_avoid_if_lost(void);
void ea_team_restore(ea_team team);

#endif
