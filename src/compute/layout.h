/* Layouts: how a card's threads share the individuals, and how the genes are stored for them. */
#ifndef EA_COMPUTE_LAYOUT_H
#define EA_COMPUTE_LAYOUT_H

#include "device/driver.h"
#include "optim/problem.h"

typedef struct {
    uint32_t team, threads; /* for one individual, and in a block */
    uint32_t load;          /* genes fetched at once */
    uint32_t staged;        /* rows that a team keeps in shared memory */
    bool gene_major, atomic;
} ea_layout;

typedef enum { EA_NO_ALGORITHM, EA_GA, EA_PSO, EA_DE } ea_algorithm;

extern const char *const ea_layout_names[]; /* "auto" first, NULL last */

typedef enum { EA_CACHE_AUTO, EA_CACHE_SHARED, EA_CACHE_L1, EA_CACHE_OFF } ea_cache_setting;

typedef struct {
    int name; /* its place in ea_layout_names */
    ea_cache_setting cache;
    /* Tests and tuning overrule what would be chosen with these, unless they are 0. */
    uint32_t team, threads, each;
    bool never_resident, never_staged;
} ea_layout_options;

typedef struct {
    size_t individuals, gene_count, real_bytes;
    ea_work work;
} ea_shape;

ea_layout ea_layout_for_evaluating(const ea_card *card, ea_shape shape,
                                   const ea_layout_options *options);
/* For a kernel that also makes each individual, and stages it if it can. */
ea_layout ea_layout_for_evolving(const ea_card *card, ea_shape shape, ea_algorithm algorithm,
                                 const ea_layout_options *options);

/* The reals of shared memory for each team's rows. */
size_t ea_stage_reals(ea_layout layout, ea_shape shape);
/* What is left for rows beside a kernel's own variables. */
size_t ea_shared_room(const ea_card *card);

/* On the CPU, genes are always in rows. The layout says only which way vectors run. */
bool ea_layout_runs_across(ea_shape shape, const ea_layout_options *options);

#endif
