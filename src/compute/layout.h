/* A layout says how a card's threads share the individuals, and how their genes are stored. */
#ifndef EA_COMPUTE_LAYOUT_H
#define EA_COMPUTE_LAYOUT_H

#include "compute/program.h"
#include "device/driver.h"

enum {
    EA_BUSY_THREADS = 768, /* keep one multiprocessor busy */
    EA_BYTES_A_THREAD = 80 /* how much of a row suits one thread of a team */
};

typedef struct {
    uint32_t team, threads; /* for one individual, and in a block */
    uint32_t load;          /* genes fetched at once */
    uint32_t staged;        /* rows that a team keeps in shared memory */
    bool gene_major, atomic;
} ea_layout;

extern const char *const ea_layout_names[]; /* "auto" first, NULL last */
extern const ea_layout ea_layouts[];        /* in the same order */

typedef enum { EA_CACHE_AUTO, EA_CACHE_SHARED, EA_CACHE_L1, EA_CACHE_OFF } ea_cache_setting;

typedef struct {
    int name; /* its place in ea_layout_names */
    ea_cache_setting cache;
    /* Tests and tuning set these to overrule the automatic choice. A 0 leaves it as it is. */
    uint32_t team, threads, per_thread;
    bool never_resident, never_staged;
} ea_layout_options;

typedef struct {
    size_t individuals, gene_count, real_bytes;
    ea_work work;
} ea_shape;

ea_layout ea_layout_for_evaluating(const ea_card *card, ea_shape shape,
                                   const ea_layout_options *options);

/* Returns how many threads the loops of a function can keep busy. */
double ea_team_width(ea_work work);
/* Chooses a team for a function whose loops can keep `width` threads busy. */
uint32_t ea_choose_team(const ea_card *card, ea_shape shape, double width, size_t bytes_a_thread);
/* Shrinks a layout's blocks, or drops its staged rows, until they fit in shared memory. */
ea_layout ea_layout_fit(const ea_card *card, ea_shape shape, const ea_layout_options *options,
                        ea_layout layout);

/* Returns how many reals of shared memory each team needs for its rows. */
size_t ea_stage_reals(ea_layout layout, ea_shape shape);
/* Returns the bytes of shared memory that are left for rows beside a kernel's own variables. */
size_t ea_shared_room(const ea_card *card);

#endif
