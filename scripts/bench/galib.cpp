// The island GA in GAlib, the paper's CPU baseline: Rosenbrock, tournaments of two, arithmetic
// crossover and Gaussian mutation, with no elitism and no migration.
// usage: galib ISLANDS SIZE GENES GENERATIONS; prints the seconds spent evolving, and the best.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#define INSTANTIATE_REAL_GENOME
#include <ga/GARealGenome.h>
#include <ga/ga.h>

static const float BOUND = 2.048f;

static float rosenbrock(GAGenome &genome)
{
    const GARealGenome &x = static_cast<GARealGenome &>(genome);
    float sum = 0;
    for (int j = 0; j + 1 < x.length(); j++) {
        float valley = x.gene(j + 1) - x.gene(j) * x.gene(j), off = x.gene(j) - 1;
        sum += 100 * valley * valley + off * off;
    }
    return sum;
}

static int arithmetic(const GAGenome &mother, const GAGenome &father, GAGenome *first, GAGenome *second)
{
    const GARealGenome &a = static_cast<const GARealGenome &>(mother), &b = static_cast<const GARealGenome &>(father);
    float weight = GARandomFloat();
    for (int j = 0; j < a.length(); j++) {
        float step = weight * (b.gene(j) - a.gene(j));
        if (first)
            static_cast<GARealGenome *>(first)->gene(j, a.gene(j) + step);
        if (second)
            static_cast<GARealGenome *>(second)->gene(j, b.gene(j) - step);
    }
    return (first != nullptr) + (second != nullptr);
}

// GAlib's own tournament first spins two roulette wheels, which is slower and a different GA.
class Tournament : public GASelectionScheme {
  public:
    Tournament() : GASelectionScheme(RAW) {}
    GASelectionScheme *clone() const override { return new Tournament; }
    GAGenome &select() const override
    {
        GAGenome &a = pop->individual(GARandomInt(0, pop->size() - 1)), &b = pop->individual(GARandomInt(0, pop->size() - 1));
        return b.score() < a.score() ? b : a;
    }
};

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    long islands = strtol(argv[1], nullptr, 10), size = strtol(argv[2], nullptr, 10);
    long genes = strtol(argv[3], nullptr, 10), generations = strtol(argv[4], nullptr, 10);
    GARealGenome genome((unsigned)genes, GARealAlleleSet(-BOUND, BOUND), rosenbrock);
    genome.crossover(arithmetic);
    genome.mutator(GARealGaussianMutator);
    std::chrono::duration<double> spent{};
    float best = 1e30f;
    for (long island = 0; island < islands; island++) {
        GASimpleGA ga(genome);
        ga.minimize();
        ga.populationSize((unsigned)size);
        ga.pCrossover(0.7f);
        ga.pMutation(0.05f);
        ga.elitist(gaFalse);
        ga.scaling(GANoScaling());
        ga.selector(Tournament());
        ga.scoreFrequency(0);
        ga.flushFrequency(0);
        ga.initialize((unsigned)island + 1);
        auto start = std::chrono::steady_clock::now();
        for (long g = 0; g < generations; g++)
            ga.step();
        spent += std::chrono::steady_clock::now() - start;
        best = std::min(best, ga.statistics().bestIndividual().score());
    }
    printf("%.9f %.9g\n", spent.count(), best);
}
