-- Finds a formula for a numeric column, by genetic programming. Islands keep the best tree of each
-- size, and every child has its constants fitted (Kommenda and others, 2020). Copy this file to
-- change the loop. The library adds the options for tables, folds and output files.
local ea = require("gpuea")

-- stylua: ignore
local OPTIONS = {
  { "operators", "list", help = "that formulas may use",
    default = { "+", "-", "*", "/", "square", "sqrt", "pow", "exp", "log", "sin", "cos", "tanh",
      "min", "max" } },
  { "define", "table",
    help = "more operators: NAME=FORMULA of x and y, or a .lua file that returns them by name" },
  { "max_size", "integer", default = 40, min = 1, max = 255,
    help = "nodes: each number, column and operator is one" },
  { "max_nesting", "integer", default = 3, min = 0, max = 255,
    help = "functions and powers inside each other" },
  { "generations", "integer", min = 1, max = 1e9,
    help = "default: 300, or with --seconds as many as fit" },
}

---One generation. A grid for laws needs no fitting, so it breeds many more children.
---@param grid ea.FormulaGrid
local function breed(grid)
  local kind, children = grid.kind, grid.children
  grid:choose_parents()
  kind:vary(children, grid.trees, grid.mates, grid.how)
  grid:extend_children()
  if grid.for_laws then
    grid:score_laws()
  else
    grid:place_children()
    -- Most children are poor, and two steps of Levenberg-Marquardt show which.
    kind:fit(children, grid.rows, { steps = 2, where = grid.allowed })
    kind:fit(children, grid.rows, { steps = 5, where = grid:promising() })
  end
  grid:keep_best()
end

---Searches for the model, and then for that of each fold.
---@param batch ea.Batch
local function fit_batch(batch)
  for _, job in ipairs(batch) do
    local search = ea.formula_search(batch, job)
    for grid in search:generations() do
      breed(grid)
      ea.progress(
        "generation %d: R² %.4f, %.1f s",
        search.generation,
        1 - search.error,
        ea.clock()
      )
    end
    if not search:finish() then return end
  end
end

return ea.learner {
  about = "Finds a formula for a numeric column. With no --train, it uses a bundled example.",
  words = { "train", "test" },
  options = OPTIONS,
  kind = "formula",
  fit_batch = fit_batch,
}
