-- For copies of the scripts of release 0.1.
local search = require("gpuea.cli.search")

return {
  LIMITS = search.LIMITS,
  OPTIONS = search.OPTIONS,
  numbers_of = search.numbers_of,
  open_log = search.open_log,
  print = search.print,
  problem_options = search.problem_options,
}
