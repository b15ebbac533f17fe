# gpuea run biohel --config examples/loans.yaml
# Keys are the script's flags. Paths start at this file's folder.
train: loans-train.csv
test: loans-test.csv
target: decision
preset: classic
coverage-breakpoint: 0.05
strata: 2
seed: 7
