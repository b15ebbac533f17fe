/* This is a card's back end. It specialises the kernels for the problem, and launches them. */
#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "optim/backend.h"

enum { MAX_RESIDENT_SIZE = 1024, OP_THREADS = 256 };
enum { GA_BYTES_A_THREAD = 160 }; /* The GA does more for each row, so it gets smaller teams. */

/* The shape covers all ranks, so that their number changes no layout, and so no rounding. */
static ea_shape shape_of(const ea_population *p)
{
    return (ea_shape){(size_t)p->pop.all_islands * p->pop.size, p->pop.gene_count,
                      ea_real_bytes(p->fp64), p->work};
}

typedef struct {
    const char *file, *name;
    ea_layout layout;
    size_t stage_reals;
    uint32_t max_block, min_blocks;
    ea_cache_setting cache;
    uint32_t per_thread; /* individuals a thread, where islands are resident */
} recipe;

/* Only what a kernel uses is set, so that more populations can share it. */
static void write_settings(const ea_population *p, recipe r, char *text, size_t room)
{
    const ea_breeding *b = &p->breeding;
    const struct {
        const char *name;
        size_t value;
    } settings[] = {
        {"FP64", p->fp64},
        {"GENES", p->pop.gene_count},
        {"SAME_BOUNDS", p->options.algorithm >= EA_PSO && p->same_bounds},
        {"RESIDENT", r.layout.staged > 1},
        {"TEAM", r.layout.team},
        {"STAGE", r.stage_reals},
        {"LOAD", r.layout.load},
        {"GROUPED", r.layout.gene_major},
        {"ATOMIC_SUMS", r.layout.atomic},
        {"SKIP_L1", r.cache == EA_CACHE_OFF},
        {"CACHE", r.cache}, /* it belongs to the loaded kernel, so each needs a copy of its own */
        {"MAX_BLOCK", r.max_block},
        {"MIN_BLOCKS", r.min_blocks},
        {"PER_THREAD", r.per_thread},
        {"SIZE", r.per_thread ? p->pop.size : 0},
        {"PLAIN", r.per_thread && b->tournament == 2 && !b->elitism && b->segments <= 1},
    };
    for (size_t i = 0, used = 0; i < sizeof settings / sizeof *settings; i++)
        used += (size_t)snprintf(text + used, room - used, "#define EA_%s %zu\n", settings[i].name,
                                 settings[i].value);
}

static ea_status build(ea_population *p, const ea_problem *problem, recipe r, ea_kernel **kernel,
                       ea_error *err)
{
    char settings[1024];
    write_settings(p, r, settings, sizeof settings);
    ea_source source = {r.file, settings, problem->program.source, problem->program.rounding};
    return ea_cuda_kernel(p->dev->cuda, &source, r.name, kernel, err);
}

static ea_grid staged_grid(ea_layout layout, ea_shape shape)
{
    size_t teams = layout.threads / layout.team;
    return (ea_grid){.blocks = ea_ceil_div(shape.individuals, teams),
                     .threads = layout.threads,
                     .shared_bytes = teams * ea_stage_reals(layout, shape) * shape.real_bytes};
}

static ea_status prepare_evaluating(ea_population *p, const ea_problem *problem,
                                    const ea_card *card, ea_error *err)
{
    ea_cache_setting cache = p->options.layout.cache;
    ea_layout layout = ea_layout_for_evaluating(card, shape_of(p), &p->options.layout);
    recipe r = {"evaluate.cu",  "evaluate", layout, ea_stage_reals(layout, shape_of(p)),
                layout.threads, 1,          cache,  0};
    p->pop.group = layout.gene_major ? layout.load : 0;
    p->evaluating.grid = staged_grid(layout, shape_of(p));
    p->evaluating.parts = layout.threads / layout.team;
    p->evaluating.grid.early = true;
    EA_TRY(build(p, problem, r, &p->evaluating.kernel, err));
    if (cache != EA_CACHE_SHARED && cache != EA_CACHE_L1)
        return EA_OK;
    return ea_cuda_prefer_shared(p->dev->cuda, p->evaluating.kernel,
                                 cache == EA_CACHE_SHARED ? 100 : 25, err);
}

/* A row has an odd number of pieces, which keeps neighbouring rows in different banks. */
static size_t resident_row_reals(const ea_population *p)
{
    size_t piece = p->fp64 || p->pop.gene_count <= 2 ? 2 : 4;
    return (ea_ceil_div(p->pop.gene_count, piece) | 1) * piece;
}

static size_t resident_bytes(const ea_population *p)
{
    size_t reals = ea_times(2 * ea_round_up(p->pop.size, 2), resident_row_reals(p) + 1);
    return ea_times(reals, ea_real_bytes(p->fp64));
}

/* Resident islands stay in shared memory. A few with much to do are quicker over the whole card. */
static bool stays_resident(const ea_population *p, const ea_card *card)
{
    if (p->options.algorithm != EA_GA || p->options.layout.never_resident ||
        p->pop.size > MAX_RESIDENT_SIZE || resident_bytes(p) > ea_shared_room(card))
        return false;
    double each = p->work.cost + 5.0 * p->pop.gene_count;
    return p->pop.all_islands >= (uint32_t)card->multiprocessors / 2 ||
           each * (double)ea_max(p->pop.size, 256) < 4e5;
}

/* Pairs need fewer instructions, but only a card with many individuals is still kept busy. */
static uint32_t individuals_a_thread(const ea_population *p, const ea_card *card)
{
    if (p->options.layout.per_thread)
        return p->options.layout.per_thread;
    bool many = shape_of(p).individuals >= (size_t)card->multiprocessors * 384;
    return many && p->pop.size > 32 ? 2 : 1;
}

static ea_status prepare_resident(ea_population *p, const ea_problem *problem, const ea_card *card,
                                  ea_error *err)
{
    uint32_t per_thread = individuals_a_thread(p, card);
    uint32_t threads = (uint32_t)ea_round_up(ea_ceil_div(p->pop.size, per_thread), 32);
    /* This limits registers so that a multiprocessor holds 1024 individuals, or 512 in fp64. */
    size_t blocks = (p->fp64 ? 512 : 1024) / (per_thread * threads);
    recipe r = {.file = "islands.cu",
                .name = "evolve",
                .layout = {.team = 1, .load = 1},
                .stage_reals = resident_row_reals(p),
                .max_block = threads,
                .min_blocks = (uint32_t)ea_min(ea_max(blocks, 1), 16),
                .per_thread = per_thread};
    p->resident = true;
    p->evolving.grid =
        (ea_grid){.blocks = p->pop.islands, .threads = threads, .shared_bytes = resident_bytes(p)};
    EA_TRY(build(p, problem, r, &p->evolving.kernel, err));
    return ea_cuda_capacity(p->dev->cuda, p->evolving.kernel, p->evolving.grid, &p->capacity, err);
}

/* Makes blocks large enough that each multiprocessor has only one, if it can, because a barrier
 * takes longer with more blocks. */
static ea_layout in_few_blocks(const ea_card *card, ea_shape shape,
                               const ea_layout_options *options, uint32_t team)
{
    size_t each = ea_ceil_div(shape.individuals * team, (size_t)card->multiprocessors);
    size_t threads = ea_min(ea_max(ea_round_up(each, 32), 128), shape.real_bytes == 4 ? 1024 : 512);
    return ea_layout_fit(
        card, shape, options,
        (ea_layout){.team = team, .threads = (uint32_t)threads, .load = 1, .staged = 1});
}

/* A particle's position, velocity and best stay in shared memory, if the card holds them all. */
static bool keep_particles(const ea_card *card, ea_shape shape, ea_layout *layout)
{
    size_t teams = layout->threads / layout->team;
    if (!layout->staged)
        return false;
    layout->staged = 3;
    return teams * (size_t)card->multiprocessors >= shape.individuals &&
           teams * ea_stage_reals(*layout, shape) * shape.real_bytes <= ea_shared_room(card);
}

static ea_layout layout_for_evolving(const ea_card *card, ea_shape shape, ea_algorithm algorithm,
                                     const ea_layout_options *options)
{
    double width = fmax((double)shape.gene_count / 4, ea_team_width(shape.work));
    uint32_t team =
        options->team ? options->team
                      : ea_choose_team(card, shape, width,
                                       algorithm == EA_GA ? GA_BYTES_A_THREAD : EA_BYTES_A_THREAD);
    /* With no loads to gather, half as many threads still keep the card busy. */
    bool halved = !options->team && team > 1 &&
                  shape.individuals * team >= (size_t)card->multiprocessors * EA_BUSY_THREADS;
    ea_layout resident = in_few_blocks(card, shape, options, halved ? team / 2 : team);
    if (algorithm == EA_PSO && !options->never_resident && keep_particles(card, shape, &resident))
        return resident;
    return in_few_blocks(card, shape, options, team);
}

static ea_status prepare_global(ea_population *p, const ea_problem *problem, const ea_card *card,
                                ea_error *err)
{
    static const char *const files[] = {[EA_GA] = "ga.cu", [EA_PSO] = "pso.cu", [EA_DE] = "de.cu"};
    ea_launch *l = &p->evolving;
    ea_layout layout =
        layout_for_evolving(card, shape_of(p), p->options.algorithm, &p->options.layout);
    uint32_t per_multiprocessor = p->fp64 ? 512 : 1024,
             max_block = layout.team > 32 ? layout.threads
                                          : (uint32_t)ea_max(per_multiprocessor, layout.threads);
    recipe r = {files[p->options.algorithm],
                "evolve",
                layout,
                ea_stage_reals(layout, shape_of(p)),
                max_block,
                (uint32_t)ea_max(per_multiprocessor / max_block, 1),
                EA_CACHE_AUTO,
                0};
    l->grid = staged_grid(layout, shape_of(p));
    EA_TRY(build(p, problem, r, &l->kernel, err));
    EA_TRY(ea_cuda_capacity(p->dev->cuda, l->kernel, l->grid, &p->capacity, err));
    size_t needed = ea_ceil_div(p->pop.size, layout.threads / layout.team);
    size_t rounds = ea_ceil_div(needed, ea_max(p->capacity / p->pop.islands, 1));
    l->parts = (uint32_t)ea_ceil_div(needed, rounds); /* no more blocks than end as soon */
    l->grid.blocks = ea_min((size_t)l->parts * p->pop.islands, ea_max(p->capacity, 1));
    l->grid.together = true;
    return EA_OK;
}

static ea_status prepare(ea_population *p, const ea_problem *problem, ea_error *err)
{
    const ea_card *card;
    if (problem->host || problem->program.serial)
        return ea_fail(err, EA_INVALID, "this objective runs only on the CPU");
    EA_TRY(ea_cuda_card(p->dev->cuda, &card, err));
    EA_TRY(prepare_evaluating(p, problem, card, err));
    if (p->options.algorithm == EA_NO_ALGORITHM)
        return EA_OK;
    return stays_resident(p, card) ? prepare_resident(p, problem, card, err)
                                   : prepare_global(p, problem, card, err);
}

static ea_status run_op(ea_population *p, ea_pop_op op, const void *job, size_t items,
                        ea_error *err)
{
    static const char *const names[] = {"initialise",    "update_record", "unpack",
                                        "update_memory", "send",          "receive"};
    ea_source source = {.file = "population_ops.cu",
                        .settings = p->fp64 ? "#define EA_FP64 1" : "#define EA_FP64 0"};
    ea_grid grid = {.blocks = ea_ceil_div(items, OP_THREADS / 32), .threads = OP_THREADS};
    if (op == EA_UPDATE_RECORD)
        grid = (ea_grid){.blocks = items,
                         .threads = (unsigned)ea_min(ea_round_up(p->pop.size, 32), 1024),
                         .early = true};
    ea_kernel *kernel;
    EA_TRY(ea_cuda_kernel(p->dev->cuda, &source, names[op], &kernel, err));
    return ea_cuda_run(p->dev->cuda, kernel, grid, job, err);
}

static ea_status evaluate(ea_population *p, ea_error *err)
{
    p->evaluating.grid.blocks = ea_ceil_div(ea_population_total(p), p->evaluating.parts);
    return ea_cuda_run(p->dev->cuda, p->evaluating.kernel, p->evaluating.grid, &p->pop, err);
}

static ea_status run_ga(ea_population *p, const ea_ga_job *job, ea_error *err)
{
    ea_grid grid = p->evolving.grid;
    grid.together |= job->migration.every && !job->migration.asynchronous;
    return ea_cuda_run(p->dev->cuda, p->evolving.kernel, grid, job, err);
}

static ea_status run_pso(ea_population *p, const void *job, ea_error *err)
{
    return ea_cuda_run(p->dev->cuda, p->evolving.kernel, p->evolving.grid, job, err);
}

/* A single generation needs no barrier, so it can start like any other kernel. */
static ea_status run_de(ea_population *p, const void *job, ea_error *err)
{
    ea_grid grid = p->evolving.grid;
    grid.early = ((const ea_de_job *)job)->generations == 1;
    grid.together = !grid.early;
    return ea_cuda_run(p->dev->cuda, p->evolving.kernel, grid, job, err);
}

const ea_optim_backend ea_optim_cuda = {prepare, run_op, evaluate, run_ga, run_pso, run_de};
