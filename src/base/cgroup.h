/* The limits that a container or a batch scheduler sets through a cgroup, of version 1 or 2. */
#ifndef EA_BASE_CGROUP_H
#define EA_BASE_CGROUP_H

/* Each is the least along the path to the root, and INFINITY if there is none. */
typedef struct {
    double memory_bytes, cores;
} ea_cgroup_limits;

/* `membership` is a file like /proc/self/cgroup, and `mounts` a folder like /sys/fs/cgroup. */
ea_cgroup_limits ea_cgroup_read(const char *membership, const char *mounts);

/* Those of this process, which are read once. */
ea_cgroup_limits ea_cgroup_own(void);

#endif
