-- For copies of the scripts of release 0.1.
local flags = require("gpuea.cli.search.flags")

return {
  LIMITS = require("gpuea.optim.task").LIMITS,
  OPTIONS = flags.COMMON,
  numbers_of = flags.numbers_of,
  open_log = require("gpuea.cli.search.log").open,
  print = require("gpuea.cli.search").print,
  problem_options = flags.problem_options,
}
