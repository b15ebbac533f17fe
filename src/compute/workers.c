#include "compute/workers.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/context.h"
#include "base/memory.h"

enum {
    ANSWER_BYTES = 64 * EA_MAX_ANSWER_WIDTH,
    POLL_MS = 50,
    PARTING_MS = 200,        /* for a worker to end by itself */
    HOPELESS_FAILURES = 200, /* with no answer at all */
    CANNOT_RUN = 126,        /* and 127: the shell's exit statuses */
    FIRST_SECONDS = 60,      /* the timeouts, where the user gives none */
    LEAST_SECONDS = 10,
    SLOWEST_TIMES = 20
};

typedef struct {
    pid_t pid; /* 0 if it is not running */
    int input, output;
    bool busy, has_answered, refused; /* the last: it closed its input */
    size_t point;
    double since;
    char *line; /* what it is being sent */
    size_t line_bytes, sent;
    char answer[ANSWER_BYTES];
    size_t received;
} worker;

struct ea_workers {
    char *command;
    worker *all;
    struct pollfd *polled;
    size_t count, width, timeouts;
    double timeout, slowest;
    ea_workers_record record;
};

/* A worker has its own process group, so that Ctrl-C misses it and we can end its children. */
static int spawn(const char *command, int input, int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    bool path = strchr(command, '/') && !access(command, X_OK);
    char *script;
    if (asprintf(&script, "%s%s", ea_current->shell_prefix, path ? "exec \"$0\"" : command) < 0)
        return ENOMEM;
    const char *line[] = {"/bin/sh", "-c", script, path ? command : NULL, NULL};
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawn(pid, line[0], &actions, &attributes, (char **)line, environ);
    free(script);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static ea_status start(const ea_workers *workers, worker *w, ea_error *err)
{
    int in[2] = {-1, -1}, out[2] = {-1, -1};
    int failure = pipe2(in, O_CLOEXEC) || pipe2(out, O_CLOEXEC)
                      ? errno
                      : spawn(workers->command, in[0], out[1], &w->pid);
    int unused[] = {in[0], out[1], failure ? in[1] : -1, failure ? out[0] : -1};
    for (size_t i = 0; i < sizeof unused / sizeof *unused; i++)
        if (unused[i] >= 0)
            close(unused[i]);
    if (failure) {
        w->pid = 0;
        return ea_fail(err, EA_INVALID, "cannot start a worker: %s", strerror(failure));
    }
    w->input = in[1], w->output = out[0], w->has_answered = false;
    fcntl(w->input, F_SETFL, O_NONBLOCK);
    return EA_OK;
}

static void hang_up(worker *w)
{
    if (w->pid && w->input >= 0)
        close(w->input);
    w->input = -1;
}

/* Ends a worker, which has until `deadline` to exit by itself. Returns its waitpid status. */
static int end(worker *w, double deadline)
{
    int status = 0;
    siginfo_t ended = {0};
    if (!w->pid)
        return 0;
    hang_up(w);
    while (!waitid(P_PID, (id_t)w->pid, &ended, WEXITED | WNOHANG | WNOWAIT) && !ended.si_pid &&
           ea_now() < deadline)
        poll(NULL, 0, 1);
    kill(-w->pid, SIGKILL);
    while (waitpid(w->pid, &status, 0) < 0 && errno == EINTR)
        ;
    close(w->output);
    w->pid = 0;
    return status;
}

ea_status ea_workers_new(const char *command, size_t count, double timeout, size_t width,
                         ea_workers **out, ea_error *err)
{
    ea_workers *workers = malloc(sizeof *workers);
    if (!workers)
        return ea_no_memory(err, "workers");
    *workers = (ea_workers){.command = strdup(command),
                            .all = calloc(count, sizeof(worker)),
                            .polled = calloc(2 * count, sizeof(struct pollfd)),
                            .width = width,
                            .timeout = timeout};
    if (!workers->command || !workers->all || !workers->polled) {
        ea_workers_free(workers);
        return ea_no_memory(err, "workers");
    }
    workers->count = count;
    *out = workers;
    return EA_OK;
}

size_t ea_workers_width(const ea_workers *workers)
{
    return workers->width;
}

void ea_workers_free(ea_workers *workers)
{
    if (!workers)
        return;
    for (size_t i = 0; i < workers->count; i++)
        hang_up(&workers->all[i]);
    double deadline = ea_now() + PARTING_MS * 1e-3;
    for (size_t i = 0; i < workers->count; i++) {
        end(&workers->all[i], deadline);
        free(workers->all[i].line);
    }
    free(workers->command);
    free(workers->all);
    free(workers->polled);
    free(workers);
}

static ea_status begin(const ea_workers *workers, worker *w, ea_error *err)
{
    if (!w->pid)
        EA_TRY(start(workers, w, err));
    w->busy = true, w->refused = false;
    w->sent = w->received = 0;
    w->since = ea_now();
    return EA_OK;
}

/* Once a worker prints more than it is asked for, no answer can be matched to its point. */
static ea_status refuse_chatter(const char *extra, ea_error *err)
{
    return ea_fail(err, EA_INVALID,
                   "the command must print one line for each point, but also printed \"%.*s\": "
                   "send other output to standard error",
                   (int)ea_min(strcspn(extra, "\r\n"), 80), extra);
}

static ea_status check_silence(worker *w, ea_error *err)
{
    int waiting = 0;
    if (!w->pid || ioctl(w->output, FIONREAD, &waiting) || !waiting)
        return EA_OK;
    ssize_t got = read(w->output, w->answer, sizeof w->answer - 1);
    w->answer[got > 0 ? got : 0] = '\0';
    const char *extra = w->answer + strspn(w->answer, " \t\r\n");
    return *extra ? refuse_chatter(extra, err) : EA_OK;
}

static ea_status assign(const ea_workers *workers, worker *w, const char *point, ea_error *err)
{
    EA_TRY(check_silence(w, err));
    size_t room = strlen(point) + 2;
    char *line = realloc(w->line, room);
    if (!line)
        return ea_no_memory(err, "workers");
    w->line = line;
    w->line_bytes = (size_t)snprintf(line, room, "%s\n", point);
    return begin(workers, w, err);
}

/* The caller has written the cause. */
static ea_status fail(ea_workers *workers, worker *w, bool hopeless, ea_error *err)
{
    end(w, 0);
    w->busy = false;
    workers->record.failures++;
    if (workers->record.answers || (!hopeless && workers->record.failures < HOPELESS_FAILURES))
        return EA_OK;
    return ea_fail(err, EA_INVALID, "the command has never answered: %s", workers->record.cause);
}

#define EXPLAIN(workers, ...)                                                                      \
    snprintf((workers)->record.cause, sizeof(workers)->record.cause, __VA_ARGS__)

/* A program that ends after an answer, with the next point unread, is only started again. */
static ea_status handle_exit(ea_workers *workers, worker *w, ea_error *err)
{
    int unread = 0;
    ioctl(w->input, FIONREAD, &unread);
    int status = end(w, ea_now() + PARTING_MS * 1e-3),
        code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    if ((!code || unread || w->refused) && w->has_answered)
        return begin(workers, w, err);
    if (code < 0)
        EXPLAIN(workers, "a worker was ended by signal %d", WTERMSIG(status));
    else
        EXPLAIN(workers, "a worker ended with status %d", code);
    return fail(workers, w, code == CANNOT_RUN || code == CANNOT_RUN + 1, err);
}

/* Reads the first number into `row`, or if it is wider, all that the first line starts with,
 * between blanks or commas. Returns how many there are, even beyond its width. */
static size_t read_numbers(char *answer, size_t width, double *row, char **rest)
{
    size_t count = 0;
    *rest = answer;
    for (char *at = answer, *after; !count || (width > 1 && *at != '\n'); count++) {
        double value = strtod(at, &after);
        if (after == at)
            break;
        if (count < width)
            row[count] = value;
        *rest = after;
        at = after + strspn(after, " \t\r,");
    }
    return count;
}

static ea_status receive(ea_workers *workers, worker *w, double *values, ea_error *err)
{
    ssize_t got = read(w->output, w->answer + w->received, sizeof w->answer - 1 - w->received);
    if (got < 0 && errno == EINTR)
        return EA_OK;
    if (got <= 0 && !w->received)
        return handle_exit(workers, w, err);
    w->received += got > 0 ? (size_t)got : 0;
    w->answer[w->received] = '\0';
    if (got > 0 && !strchr(w->answer, '\n') && w->received < sizeof w->answer - 1)
        return EA_OK;
    char *rest;
    double row[EA_MAX_ANSWER_WIDTH];
    size_t width = workers->width, count = read_numbers(w->answer, width, row, &rest);
    if (rest != w->answer && rest[strspn(rest, " \t\r")] == '\n' && rest[strspn(rest, " \t\r\n")])
        return refuse_chatter(rest + strspn(rest, " \t\r\n"), err);
    if (rest == w->answer || rest[strspn(rest, " \t\r\n")]) {
        w->answer[strcspn(w->answer, "\r\n")] = '\0';
        EXPLAIN(workers, "expected one line with %s, got \"%.80s\"",
                width > 1 ? "a number for each objective" : "one number", w->answer);
        return fail(workers, w, false, err);
    }
    if (count != width && !(count == 1 && isnan(row[0]))) /* a lone NaN says that it has none */
        return ea_fail(err, EA_INVALID,
                       "expected the command to print %zu numbers, but it gave %zu", width, count);
    memcpy(values + w->point * width, row, count * sizeof *row);
    w->busy = false, w->has_answered = true;
    workers->record.answers++;
    workers->slowest = fmax(workers->slowest, ea_now() - w->since);
    return EA_OK;
}

static void send_more(worker *w)
{
    ssize_t written = write(w->input, w->line + w->sent, w->line_bytes - w->sent);
    if (written >= 0)
        w->sent += (size_t)written;
    else if (errno == EPIPE) /* its output will tell the rest */
        w->sent = w->line_bytes, w->refused = true;
}

static ea_status check_time(ea_workers *workers, worker *w, ea_error *err)
{
    double limit = workers->timeout > 0      ? workers->timeout
                   : workers->record.answers ? fmax(LEAST_SECONDS, SLOWEST_TIMES * workers->slowest)
                                             : FIRST_SECONDS;
    if (ea_now() - w->since <= limit)
        return EA_OK;
    EXPLAIN(workers,
            "no answer came in %.3g s (it must read each line as it comes, and flush its output "
            "after each; see the timeout)",
            limit);
    return fail(workers, w, workers->timeout == 0 && ++workers->timeouts > 1, err);
}

static ea_status poll_workers(ea_workers *workers, double *values, ea_error *err)
{
    for (size_t i = 0; i < workers->count; i++) {
        worker *w = &workers->all[i];
        if (w->busy && w->sent < w->line_bytes)
            send_more(w);
        workers->polled[2 * i] = (struct pollfd){w->busy ? w->output : -1, POLLIN, 0};
        workers->polled[2 * i + 1] =
            (struct pollfd){w->busy && w->sent < w->line_bytes ? w->input : -1, POLLOUT, 0};
    }
    poll(workers->polled, 2 * workers->count, POLL_MS);
    for (size_t i = 0; i < workers->count; i++) {
        worker *w = &workers->all[i];
        if (w->busy && workers->polled[2 * i].revents)
            EA_TRY(receive(workers, w, values, err));
        if (w->busy)
            EA_TRY(check_time(workers, w, err));
    }
    return EA_OK;
}

static ea_status work_through(ea_workers *workers, const char *const *points, size_t count,
                              double *values, ea_error *err)
{
    for (size_t next = 0;;) {
        bool busy = false;
        for (worker *w = workers->all; w < workers->all + workers->count; w++) {
            if (!w->busy && next < count) {
                w->point = next++;
                for (size_t m = 0; m < workers->width; m++)
                    values[w->point * workers->width + m] = NAN;
                EA_TRY(assign(workers, w, points[w->point], err));
            }
            busy |= w->busy;
        }
        if (!busy)
            return EA_OK;
        if (ea_current->interrupted || ea_current->held_signal)
            return ea_fail(err, EA_INTERRUPTED, "interrupted");
        EA_TRY(poll_workers(workers, values, err));
    }
}

ea_status ea_workers_evaluate(ea_workers *workers, const char *const *points, size_t count,
                              double *values, ea_workers_record *record, ea_error *err)
{
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    ea_status status = work_through(workers, points, count, values, err);
    sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    for (worker *w = workers->all; w < workers->all + workers->count; w++)
        if (w->busy) {
            end(w, 0);
            w->busy = false;
        }
    *record = workers->record;
    return status;
}
