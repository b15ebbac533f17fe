#include "base/replace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A temporary draft is named as its target plus these. Its writer locks it, so one with no lock
 * was left by a process that was killed. */
#define DRAFT_MARK ".gpuea-"
#define DRAFT_LETTERS "XXXXXX"

static bool write_all(int file, const char *bytes, size_t size)
{
    for (ssize_t written; size; bytes += written, size -= (size_t)written)
        if ((written = write(file, bytes, size)) < 0)
            return false;
    return !fsync(file);
}

/* If such a file were replaced, what the process prints would go to a file with no name. */
static bool is_printed_to(const struct stat *file)
{
    struct stat stream;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (!fstat(fd, &stream) && stream.st_dev == file->st_dev && stream.st_ino == file->st_ino)
            return true;
    return false;
}

static bool is_draft_of(const char *entry, const char *name)
{
    size_t length = strlen(name);
    return strlen(entry) == length + strlen(DRAFT_MARK DRAFT_LETTERS) &&
           !strncmp(entry, name, length) &&
           !strncmp(entry + length, DRAFT_MARK, strlen(DRAFT_MARK));
}

static void remove_if_abandoned(int folder, const char *draft)
{
    int file = openat(folder, draft, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return;
    if (!flock(file, LOCK_SH | LOCK_NB))
        unlinkat(folder, draft, 0);
    close(file);
}

static void clear_drafts(const char *target)
{
    char folder[PATH_MAX];
    const char *slash = strrchr(target, '/'), *name = slash ? slash + 1 : target;
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - target), target);
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (is_draft_of(entry->d_name, name))
            remove_if_abandoned(dirfd(listing), entry->d_name);
    closedir(listing);
}

/* Another process may clear a new draft away before it is locked. mkstemp takes no mode, and we
 * could not apply the umask ourselves, as reading it changes it for all threads. */
static int open_draft(const char *target, mode_t mode, char *draft, size_t size)
{
    for (unsigned letters; !getentropy(&letters, sizeof letters);) {
        struct stat about;
        snprintf(draft, size, "%s" DRAFT_MARK "%06x", target, letters & 0xffffff);
        int file = open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (file < 0 && errno == EEXIST)
            continue;
        if (file < 0 || flock(file, LOCK_EX) || fstat(file, &about) || about.st_nlink)
            return file;
        close(file);
    }
    return -1;
}

/* A link is followed, and an existing file keeps its permissions. */
ea_status ea_replace_file(const char *path, const char *bytes, size_t size, ea_error *err)
{
    char resolved[PATH_MAX], draft[PATH_MAX + sizeof DRAFT_MARK DRAFT_LETTERS];
    const char *target = realpath(path, resolved) ? resolved : path;
    struct stat old;
    bool exists = !stat(target, &old);
    if (exists && !S_ISREG(old.st_mode))
        return ea_fail(err, EA_FILE, "cannot write %s: it is not a plain file", path);
    if (exists && is_printed_to(&old))
        return ea_fail(err, EA_FILE, "cannot write %s: standard output or error goes there", path);
    clear_drafts(target);
    mode_t mode = exists ? old.st_mode & 0777 : 0666;
    int file = exists && access(target, W_OK) ? -1 : open_draft(target, mode, draft, sizeof draft);
    if (file < 0)
        return ea_fail(err, EA_FILE, "cannot write %s: %s", path, strerror(errno));
    if (exists)
        fchmod(file, mode);
    bool done = !bytes || (write_all(file, bytes, size) && !rename(draft, target));
    int cause = errno;
    if (!bytes || !done)
        unlink(draft);
    close(file);
    return done ? EA_OK : ea_fail(err, EA_FILE, "cannot write %s: %s", path, strerror(cause));
}

void ea_make_parents(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}
