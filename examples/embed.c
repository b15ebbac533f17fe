/* A C program that learns rules from its own arrays, predicts, and minimises in two ways.
 *   cc examples/embed.c $(pkg-config --cflags --libs gpuea)
 *   GOMP_SPINCOUNT=10000 ./a.out
 * That setting keeps idle threads from slowing a busy machine; docs/embedding.md explains it. */
#include <gpuea.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 200, DIM = 2 };

static gpuea_context *context;

static void check(gpuea_status status)
{
    if (status == GPUEA_OK)
        return;
    fprintf(stderr, "%s\n", gpuea_error(context));
    exit(EXIT_FAILURE);
}

static void print_notice(const char *text, void *stream)
{
    fprintf(stream, "%s\n", text);
}

/* A parcel goes by van if it is heavy or bound for the islands. */
static gpuea_object *learn(void)
{
    static const char *const regions[] = {"city", "country", "islands"};
    const char *region[ROWS], *carrier[ROWS];
    double weight[ROWS];
    for (int i = 0; i < ROWS; i++) {
        weight[i] = i % 40;
        region[i] = regions[i % 3];
        carrier[i] = weight[i] > 30 || i % 3 == 2 ? "van" : "bicycle";
    }
    const gpuea_column columns[] = {
        {.name = "weight", .type = GPUEA_FLOAT64, .cells = weight, .rows = ROWS},
        {.name = "region", .type = GPUEA_STRING, .cells = region, .rows = ROWS},
        {.name = "carrier", .type = GPUEA_STRING, .cells = carrier, .rows = ROWS}};

    gpuea_object *options = gpuea_options(context), *table, *result, *model;
    check(gpuea_table(context, columns, 3, ROWS, &table));
    check(gpuea_set_text(options, "target", "carrier"));
    check(gpuea_set_number(options, "seed", 1));
    check(gpuea_learn(table, options, &result));
    check(gpuea_get_object(result, "model", &model));
    gpuea_release(result), gpuea_release(table), gpuea_release(options);

    const char *rules;
    check(gpuea_export_model(model, NULL, "text", &rules));
    printf("%s\n", rules);
    return model;
}

static void predict(const gpuea_object *model, double weight, const char *region)
{
    const gpuea_column columns[] = {
        {.name = "weight", .type = GPUEA_FLOAT64, .cells = &weight, .rows = 1},
        {.name = "region", .type = GPUEA_STRING, .cells = &region, .rows = 1}};
    gpuea_object *table, *classes;
    double index;
    check(gpuea_table(context, columns, 2, 1, &table));
    check(gpuea_predict(model, table, NULL, "prediction", &index, 1));

    char position[16];
    const char *carrier;
    snprintf(position, sizeof position, "%d", (int)index + 1);
    check(gpuea_get_object(model, "classes", &classes));
    check(gpuea_get_text(classes, position, &carrier));
    printf("%g kg to the %s: %s\n", weight, region, carrier);
    gpuea_release(classes), gpuea_release(table);
}

static double rosenbrock(const double *x)
{
    double along = 1 - x[0], across = x[1] - x[0] * x[0];
    return along * along + 100 * across * across;
}

static int evaluate(const gpuea_batch *batch, void *data)
{
    const double *points = batch->points;
    double *values = batch->values;
    (void)data;
    for (size_t i = 0; i < batch->rows; i++)
        values[i] = rosenbrock(points + i * batch->stride);
    return 0;
}

static gpuea_object *search_options(void)
{
    gpuea_object *options = gpuea_options(context);
    check(gpuea_set_numbers(options, "lower", (const double[DIM]){-2, -1}, DIM));
    check(gpuea_set_numbers(options, "upper", (const double[DIM]){2, 3}, DIM));
    check(gpuea_set_number(options, "target", 1e-10));
    return options;
}

static void print_minimum(const char *way, const gpuea_object *result)
{
    const double *x;
    size_t count;
    check(gpuea_get_numbers(result, "x", &x, &count));
    printf("%s: the minimum is at %.2f, %.2f\n", way, x[0], x[1]);
}

static void minimize_by_callback(void)
{
    gpuea_object *options = search_options(), *result;
    check(gpuea_set_objective(options, evaluate, NULL, 0));
    check(gpuea_minimize(options, &result));
    print_minimum("by a callback", result);
    gpuea_release(result), gpuea_release(options);
}

/* Returns how many points the optimizer asked for, which is 0 once it has stopped. */
static size_t step(gpuea_object *optimizer)
{
    const double *points;
    size_t count;
    check(gpuea_ask(optimizer, &points, &count));
    if (!count)
        return 0;
    double *values = malloc(count * sizeof *values);
    if (!values)
        exit(EXIT_FAILURE);
    for (size_t i = 0; i < count; i++)
        values[i] = rosenbrock(points + i * DIM);
    check(gpuea_tell(optimizer, values, count));
    free(values);
    return count;
}

static void minimize_by_asking(void)
{
    gpuea_object *options = search_options(), *optimizer, *result;
    check(gpuea_optimizer(options, &optimizer));
    while (step(optimizer))
        ;
    check(gpuea_optimizer_result(optimizer, &result));
    print_minimum("by ask and tell", result);
    gpuea_release(result), gpuea_release(optimizer), gpuea_release(options);
}

int main(void)
{
    context = gpuea_new();
    if (!context)
        return EXIT_FAILURE;
    gpuea_set_callback(context, GPUEA_NOTICE, print_notice, stderr);

    gpuea_object *model = learn();
    predict(model, 5, "city");
    predict(model, 35, "city");
    predict(model, 5, "islands");
    gpuea_release(model);

    minimize_by_callback();
    minimize_by_asking();
    gpuea_free(context);
    return EXIT_SUCCESS;
}
