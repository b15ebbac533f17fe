/* A data file is read in three steps, so that the caller can decide in between. First comes its
 * text, then its header, and then any of its columns, as often as they are wanted. */
#ifndef EA_DATA_FILE_H
#define EA_DATA_FILE_H

#include "data/header.h"
#include "data/table.h"
#include "data/text.h"

typedef struct ea_frame ea_frame;

typedef struct {
    char *name; /* for messages */
    int threads;
    ea_text text;
    ea_frame *frame;    /* columns in memory, in place of the text; else NULL */
    ea_missing missing; /* for the caller to fill before the header is read */
    ea_header header;
    ea_cursor rows; /* at the first one */
} ea_file;

/* See ea_text_map, ea_text_read and ea_text_decode. */
ea_status ea_file_open(const char *path, const char *encoding, int threads, bool together,
                       ea_file **out, ea_error *err);
void ea_file_free(ea_file *file);

ea_status ea_file_read_header(ea_file *file, const ea_text_format *given, ea_error *err);

/* A plan says which columns of the file to read, and how. */
typedef struct {
    size_t attributes;
    const size_t *sources; /* the attributes', the target's and the weights'; those may be absent */
    const ea_kind *kinds;  /* of the attributes */
    const char *const *names; /* for the attributes and the target */
    bool numeric_target;
    bool glance;      /* read only the rows in the first stretch of a file's text */
    bool row_weights; /* heed ARFF's */
    bool share; /* read only this rank's rows, then forget the text; not if there may be weights */
} ea_plan;

/* With no target, every row gets the class "". */
ea_status ea_file_read_rows(ea_file *file, const ea_plan *plan, ea_table **out, ea_error *err);

#endif
