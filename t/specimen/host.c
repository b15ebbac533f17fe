/* A program that embeds the engine, for t/90-whole-embedding.t.
 *   usage: host REPORT FIRST_CHUNK SECOND_CHUNK
 * It writes what it sees to REPORT, a name and a tab before each value, and prints nothing. */
#include <dlfcn.h>
#include <gpuea.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TEXT_BYTES = 1 << 16, STRESS_ROUNDS = 300 };

typedef struct {
    gpuea_context *context;
    const char *chunk;
    gpuea_status status;
    sem_t under_way; /* posted when a search says so */
    pthread_t thread;
    char heard[TEXT_BYTES];
} guest;

static FILE *report;
static char process_at_start[TEXT_BYTES];
static _Atomic int changes;

static void append(char *text, const char *more)
{
    strncat(text, more, TEXT_BYTES - strlen(text) - 1);
}

static void describe_process(char *text)
{
    char part[64];
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        snprintf(part, sizeof part, "%p ", (void *)action.sa_handler);
        append(text, part);
    }
    snprintf(part, sizeof part, "%p ", dlsym(RTLD_DEFAULT, "pow"));
    append(text, part);
    for (char **variable = environ; *variable; variable++)
        append(text, *variable);
}

/* Every callback does this too, as a change might be undone by the end of a run. */
static void check_process(void)
{
    char now[TEXT_BYTES] = "";
    describe_process(now);
    changes += strcmp(now, process_at_start) != 0;
}

static void hear(const char *text, void *data)
{
    guest *g = data;
    append(g->heard, text);
    append(g->heard, "|");
    check_process();
}

static void hear_under_way(const char *text, void *data)
{
    hear(text, data);
    sem_post(&((guest *)data)->under_way);
}

static void cancel_from_callback(const char *text, void *data)
{
    (void)text;
    gpuea_cancel(((guest *)data)->context);
}

static void run_from_callback(const char *text, void *data)
{
    guest *g = data;
    gpuea_run(g->context, text, "inner");
    hear(gpuea_error(g->context), g);
}

static guest *open_guest(void)
{
    guest *g = calloc(1, sizeof *g);
    if (!g || !(g->context = gpuea_new()))
        abort();
    sem_init(&g->under_way, 0, 0);
    gpuea_set_callback(g->context, GPUEA_NOTICE, hear, g);
    gpuea_set_callback(g->context, GPUEA_RESULT_JSON, hear, g);
    return g;
}

static void close_guest(guest *g)
{
    gpuea_free(g->context);
    free(g);
}

static void *run_chunk(void *data)
{
    guest *g = data;
    g->heard[0] = '\0';
    g->status = gpuea_run(g->context, g->chunk, "test");
    return NULL;
}

static void tell(const char *name, const guest *g)
{
    static const char *const statuses[] = {"ok", "failed", "cancelled"};
    fprintf(report, "%s\t%s|%s%s\n", name, statuses[g->status], g->heard, gpuea_error(g->context));
}

static void run(const char *name, guest *g, const char *chunk)
{
    g->chunk = chunk;
    run_chunk(g);
    tell(name, g);
}

static void *run_on_thread(void *data)
{
    run_chunk(data);
    sem_post(&((guest *)data)->under_way); /* in case it failed before it said so */
    return NULL;
}

static void start(guest *g, const char *chunk)
{
    while (!sem_trywait(&g->under_way))
        ;
    g->chunk = chunk;
    pthread_create(&g->thread, NULL, run_on_thread, g);
}

static void join(const char *name, guest *g)
{
    pthread_join(g->thread, NULL);
    tell(name, g);
}

static void try_two_contexts(const char *first, const char *second)
{
    guest *a = open_guest(), *b = open_guest();
    start(a, first), start(b, second); /* first of all, so that both load the libraries at once */
    join("first, at once", a), join("second, at once", b);
    run("first, in turn", b, first);
    run("second, in turn", a, second);
    run("setting a global", a, "mine = 1");
    run("globals", b, "ea.result({ mine = mine or 0 }, '')");
    close_guest(a);
    run("first, after the other is freed", b, first);
    close_guest(b);
}

static void try_messages(void)
{
    guest *g = open_guest();
    run("options", g,
        "local o = ea.options { { 'n', 'integer', default = 7 } } "
        "ea.result({ o.n, o.seed }, '')");
    run("syntax error", g, "x = = 1");
    run("error", g, "error('wrong')");
    run("error with no text", g, "error({})");
    run("usage error", g, "ea.usage_error('no such flag')");
    gpuea_set_callback(g->context, GPUEA_PROGRESS, hear, g);
    gpuea_set_callback(g->context, GPUEA_RESULT_TEXT, hear, g);
    const char *talk = "ea.progress('%d%%', 5) ea.notice('note') ea.result({ a = 1 }, 'text')";
    run("messages", g, talk);
    for (gpuea_message kind = GPUEA_NOTICE; kind <= GPUEA_RESULT_JSON; kind++)
        gpuea_set_callback(g->context, kind, NULL, NULL);
    run("no callbacks", g, talk);
    gpuea_set_callback(g->context, GPUEA_NOTICE, run_from_callback, g);
    run("nested", g, "ea.notice('x = 1')");

    run("waiting", g, "repeat until ea.clock() > 0.1");
    guest *later = open_guest();
    const char *clock = "ea.result({ ea.clock() }, '')";
    gpuea_set_callback(g->context, GPUEA_RESULT_JSON, hear, g);
    run("younger clock", later, clock), run("older clock", g, clock);
    close_guest(later), close_guest(g);
}

static void tell_failure(const char *name, const guest *g, gpuea_status status)
{
    fprintf(report, "%s\t%d|%d|%s\n", name, status, gpuea_error_kind(g->context),
            gpuea_error(g->context));
}

static void try_objects(void)
{
    guest *g = open_guest();
    gpuea_object *options = gpuea_options(g->context), *inner = gpuea_options(g->context), *echo;
    const char *json;
    double number;
    gpuea_set_numbers(options, "bounds", (double[]){-INFINITY, 0.1, NAN}, 3);
    gpuea_set_json(options, "names", "[\"a\", true]");
    gpuea_set_number(options, "gone", 1), gpuea_set_json(options, "gone", " null");
    gpuea_set_text(inner, "1", "first");
    gpuea_set_object(options, "inner", inner);
    gpuea_release(inner);
    gpuea_run_with(g->context, "collectgarbage() return ...", "test", options, &echo);
    gpuea_get_json(echo, NULL, &json);
    fprintf(report, "options by name\t%s\n", json);
    tell_failure("two values as JSON", g, gpuea_set_json(options, "seed", "1, 2"));
    tell_failure("no name", g, gpuea_set_number(options, NULL, 1));
    tell_failure("wrong field", g, gpuea_get_number(echo, "names", &number));
    tell_failure("right field", g, gpuea_get_object(echo, "gone", &inner));
    gpuea_release(echo);
    close_guest(g);
    fprintf(report, "after its context\t%d\n", gpuea_get_number(options, "bounds", &number));
    gpuea_release(options), gpuea_release(inner);
}

/* A search that sends one result when it is under way, and that only a cancellation ends. */
#define ENDLESS(options)                                                                           \
    "local calls = 0 ea.minimize { dim = 2, lower = 0, upper = 1, seconds = 1e6, " options         \
    " algorithm = 'ga', objective = function(x) calls = calls + 1 "                                \
    "if calls == 500 then ea.result({}, 'going') end return x[1] - calls end }"

static void cancel_when_under_way(const char *name, guest *g, const char *chunk)
{
    gpuea_set_callback(g->context, GPUEA_NOTICE, NULL, NULL);
    gpuea_set_callback(g->context, GPUEA_RESULT_JSON, NULL, NULL);
    gpuea_set_callback(g->context, GPUEA_RESULT_TEXT, hear_under_way, g);
    start(g, chunk);
    sem_wait(&g->under_way);
    gpuea_cancel(g->context);
    join(name, g);
    gpuea_set_callback(g->context, GPUEA_RESULT_TEXT, NULL, NULL);
    gpuea_set_callback(g->context, GPUEA_RESULT_JSON, hear, g);
}

/* Its third batch fails. */
static int fragile(const gpuea_batch *batch, void *data)
{
    for (size_t i = 0; i < batch->rows; i++)
        ((double *)batch->values)[i] = 7.25;
    return ++*(int *)data == 3;
}

static void try_failing_search(void)
{
    gpuea_context *context = gpuea_new();
    gpuea_object *options = gpuea_options(context), *result, *so_far;
    const char *stopped = "";
    double best = 0;
    int calls = 0;
    gpuea_set_json(options, "variables", "[{\"name\": \"a\", \"lower\": 0, \"upper\": 1}]");
    gpuea_set_objective(options, fragile, &calls, 0);
    gpuea_status status = gpuea_minimize(options, &result);
    gpuea_unfinished_result(context, &so_far);
    gpuea_get_number(so_far, "best", &best);
    gpuea_get_text(so_far, "stopped", &stopped);
    fprintf(report, "failed search\t%d|%d|%g|%s\n", status, result != NULL, best, stopped);
    gpuea_release(so_far), gpuea_release(options);
    gpuea_free(context);
}

static void try_cancelling(const char *first)
{
    guest *g = open_guest(), *other = open_guest();
    start(other, first);
    cancel_when_under_way("cancelled", g, ENDLESS(""));
    join("first, beside a cancellation", other);
    cancel_when_under_way("cancelled with a checkpoint", g, ENDLESS("checkpoint = 'saved',"));
    cancel_when_under_way(
        "interruptible", g,
        "ea.result({}, tostring(ea.interruptible(function() " ENDLESS("") " end)))");
    gpuea_cancel(g->context);
    run("first, after cancellations", g, first);
    gpuea_set_callback(g->context, GPUEA_RESULT_JSON, NULL, NULL);
    gpuea_set_callback(g->context, GPUEA_RESULT_TEXT, cancel_from_callback, g);
    run("cancelled by a callback", g, ENDLESS(""));
    gpuea_set_callback(g->context, GPUEA_PROGRESS, cancel_from_callback, g);
    run("cancelled learning", g,
        "ea.learn { train = 'bundled:examples/loans-train.csv', quiet = false, device = 'cpu' }");
    close_guest(g), close_guest(other);
}

static void *keep_cancelling(void *data)
{
    guest *g = data;
    for (int round = 0; round < STRESS_ROUNDS; round++) {
        usleep(20 * round);
        gpuea_cancel(g->context);
    }
    sem_post(&g->under_way);
    return NULL;
}

/* Cancellations fall at any moment, also while the library is loading. */
static void try_cancelling_anywhere(const char *second)
{
    guest *g = open_guest();
    int failures = 0;
    pthread_create(&g->thread, NULL, keep_cancelling, g);
    while (sem_trywait(&g->under_way))
        failures += gpuea_run(g->context, second, "test") == GPUEA_FAILED;
    pthread_join(g->thread, NULL);
    fprintf(report, "failures among cancellations\t%d\n", failures);
    run("second, after many cancellations", g, second);
    close_guest(g);
}

static void on_signal(int number)
{
    (void)number;
}

/* Each of the four whole numbers is on the front of these two. */
static int rise_and_fall(const gpuea_batch *batch, void *data)
{
    (void)data;
    for (size_t i = 0; i < batch->rows; i++) {
        double x = ((const double *)batch->points)[i * batch->stride];
        double *values = (double *)batch->values + i * batch->width;
        values[0] = x, values[1] = 9 - x * x;
    }
    return batch->width != 2;
}

static void tell_front(const char *name, gpuea_object *result)
{
    gpuea_object *front, *point;
    char place[] = "1";
    gpuea_get_object(result, "front", &front);
    fprintf(report, "%s\t", name);
    for (; gpuea_get_object(front, place, &point) == GPUEA_OK && point; place[0]++) {
        const double *values;
        size_t count;
        gpuea_get_numbers(point, "values", &values, &count);
        fprintf(report, "(%g %g)", values[0], values[count - 1]);
        gpuea_release(point);
    }
    fprintf(report, "\n");
    gpuea_release(front), gpuea_release(result);
}

static void try_fronts(void)
{
    gpuea_context *context = gpuea_new();
    gpuea_object *options = gpuea_options(context), *optimizer, *result;
    gpuea_set_json(options, "variables",
                   "[{\"name\": \"a\", \"lower\": 0, \"upper\": 3, \"integer\": true}]");
    gpuea_set_number(options, "generations", 3);
    gpuea_set_number(options, "objectives", 2);
    gpuea_optimizer(options, &optimizer);
    const double *points;
    for (size_t rows; gpuea_ask(optimizer, &points, &rows) == GPUEA_OK && rows;) {
        double values[2 * rows];
        rise_and_fall(&(gpuea_batch){points, values, rows, 1, 1, 2, .card = -1}, NULL);
        if (gpuea_tell(optimizer, values, rows) != GPUEA_OK)
            break;
    }
    gpuea_optimizer_result(optimizer, &result);
    tell_front("told front", result);
    gpuea_set_objective(options, rise_and_fall, NULL, 0);
    gpuea_minimize(options, &result);
    tell_front("front", result);
    gpuea_release(optimizer), gpuea_release(options);
    gpuea_free(context);
}

/* The least sum of each item times its position has the items in falling order. */
static int weigh_order(const gpuea_batch *batch, void *data)
{
    (void)data;
    for (size_t i = 0; i < batch->rows; i++) {
        double sum = 0;
        for (size_t j = 0; j < batch->columns; j++)
            sum += (double)j * ((const double *)batch->points)[i * batch->stride + j];
        ((double *)batch->values)[i] = sum;
    }
    return 0;
}

static void try_orders(void)
{
    gpuea_context *context = gpuea_new();
    gpuea_object *options = gpuea_options(context), *result;
    gpuea_set_number(options, "permutation", 4);
    gpuea_set_number(options, "evaluations", 500);
    gpuea_set_objective(options, weigh_order, NULL, 0);
    const double *p;
    size_t count;
    if (gpuea_minimize(options, &result) == GPUEA_OK &&
        gpuea_get_numbers(result, "x", &p, &count) == GPUEA_OK && count == 4)
        fprintf(report, "order\t%g %g %g %g\n", p[0], p[1], p[2], p[3]);
    gpuea_release(result), gpuea_release(options);
    gpuea_free(context);
}

int main(int argc, char **argv)
{
    if (argc != 4 || !(report = fopen(argv[1], "w")))
        return 2;
    signal(SIGINT, on_signal), signal(SIGTERM, on_signal);
    setlinebuf(report);
    umask(027);
    describe_process(process_at_start);
    try_two_contexts(argv[2], argv[3]);
    try_messages();
    try_objects();
    try_failing_search();
    try_fronts();
    try_orders();
    try_cancelling(argv[2]);
    try_cancelling_anywhere(argv[3]);
    gpuea_free(NULL);
    fprintf(report, "changes during runs\t%d\n", changes);
    changes = 0;
    check_process();
    fprintf(report, "changes that remain\t%d\n", changes);
    return fclose(report);
}
