#include "compute/layout.h"

#include "base/memory.h"

enum { MAX_TEAM = 256, HEAVY_ITERATION = 400 };
enum { KERNELS_OWN_BYTES = 10 << 10 }; /* of shared memory, mostly for the streams of rand() */

/* The first seven are those of Cárdenas-Montes and others (2015).
 * X(name, team, threads, load, staged, gene_major, atomic) */
#define LAYOUTS(X)                                                                                 \
    X("s1", 1, 32, 1, 0, false, false)                                                             \
    X("s1-float2", 1, 32, 2, 0, false, false)                                                      \
    X("s1-float4", 1, 32, 4, 0, false, false)                                                      \
    X("as3", 256, 256, 1, 1, false, true)                                                          \
    X("s4", 1, 32, 1, 0, true, false)                                                              \
    X("s4-float2", 1, 32, 2, 0, true, false)                                                       \
    X("s4-float4", 1, 32, 4, 0, true, false)                                                       \
    X("warp", 32, 128, 1, 0, false, false)                                                         \
    X("block", 256, 256, 1, 1, false, false)

#define NAME(name, ...) name,
#define LAYOUT(name, ...) {__VA_ARGS__},

const char *const ea_layout_names[] = {"auto", LAYOUTS(NAME) NULL};
const ea_layout ea_layouts[] = {{0}, LAYOUTS(LAYOUT)};

size_t ea_shared_room(const ea_card *card)
{
    return (size_t)card->shared_bytes - KERNELS_OWN_BYTES;
}

/* The size is an odd multiple of the team, so that a warp's teams read from different banks. */
size_t ea_stage_reals(ea_layout layout, ea_shape shape)
{
    size_t unit = layout.team < 32 ? ea_max(layout.team, 4) : 4;
    size_t reals = layout.staged * ea_round_up(shape.gene_count, 4);
    return reals ? (ea_ceil_div(reals, unit) | 1) * unit : 0;
}

/* A thread takes four light iterations, to outweigh the team's reduction, but only one heavy one.
 */
double ea_team_width(ea_work work)
{
    return work.parallelism / (work.cost > HEAVY_ITERATION * work.parallelism ? 1 : 4);
}

/* Larger teams spend more on their reductions, so a team grows only while there is work to share
 * and a reason: an idle card, scattered loads, or rows that crowd shared memory. */
uint32_t ea_choose_team(const ea_card *card, ea_shape shape, double width, size_t bytes_a_thread)
{
    size_t row_bytes = shape.gene_count * shape.real_bytes,
           busy = (size_t)card->multiprocessors * EA_BUSY_THREADS;
    uint32_t team = 1;
    for (; team < MAX_TEAM && width > (team < 32 ? team : 8.0 * team); team *= 2) {
        bool idle = shape.individuals * team < busy,
             scattered = team < 8 && row_bytes > (size_t)team * 32;
        bool crowded = row_bytes > (size_t)team * bytes_a_thread;
        if (!idle && !(shape.work.parallelism > 0 && (scattered || crowded)))
            break;
    }
    return team;
}

ea_layout ea_layout_fit(const ea_card *card, ea_shape shape, const ea_layout_options *options,
                        ea_layout layout)
{
    if (options->threads)
        layout.threads = options->threads;
    if (layout.team > 32)
        layout.threads = layout.team;
    size_t team_bytes = ea_stage_reals(layout, shape) * shape.real_bytes,
           room = ea_shared_room(card);
    while (layout.team <= 32 && layout.threads > 128 &&
           layout.threads / layout.team * team_bytes > room)
        layout.threads = (uint32_t)ea_round_up(layout.threads / 2, 32);
    layout.staged = layout.staged && !options->never_staged &&
                    layout.threads / layout.team * team_bytes <= room;
    return layout;
}

ea_layout ea_layout_for_evaluating(const ea_card *card, ea_shape shape,
                                   const ea_layout_options *options)
{
    ea_layout layout = ea_layouts[options->name];
    if (!options->name) {
        layout.team = options->team ? options->team
                                    : ea_choose_team(card, shape, ea_team_width(shape.work),
                                                     EA_BYTES_A_THREAD);
        layout.threads = 128;
        layout.staged = layout.team > 1;
        layout.load =
            layout.team == 1 && shape.work.parallelism == 0 && shape.gene_count > 32 ? 4 : 1;
    }
    return ea_layout_fit(card, shape, options, layout);
}
