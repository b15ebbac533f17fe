/* Factors and solves of any size go a panel of columns at a time. A product takes what the finished
 * columns contribute from the panel, and a small triangular block then finishes it. These are the
 * left-looking algorithms, so nearly all the work is in the products. */
#include "base/context.h"
#include "base/memory.h"
#include "compute/matrix_steps.h"

static const ea_matrix_steps *steps_of(ea_algebra on)
{
    return on.dev->cuda ? &ea_matrix_steps_cuda : &ea_matrix_steps_cpu;
}

/* The devices know thin products only with few rows, so one with few columns is transposed. */
ea_status ea_multiply(ea_algebra on, ea_product_job job, ea_error *err)
{
    ea_product_job turned = job;
    turned.into = ea_transposed(job.into);
    turned.a = ea_transposed(job.b), turned.b = ea_transposed(job.a);
    turned.rows = job.columns, turned.columns = job.rows;
    bool turn = job.columns <= EA_THIN && job.columns < job.rows;
    return steps_of(on)->multiply(on, turn ? turned : job, err);
}

static ea_status subtract_product(ea_algebra on, ea_product_job job, ea_error *err)
{
    job.scale = -1, job.keep = 1;
    EA_TRY(ea_poll_interrupt(err));
    return job.depth ? ea_multiply(on, job, err) : EA_OK;
}

static ea_status factor_panel(ea_algebra on, ea_factor_job job, uint32_t first, ea_error *err)
{
    uint32_t rows = job.size - first, width = (uint32_t)ea_min(rows, EA_PANEL);
    ea_operand finished = ea_corner(on, job.into, first, 0);
    ea_operand panel = ea_corner(on, job.into, first, first);
    ea_product_job update = {.into = panel,
                             .a = finished,
                             .b = ea_transposed(finished),
                             .rows = rows,
                             .columns = width,
                             .depth = first,
                             .batches = job.batches};
    ea_solve_job below = {
        .factor = panel, .size = width, .rows = rows - width, .batches = job.batches};
    job.into = job.from = panel, job.size = width, job.continues = first > 0;
    EA_TRY(subtract_product(on, update, err));
    EA_TRY(steps_of(on)->factor_blocks(on, job, err));
    if (!below.rows)
        return EA_OK;
    below.b = ea_corner(on, panel, width, 0);
    return steps_of(on)->solve_blocks(on, below, err);
}

ea_status ea_factor_by_panels(ea_algebra on, ea_factor_job job, ea_error *err)
{
    if (job.size <= EA_PANEL)
        return steps_of(on)->factor_blocks(on, job, err);
    EA_TRY(steps_of(on)->copy_lower(on, job, err));
    for (uint32_t first = 0; first < job.size; first += EA_PANEL)
        EA_TRY(factor_panel(on, job, first, err));
    return EA_OK;
}

/* Back substitution with a transposed block is forward substitution with all indices reversed. */
static ea_solve_job backwards(ea_algebra on, ea_solve_job job)
{
    job.factor = ea_transposed(ea_corner(on, job.factor, job.size - 1, job.size - 1));
    job.factor.row_step *= -1, job.factor.column_step *= -1;
    job.b = ea_corner(on, job.b, 0, job.size - 1);
    job.b.column_step *= -1;
    return job;
}

static ea_status solve_panel(ea_algebra on, ea_solve_job job, bool transpose, uint32_t first,
                             ea_error *err)
{
    uint32_t width = (uint32_t)ea_min(job.size - first, EA_PANEL);
    uint32_t known = transpose ? job.size - first - width : first;
    uint32_t first_known = transpose && known ? first + width : 0;
    ea_operand coefficients = transpose ? job.factor : ea_transposed(job.factor);
    ea_product_job update = {.into = ea_corner(on, job.b, 0, first),
                             .a = ea_corner(on, job.b, 0, first_known),
                             .b = ea_corner(on, coefficients, first_known, first),
                             .rows = job.rows,
                             .columns = width,
                             .depth = known,
                             .batches = job.batches};
    job.factor = ea_corner(on, job.factor, first, first), job.b = update.into, job.size = width;
    EA_TRY(subtract_product(on, update, err));
    return steps_of(on)->solve_blocks(on, transpose ? backwards(on, job) : job, err);
}

ea_status ea_solve_by_panels(ea_algebra on, ea_solve_job job, bool transpose, ea_error *err)
{
    uint32_t panels = (uint32_t)ea_ceil_div(job.size, EA_PANEL);
    for (uint32_t n = 0; n < panels; n++)
        EA_TRY(solve_panel(on, job, transpose, (transpose ? panels - 1 - n : n) * EA_PANEL, err));
    return EA_OK;
}
