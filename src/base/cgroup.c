#include "base/cgroup.h"

#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A file's first or second number. "max", -1 and a missing file all mean no limit. */
static double number_in(const char *folder, const char *name, bool second)
{
    char path[PATH_MAX + 32], line[64], *rest = line;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return INFINITY;
    double number = fgets(line, sizeof line, file) ? strtod(line, &rest) : 0;
    fclose(file);
    if (second && number > 0)
        number = strtod(rest, NULL);
    return number > 0 ? number : INFINITY;
}

/* The two versions name their files differently, so all names are tried. */
static void tighten(ea_cgroup_limits *limits, const char *folder)
{
    double memory = fmin(number_in(folder, "memory.max", false),
                         number_in(folder, "memory.limit_in_bytes", false));
    double quota =
        fmin(number_in(folder, "cpu.max", false), number_in(folder, "cpu.cfs_quota_us", false));
    limits->memory_bytes = fmin(limits->memory_bytes, memory);
    if (isinf(quota))
        return;
    double period =
        fmin(number_in(folder, "cpu.max", true), number_in(folder, "cpu.cfs_period_us", false));
    limits->cores = fmin(limits->cores, quota / period);
}

/* A container may see its own group as the root, in which case the folders below are missing. */
static void climb(ea_cgroup_limits *limits, const char *mounts, const char *hierarchy,
                  const char *group)
{
    char folder[PATH_MAX];
    size_t root = strlen(mounts) + strlen(hierarchy);
    if (snprintf(folder, sizeof folder, "%s%s%s/", mounts, hierarchy, group) >= PATH_MAX)
        return;
    for (char *slash; (slash = strrchr(folder + root, '/'));) {
        *slash = '\0';
        tighten(limits, folder);
    }
}

/* A line is "NUMBER:CONTROLLER,...:GROUP", with no controller in version 2. */
static void read_line(ea_cgroup_limits *limits, const char *mounts, char *line)
{
    strsep(&line, ":");
    char *controllers = strsep(&line, ":"), *group = strsep(&line, "\n");
    if (!group)
        return;
    if (!strcmp(group, "/"))
        *group = '\0';
    for (const char *name; (name = strsep(&controllers, ","));) {
        if (!*name)
            climb(limits, mounts, "", group);
        else if (!strcmp(name, "memory"))
            climb(limits, mounts, "/memory", group);
        else if (!strcmp(name, "cpu"))
            climb(limits, mounts, "/cpu", group);
    }
}

ea_cgroup_limits ea_cgroup_read(const char *membership, const char *mounts)
{
    ea_cgroup_limits limits = {INFINITY, INFINITY};
    FILE *file = fopen(membership, "re");
    if (!file)
        return limits;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);)
        read_line(&limits, mounts, line);
    fclose(file);
    return limits;
}

static ea_cgroup_limits own; /* set once */

static void read_own(void)
{
    own = ea_cgroup_read("/proc/self/cgroup", "/sys/fs/cgroup");
}

ea_cgroup_limits ea_cgroup_own(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_own);
    return own;
}
