/* The built-in objectives, in the form that all objectives take. The same text serves a thread, a
 * team of threads, and a CPU vector across genes or across individuals, so it has no include guard.
 *
 *   EA_GENES, EA_GENE(j)   the number of genes, and gene j from 0
 *   ea_value               a number that depends on the genes: on the CPU it may be a vector
 *   EA_VALUE(r)            a real as such a value
 *   EA_APPLY(f, values)    a function of reals, applied to values
 *   EA_SIMD_FOR              a loop whose iterations may be shared out; ea_team_sum and its like
 *                          then gather what each thread has summed */

#define EA_SIN(v) EA_APPLY(ea_sin, v)
#define EA_COS(v) EA_APPLY(ea_cos, v)
#define EA_EXP(v) EA_APPLY(EA_MATH(exp), v)
#define EA_SQRT(v) EA_APPLY(EA_MATH(sqrt), v)

EA_OBJECTIVE(EA_NAME(sphere))
{
    ea_value sum = EA_VALUE(0);
    EA_SIMD_FOR(j, 0, EA_GENES, reduction(+ : sum))
    {
        ea_value gene = EA_GENE(j);
        sum += gene * gene;
    }
    return ea_team_sum(sum);
}

EA_OBJECTIVE(EA_NAME(euclid))
{
    ea_value sum = EA_VALUE(0);
    EA_SIMD_FOR(j, 0, EA_GENES, reduction(+ : sum))
    {
        ea_value off = EA_GENE(j) - 500;
        sum += off * off;
    }
    return EA_SQRT(ea_team_sum(sum));
}

EA_OBJECTIVE(EA_NAME(rosenbrock))
{
    ea_value sum = EA_VALUE(0);
    EA_SIMD_FOR(j, 0, EA_GENES - 1, reduction(+ : sum))
    {
        ea_value gene = EA_GENE(j), valley = EA_GENE(j + 1) - gene * gene, off = gene - 1;
        sum += 100 * (valley * valley) + off * off;
    }
    return ea_team_sum(sum);
}

EA_OBJECTIVE(EA_NAME(griewank))
{
    ea_value sum = EA_VALUE(0), product = EA_VALUE(1);
    EA_SIMD_FOR(j, 0, EA_GENES, reduction(+ : sum) reduction(* : product))
    {
        ea_value gene = EA_GENE(j);
        sum += gene * gene;
        product *= EA_COS(gene * ea_inverse_root((real)(j + 1)));
    }
    return (1 - ea_team_product(product)) + ea_team_sum(sum) * ((real)1 / 4000);
}

EA_OBJECTIVE(EA_NAME(michalewicz))
{
    ea_value sum = EA_VALUE(0);
    EA_SIMD_FOR(j, 0, EA_GENES, reduction(+ : sum))
    {
        ea_value gene = EA_GENE(j), s = EA_SIN(gene * gene * ((real)(j + 1) * (1 / EA_PI)));
        ea_value s2 = s * s, s4 = s2 * s2, s8 = s4 * s4;
        sum -= EA_SIN(gene) * (s8 * s8 * s4);
    }
    return ea_team_sum(sum);
}

EA_OBJECTIVE(EA_NAME(rastrigin))
{
    ea_value sum = EA_VALUE(0);
    EA_SIMD_FOR(j, 0, EA_GENES, reduction(+ : sum))
    {
        ea_value gene = EA_GENE(j);
        sum += gene * gene + (10 - 10 * EA_COS(2 * EA_PI * gene));
    }
    return ea_team_sum(sum);
}

EA_OBJECTIVE(EA_NAME(ackley))
{
    ea_value squares = EA_VALUE(0), cosines = EA_VALUE(0);
    EA_SIMD_FOR(j, 0, EA_GENES, reduction(+ : squares, cosines))
    {
        ea_value gene = EA_GENE(j);
        squares += gene * gene;
        cosines += EA_COS(2 * EA_PI * gene);
    }
    real count = (real)EA_GENES, e = (real)2.71828182845904523536;
    return 20 * (1 - EA_EXP(EA_SQRT(ea_team_sum(squares) / count) / -5)) +
           e * (1 - EA_EXP(ea_team_sum(cosines) / count - 1));
}

EA_OBJECTIVE(EA_NAME(schwefel))
{
    ea_value sum = EA_VALUE(0);
    EA_SIMD_FOR(j, 0, EA_GENES, reduction(+ : sum))
    {
        ea_value gene = EA_GENE(j);
        sum += (real)418.9828872724338 - gene * EA_SIN(EA_SQRT(EA_APPLY(EA_MATH(fabs), gene)));
    }
    return ea_team_sum(sum);
}

/* This stands in for an objective whose values the driver finds, and writes afterwards. */
EA_OBJECTIVE(EA_NAME(unknown))
{
    (void)x;
    return EA_VALUE(EA_INFINITY);
}
