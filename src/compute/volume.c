/* The boxes are swept from the longest last side down. Each adds that side times what its base adds
 * to the bases before it. Bases of one or two dimensions are kept as an outline. Others follow WFG
 * (While, Bradstreet and Barone, 2012): what a base adds is its own volume, less that of the
 * earlier ones cut down to it. */
#include "compute/volume.h"

#include <math.h>
#include <string.h>

#include "base/context.h"
#include "base/memory.h"
#include "compute/sort.h"
#include "indicators_job.h"

typedef struct {
    double width, height;
} corner;

/* What the sweep of one dimension needs while those of lower ones run. */
typedef struct {
    ea_ranked *order;
    double *bases; /* of the boxes so far, without those that lie inside others */
    double *cut;
} level;

typedef struct {
    level levels[EA_MAX_VOLUME_OBJECTIVES + 1];
    ea_ranked *spare;
    corner *outline;
} workspace;

static size_t lay_out(workspace *w, void *base, size_t count, uint32_t dimensions)
{
    size_t total = 0;
    w->spare = ea_place_in(base, &total, count, sizeof *w->spare);
    w->outline = ea_place_in(base, &total, count + 2, sizeof *w->outline);
    for (uint32_t d = (uint32_t)ea_min(dimensions, 3); d <= dimensions; d++) {
        size_t items = d > 3 ? count * (d - 1) : 0;
        w->levels[d].order = ea_place_in(base, &total, count, sizeof(ea_ranked));
        w->levels[d].bases = ea_place_in(base, &total, items, sizeof(double));
        w->levels[d].cut = ea_place_in(base, &total, items, sizeof(double));
    }
    return total;
}

size_t ea_volume_scratch_bytes(size_t count, uint32_t dimensions)
{
    workspace w;
    return lay_out(&w, NULL, count, dimensions);
}

/* In an outline, widths rise and heights fall. It has a corner at infinity at each end. This adds a
 * rectangle to it, and returns the area that is new. */
static double add_corner(corner *outline, uint32_t *count, corner added)
{
    uint32_t end = 0;
    for (uint32_t length = *count; length > 1; length -= length / 2)
        end += outline[end + length / 2 - 1].width < added.width ? length / 2 : 0;
    if (outline[end].height >= added.height)
        return 0;
    double area = 0, floor = outline[end].height;
    uint32_t first = end;
    for (;; first--) {
        corner left = outline[first - 1];
        bool covered = left.height <= added.height;
        area += (added.width - left.width) * ((covered ? left.height : added.height) - floor);
        if (!covered)
            break;
        floor = left.height;
    }
    end += outline[end].width == added.width;
    memmove(outline + first + 1, outline + end, (*count - end) * sizeof *outline);
    outline[first] = added;
    *count = *count + first + 1 - end;
    return area;
}

static double sweep_outline(workspace *w, const double *sides, uint32_t count)
{
    double volume = 0;
    uint32_t corners = 2;
    w->outline[0] = (corner){0, INFINITY}, w->outline[1] = (corner){INFINITY, 0};
    for (uint32_t place = 0; place < count; place++) {
        const double *box = sides + (size_t)3 * w->levels[3].order[place].index;
        volume += box[2] * add_corner(w->outline, &corners, (corner){box[0], box[1]});
    }
    return volume;
}

static double sweep_line(const ea_ranked *order, const double *sides, uint32_t count)
{
    double area = 0, width = 0;
    for (uint32_t place = 0; place < count; place++) {
        const double *box = sides + (size_t)2 * order[place].index;
        if (box[0] > width)
            area += box[1] * (box[0] - width), width = box[0];
    }
    return area;
}

static inline bool lies_inside(const double *box, const double *other, uint32_t dimensions)
{
    bool inside = true;
    for (uint32_t m = 0; m < dimensions; m++)
        inside &= box[m] <= other[m];
    return inside;
}

static bool lies_inside_any(const double *box, const double *list, uint32_t count,
                            uint32_t dimensions)
{
    for (uint32_t k = count; k--;)
        if (lies_inside(box, list + (size_t)k * dimensions, dimensions))
            return true;
    return false;
}

/* Adds a box to a list in place of those that lie inside it, and returns the list's new length. */
static uint32_t add_box(const double *box, double *list, uint32_t count, uint32_t dimensions)
{
    for (uint32_t k = count; k--;)
        if (lies_inside(list + (size_t)k * dimensions, box, dimensions))
            memmove(list + (size_t)k * dimensions, list + (size_t)--count * dimensions,
                    dimensions * sizeof *list);
    memcpy(list + (size_t)count * dimensions, box, dimensions * sizeof *list);
    return count + 1;
}

static double volume_of(workspace *w, const double *sides, uint32_t count, uint32_t dimensions);

/* Returns how much of a base the earlier ones cover. */
static double covered_volume(workspace *w, const level *at, uint32_t bases, const double *base,
                             uint32_t dimensions)
{
    uint32_t count = 0;
    for (const double *other = at->bases; bases--; other += dimensions) {
        double cut[EA_MAX_VOLUME_OBJECTIVES];
        for (uint32_t m = 0; m < dimensions; m++)
            cut[m] = other[m] < base[m] ? other[m] : base[m];
        if (!lies_inside_any(cut, at->cut, count, dimensions))
            count = add_box(cut, at->cut, count, dimensions);
    }
    return volume_of(w, at->cut, count, dimensions);
}

static double sweep_bases(workspace *w, const double *sides, uint32_t count, uint32_t dimensions)
{
    const level *at = w->levels + dimensions;
    uint32_t lower = dimensions - 1, bases = 0;
    double volume = 0;
    for (uint32_t place = 0; place < count && !ea_current->interrupted; place++) {
        const double *box = sides + (size_t)dimensions * at->order[place].index;
        if (lies_inside_any(box, at->bases, bases, lower))
            continue;
        volume +=
            box[lower] * (ea_box_volume(box, lower) - covered_volume(w, at, bases, box, lower));
        bases = add_box(box, at->bases, bases, lower);
    }
    return volume;
}

static double volume_of(workspace *w, const double *sides, uint32_t count, uint32_t dimensions)
{
    if (count <= 1)
        return count ? ea_box_volume(sides, dimensions) : 0;
    ea_ranked *order = w->levels[dimensions].order;
    for (uint32_t k = 0; k < count; k++)
        order[k] = ea_ranked_of(ea_key(-sides[(size_t)k * dimensions + dimensions - 1]), k);
    ea_sort_entries(order, w->spare, count, 1);
    if (dimensions <= 2)
        return dimensions == 1 ? sides[order->index] : sweep_line(order, sides, count);
    return dimensions == 3 ? sweep_outline(w, sides, count)
                           : sweep_bases(w, sides, count, dimensions);
}

ea_status ea_volume_of_boxes(const double *sides, uint32_t count, uint32_t dimensions,
                             void *scratch, double *volume, ea_error *err)
{
    workspace w;
    lay_out(&w, scratch, count, dimensions);
    *volume = volume_of(&w, sides, count, dimensions);
    return ea_poll_interrupt(err);
}
