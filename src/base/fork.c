#include "base/fork.h"

#include <dlfcn.h>
#include <link.h>
#include <omp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FORKED_WITHOUT_EXEC = 0x40 }; /* PF_FORKNOEXEC, among the flags in /proc/self/stat */

static bool forked; /* since OpenMP was loaded; set only while the engine has no other thread */

static void note_fork(void)
{
    forked = true;
}

static bool is_forked_process(void)
{
    char line[1024];
    unsigned flags = 0;
    FILE *file = fopen("/proc/self/stat", "re");
    if (!file)
        return false;
    const char *after_name = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    if (after_name) /* NOLINTNEXTLINE(cert-err34-c): the kernel wrote the number */
        sscanf(after_name, ") %*c %*d %*d %*d %*d %*d %u", &flags);
    return flags & FORKED_WITHOUT_EXEC;
}

static const struct link_map *library_of(const void *address)
{
    Dl_info about;
    void *library;
    return dladdr1(address, &about, &library, RTLD_DL_LINKMAP) ? library : NULL;
}

static bool host_loaded_openmp_first(void)
{
    const struct link_map *own = library_of(&forked), *later = library_of(omp_get_max_threads);
    while (later && later != own)
        later = later->l_next;
    return later;
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    forked = host_loaded_openmp_first() && is_forked_process();
    pthread_atfork(NULL, NULL, note_fork);
}

ea_team ea_team_avoid_if_lost(void)
{
    if (!forked || gettid() != getpid()) /* a thread that began after the fork gets a new team */
        return (ea_team){0};
    ea_team team = {omp_get_max_threads(), omp_get_max_active_levels()};
    omp_set_num_threads(1);
    omp_set_max_active_levels(0);
    return team;
}

void ea_team_restore(ea_team team)
{
    if (!team.threads)
        return;
    omp_set_num_threads(team.threads);
    omp_set_max_active_levels(team.levels);
}
